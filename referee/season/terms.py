"""A season's terms: who plays, in which format, and how they are ranked.

They are written once, when the season begins. After that only a ruling changes those of a labelled season.
"""

import hashlib
from collections.abc import Collection, Iterable
from typing import ClassVar, Literal

from attrs import field, frozen

from referee.bots.entrant import Entrant
from referee.rating import METHOD

# What the public is told. The real reason can quote the bot's source, a compiler or the bot's stderr.
LEFT_OUT = "Left out. The organiser has the reason."
DEFAULT_DEALS = 50


@frozen
class Entry:
    ALWAYS_WRITTEN: ClassVar = ("bot", "digest", "house", "owner")

    bot: str
    digest: str  # of its source, together with any arguments
    house: bool = False
    owner: str | None = None
    source: str | None = None  # the digest of the source alone, where there are arguments
    arguments: tuple[str, ...] = ()
    guest: bool = False
    upload: int | None = field(default=None, eq=False)  # which of its team's versions it is


def entry_of(entrant: Entrant) -> Entry:
    if not (arguments := entrant.recipe.arguments):
        return Entry(entrant.name, entrant.digest, entrant.house)
    digest = hashlib.sha256("\0".join([entrant.digest, *arguments]).encode()).hexdigest()
    return Entry(entrant.name, digest, entrant.house, None, entrant.digest, arguments)


def owners_of(entries: Iterable[Entry]) -> dict[str, str]:
    return {entry.bot: entry.owner for entry in entries if entry.owner is not None}


def contestants(entries: Collection[Entry]) -> set[str]:
    """Those who take a place. Guests never do, and house bots only among themselves."""
    hosts = [entry for entry in entries if not entry.guest]
    return {entry.bot for entry in hosts if not entry.house} or {entry.bot for entry in hosts}


@frozen
class Excluded:
    bot: str
    reason: str


@frozen
class Lineup:
    """Each part is in the order of the names."""

    entries: tuple[Entry, ...] = ()
    refused: tuple[Excluded, ...] = ()  # their files are no bot
    awaited: tuple[str, ...] = ()  # teams whose entry depends on checks that are not done yet

    @property
    def names(self) -> set[str]:
        return {*(entry.bot for entry in self.entries), *(left.bot for left in self.refused), *self.awaited}

    def only(self, names: Collection[str]) -> "Lineup":
        return Lineup(
            tuple(entry for entry in self.entries if entry.bot in names),
            tuple(left for left in self.refused if left.bot in names),
            tuple(team for team in self.awaited if team in names),
        )

    def __or__(self, other: "Lineup") -> "Lineup":
        """A name that both have is as `other` has it."""
        rest = self.only(self.names - other.names)
        return Lineup(
            rest.entries + other.entries,
            tuple(sorted(rest.refused + other.refused, key=lambda left: left.bot)),
            tuple(sorted(rest.awaited + other.awaited)),
        )

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "entries", tuple(sorted(self.entries, key=lambda entry: entry.bot)))


@frozen
class RoundRobin:
    meetings: int = 1
    tables: Literal["balanced", "all"] = "balanced"
    kind: Literal["round-robin"] = "round-robin"


@frozen
class Budget:
    """It has either a number of games or a time."""

    games: int | None = None
    seconds: int | None = None
    places: int | None = None
    kind: Literal["budget"] = "budget"


@frozen
class Knockout:
    kind: Literal["knockout", "double-knockout"] = "knockout"
    seeds: tuple[str, ...] = ()  # the best first


@frozen
class Gauntlet:
    meetings: int = 1
    kind: Literal["gauntlet"] = "gauntlet"


Format = RoundRobin | Budget | Knockout | Gauntlet


@frozen
class Anchor:
    bot: str
    elo: float


@frozen
class Origin:
    """How a season takes its entrants from the table of an earlier one."""

    season: str
    ranks: tuple[int, ...] | None = None  # the first place and the last
    members: tuple[str, ...] | None = None  # of the division within which those count
    reserves: Lineup = Lineup()  # entered at this season's deadline, but not qualified
    # Who qualified when that was last settled, the best first. Each has its digest there, if that version plays.
    qualified: dict[str, str | None] = field(factory=dict)
    kept: bool = False  # whether a ruling has let other entrants than those stay


@frozen
class Terms:
    lineup: Lineup = Lineup()
    format: Format = RoundRobin()
    deals: int = DEFAULT_DEALS  # of a match
    rank_by: Literal["elo", "score"] = "elo"
    method: int = METHOD  # of rating
    anchor: Anchor | None = None
    divisions: dict[str, tuple[str, ...]] = field(factory=dict)
    origin: Origin | None = None
    deadline: str | None = None
    hidden: bool = False

    @property
    def entered(self) -> Lineup:
        """With the reserves."""
        return self.origin.reserves | self.lineup if self.origin else self.lineup
