"""The ladder file."""

import re
from pathlib import Path
from typing import Any, Literal

from attrs import field, frozen

from referee.bots.files.limits import SubmissionLimits
from referee.bots.recipes.languages import LanguageSettings
from referee.errors import InputError, blaming
from referee.ladder.listed_seasons import FormatName, ListedSeason, link, parse_budget, valid_budget
from referee.ladder.setups import make_setups
from referee.ladder.web_settings import ServerSettings, SiteSettings
from referee.play.setup import Setup
from referee.sandbox.spec import DockerSettings
from referee.season.schedule.hosted import match_length
from referee.season.terms import DEFAULT_DEALS, Anchor, Budget, Format, Gauntlet, Knockout, RoundRobin
from referee.settings import Invalid, between, parse_toml, structure
from referee.text import printable
from referee.wire.limits import Limits


@frozen
class LadderFile:
    """The file as written."""

    game: str
    bots: tuple[str, ...] = ()
    house_bots: tuple[str, ...] = ()
    versions: dict[str, str] = field(factory=dict)  # by name, a bot and its arguments
    guests: tuple[str, ...] = ()
    divisions: dict[str, tuple[str, ...]] = field(factory=dict)
    name: str | None = None
    format: FormatName = "round-robin"
    players: int = field(default=2, validator=between(2, 1000))
    deals: int | None = field(default=None, validator=between(1, 1_000_000))
    meetings: int | None = field(default=None, validator=between(1, 100_000))
    duplicate: bool = False
    private: tuple[str, ...] | None = None  # globs of the game's private files
    trust_openspiel: bool = False  # with secrets that we have not tested
    tables: Literal["balanced", "all"] = "balanced"
    rank_by: Literal["elo", "score"] | None = None
    budget: Any = field(default=None, validator=valid_budget)
    places: int | None = field(default=None, validator=between(1, 100_000))
    seed: str | None = None
    data: str | None = None
    anchor: Anchor | None = None
    owners: dict[str, tuple[str, ...]] = field(factory=dict)
    limits: Limits = Limits()
    rules: dict[str, Any] = field(factory=dict)
    dependencies: bool = True
    submissions: SubmissionLimits = SubmissionLimits()
    docker: DockerSettings = DockerSettings()
    languages: dict[str, LanguageSettings] = field(factory=dict)
    seasons: tuple[ListedSeason, ...] = ()
    server: ServerSettings = ServerSettings()
    site: SiteSettings = SiteSettings()

    def __attrs_post_init__(self) -> None:
        owned = [bot for bots in self.owners.values() for bot in set(bots)]
        if shared := sorted(bot for bot in set(owned) if owned.count(bot) > 1):
            raise Invalid("owners", f"{shared[0]} has two owners. List each bot under one.")
        if self.server.upload_mb > max(self.submissions.size_mb, ServerSettings().upload_mb):
            raise Invalid(
                "server.upload_mb",
                f"is {self.server.upload_mb}, but no bot may be larger than submissions.size_mb. Raise that too.",
            )
        if self.places and not (self.budget or any(season.budget for season in self.seasons)):
            raise Invalid("places", "has no effect without a budget. Add one, or remove this key.")
        if self.format not in ("round-robin", "gauntlet"):
            raise Invalid(
                "format", "a knock-out is seeded from an earlier table. Set it in a [[seasons]] entry."
            )
        if self.format == "gauntlet" and self.budget:
            raise Invalid(
                "budget", "a gauntlet plays all its matches, so it takes none. Set its size with deals."
            )
        if odd := [name for name in self.divisions if not re.fullmatch(r"\w[\w .-]{0,63}", name)]:
            raise Invalid(
                f"divisions.{printable(odd[0])}", "use up to 64 letters, digits, spaces, dots and hyphens."
            )
        link(self.seasons, self)


@frozen
class Ladder:
    path: Path
    folder: Path  # of the results
    file: LadderFile
    setup: Setup  # of the open ladder, and of any season with no settings of its own
    season_setups: dict[str, Setup] = field(repr=False)  # of the listed seasons, by label

    @property
    def name(self) -> str:
        return self.file.name or printable(self.path.stem)

    @property
    def rank_by(self) -> Literal["elo", "score"]:
        return self.file.rank_by or ("elo" if self.setup.game.worst_score is None else "score")

    @property
    def default_folder(self) -> Path:
        return _default_folder(self.path, self.file)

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

    def setup_of(self, label: str | None) -> Setup:
        return self.season_setups.get(label or "", self.setup)

    def format_of(self, label: str | None) -> Format:
        file, listed = self.file, self.listed(label)
        meetings, name = file.meetings, (listed and listed.format) or file.format
        if name == "gauntlet":
            return Gauntlet(meetings or 1)
        if name != "round-robin":
            return Knockout(name)
        if budget := (listed and listed.budget) or file.budget:
            return Budget(*parse_budget(budget), (listed and listed.places) or file.places)
        return RoundRobin(meetings or (1 if self.setup_of(label).game.players == 2 else 4), file.tables)

    def deals_of(self, label: str | None, entrants: int) -> int:
        """Of a match. Under a budget the default depends on the size of the field."""
        listed, format, seats = self.listed(label), self.format_of(label), self.setup_of(label).game.players
        usual = (
            match_length(format.games, max(entrants, seats), seats)
            if isinstance(format, Budget)
            else DEFAULT_DEALS
        )
        return (listed and listed.deals) or self.file.deals or usual

    def listed(self, label: str | None) -> ListedSeason | None:
        return next((season for season in self.file.seasons if season.label == label), None)


def load_ladder(
    path: Path, data: Path | None = None, content: bytes | None = None, reading: bool = False
) -> Ladder:
    """Checks everything but the bots. Raises InputError with the file, the key and the remedy.

    `content` stands in for what the file holds now. `reading` is for a command that plays nothing.
    """
    with blaming(path):
        try:
            content = path.read_bytes() if content is None else content
        except OSError as error:
            raise InputError(
                f"{error.strerror}. Give the path of a ladder file; `referee init` writes one."
            ) from None
        file = structure(parse_toml(content), LadderFile)
        setup, own = make_setups(file, path.parent, reading)
    return Ladder(path, data or _default_folder(path, file), file, setup, own)


def _default_folder(path: Path, file: LadderFile) -> Path:
    return path.parent / (file.data or f"{path.stem}.results")
