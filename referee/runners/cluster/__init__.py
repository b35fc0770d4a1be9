"""Plays matches on Dask workers. Dask is imported only when a cluster is asked for."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from referee.bots.entrant import Entrant
from referee.extras import require_extra
from referee.notices import Notify
from referee.runners.interface import Runner
from referee.sandbox.spec import SandboxKind, SandboxSpec


def cluster_runner(
    address: str,
    spec: SandboxSpec,
    asked: SandboxKind | None,
    entrants: Sequence[Entrant],
    jobs: int | None,
    notify: Notify,
) -> AbstractAsyncContextManager[Runner]:
    require_extra("cluster", "--cluster")
    from referee.runners.cluster.coordinator import open_cluster

    return open_cluster(address, spec, asked, entrants, jobs, notify)
