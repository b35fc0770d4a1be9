"""The ladder file."""

from pathlib import Path
from typing import Any, Literal

from attrs import field, frozen

from referee.bots.languages import LanguageSettings, with_settings
from referee.bots.listing import MAX_ARCHIVE_BYTES, MIB
from referee.errors import InputError, blaming
from referee.games.registry import game_spec_for
from referee.ladder.listed_seasons import ListedSeason, require_in_order
from referee.play.setup import Setup, set_up
from referee.sandbox.spec import DockerSettings, SandboxSpec
from referee.settings import Invalid, between, parse_toml, structure
from referee.text import printable
from referee.wire.limits import Limits


@frozen
class Anchor:
    bot: str
    elo: float


@frozen
class ServerSettings:
    """The ladder file's [server] table."""

    upload_mb: int = field(default=8, validator=between(1, MAX_ARCHIVE_BYTES // MIB))
    uploads_per_hour: int = field(default=12, validator=between(1, 100_000))
    practice: bool = True


@frozen
class LadderFile:
    """The file as written."""

    game: str
    bots: tuple[str, ...] = ()
    house_bots: tuple[str, ...] = ()
    name: str | None = None
    players: int = field(default=2, validator=between(2, 1000))
    deals: int = field(default=50, validator=between(1, 1_000_000))
    meetings: int | None = field(default=None, validator=between(1, 100_000))
    tables: Literal["balanced", "all"] = "balanced"
    seed: str | None = None
    anchor: Anchor | None = None
    owners: dict[str, tuple[str, ...]] = field(factory=dict)
    limits: Limits = Limits()
    rules: dict[str, Any] = field(factory=dict)
    docker: DockerSettings = DockerSettings()
    languages: dict[str, LanguageSettings] = field(factory=dict)
    seasons: tuple[ListedSeason, ...] = ()
    server: ServerSettings = ServerSettings()

    def __attrs_post_init__(self) -> None:
        owned = [bot for bots in self.owners.values() for bot in set(bots)]
        if shared := sorted(bot for bot in set(owned) if owned.count(bot) > 1):
            raise Invalid("owners", f"{shared[0]} has two owners. List each bot under one.")
        require_in_order(self.seasons, self.players)


@frozen
class Ladder:
    path: Path
    folder: Path  # of the results
    file: LadderFile
    setup: Setup

    @property
    def name(self) -> str:
        return self.file.name or printable(self.path.stem)

    @property
    def meetings(self) -> int:
        return self.file.meetings or (1 if self.file.players == 2 else 4)

    @property
    def shelf(self) -> Path:
        return self.folder / "sources"

    @property
    def practice_lock(self) -> Path:
        """A server's practice ladder has a lock of its own, so that a season can be closed meanwhile."""
        return self.folder / "practice"

    @property
    def owner_of(self) -> dict[str, str]:
        return {bot: owner for owner, bots in self.file.owners.items() for bot in bots}

    def listed(self, label: str | None) -> ListedSeason | None:
        return next((season for season in self.file.seasons if season.label == label), None)


def load_ladder(path: Path, data: Path | None = None) -> Ladder:
    """Checks everything but the bots. Raises InputError with the file, the key and the remedy."""
    with blaming(path):
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"{error.strerror}. Give the path of a ladder file; `referee init` writes one."
            ) from None
        file = structure(parse_toml(content), LadderFile)
        setup = set_up(
            game_spec_for(file.game, file.players, file.rules, path.parent),
            file.limits,
            SandboxSpec("docker", file.docker, with_settings(file.languages)),
        )
    return Ladder(path, data or path.with_name(f"{path.stem}.results"), file, setup)
