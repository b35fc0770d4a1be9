"""What travels between the coordinator and a worker. None of it holds the season's secret."""

from pathlib import Path

from attrs import field, frozen

import referee
from referee.bots.entrant import Entrant
from referee.bots.recipes.recipe import Recipe
from referee.errors import RefereeError
from referee.games.loading.plugins import digest_files
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchResult, MatchSpec
from referee.sandbox.spec import Program, SandboxSpec
from referee.wire.limits import Limits

_ROOT = Path(referee.__file__).parent
# A list of what is left out, so that a new package counts until someone shows that it need not.
_NOT_DECIDING = {"_shipped", "audit", "cli", "ladder", "rating", "replay", "report", "web", "workbench"}
_CODE = digest_files(
    _ROOT, (file for file in _ROOT.rglob("*.py") if file.relative_to(_ROOT).parts[0] not in _NOT_DECIDING)
)


def version() -> str:
    """Covers the code that decides a match, since many commits share a release number.

    Other versions call this by name, and refuse a machine on which they cannot.
    """
    return f"{referee.__version__}+{_CODE}"


@frozen
class Admission:
    recipes: tuple[Recipe, ...]
    trusted: bool


@frozen
class Build:
    pass


@frozen
class Trial:
    limits: Limits


@frozen
class Play:
    spec: MatchSpec = field(repr=False)  # Dask logs a task's arguments, and this holds a key


Work = Admission | Build | Trial | Play


@frozen
class JobGame:
    """A game may be many megabytes, so its `spec` goes only to a worker that has asked for it."""

    token: str
    version: str
    spec: GameSpec | None = field(default=None, repr=False)


@frozen
class Job:
    run: str
    sandbox: SandboxSpec = field(repr=False)
    work: Work
    bots: tuple[Entrant, ...]  # a worker has their archives on a shelf of its own
    game: JobGame | None = None  # for a trial or a match


@frozen
class Admitted:
    cores: int


@frozen
class Missing:
    """Nothing was done, because the worker does not have these bots, or else the game."""

    digests: tuple[str, ...]


@frozen
class Unfit:
    """Nothing was done, and the worker should get no more jobs."""

    reason: str


Outcome = Admitted | Program | MatchResult | Missing | Unfit | RefereeError | None


@frozen
class Answer:
    worker: str
    outcome: Outcome
