"""Plays matches on Dask workers. Dask is imported only when a cluster is asked for."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec

from referee.bots.entrant import Entrant
from referee.errors import RefereeError
from referee.notices import Notify
from referee.runners.local import Runner
from referee.sandbox.spec import SandboxKind, SandboxSpec


def cluster_runner(
    address: str,
    spec: SandboxSpec,
    asked: SandboxKind | None,
    entrants: Sequence[Entrant],
    jobs: int | None,
    notify: Notify,
) -> AbstractAsyncContextManager[Runner]:
    if find_spec("distributed") is None:
        raise RefereeError("--cluster needs Dask. Install it: pip install 'referee[cluster]'")
    from referee.runners.cluster.coordinator import open_cluster

    return open_cluster(address, spec, asked, entrants, jobs, notify)
