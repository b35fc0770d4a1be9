"""Plays matches on Dask workers. Only this module can be imported without the `cluster` extra."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from referee.entry.entrant import Entrant
from referee.errors import RefereeError
from referee.ladder.runner import Runner
from referee.sandbox.interface import Notify
from referee.sandbox.spec import SandboxKind, SandboxSpec


def cluster_runner(
    address: str,
    spec: SandboxSpec,
    asked: SandboxKind | None,
    entrants: Sequence[Entrant],
    jobs: int | None,
    notify: Notify,
) -> AbstractAsyncContextManager[Runner]:
    raise RefereeError("--cluster is not available in this build.")
