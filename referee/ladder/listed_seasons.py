"""The ladder file's [[seasons]]."""

import math
import re
import zoneinfo
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal

from attrs import field, frozen

from referee.errors import InputError
from referee.season.season import require_usable
from referee.settings import Invalid, between, suggestion
from referee.text import printable, shortened

if TYPE_CHECKING:
    from referee.ladder.file import LadderFile


def parse_budget(budget: object) -> tuple[int | None, int | None]:
    """The `budget` key as games and as seconds, of which at most one is set."""
    if budget is None or (type(budget) is int and 0 < budget < 10**12):
        return budget, None
    if (
        isinstance(budget, str)
        and (time := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|h|d)", budget))
        and float(time[1])
    ):
        return None, math.ceil(float(time[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[time[2][0]])
    raise Invalid(
        "budget",
        f'is {shortened(repr(budget), 60)}. Use a number of games, such as 50000, or a time, such as "8h" or "30m".',
    )


def valid_budget(_: object, __: object, budget: object) -> None:
    parse_budget(budget)


FormatName = Literal["round-robin", "knockout", "double-knockout", "gauntlet"]


@frozen
class ListedSeason:
    label: str
    deadline: datetime | None = None  # with an offset or a zone, once read
    zone: str | None = None
    from_: str | None = None  # once read, also where other keys only imply it
    ranks: tuple[int, ...] | None = None  # once read, also for `best`
    best: int | None = field(default=None, validator=between(2, 100_000))
    division: str | None = None
    format: FormatName | None = None
    hidden: bool = False
    # Its own settings. A table replaces only the keys that it names.
    players: int | None = field(default=None, validator=between(2, 1000))
    deals: int | None = field(default=None, validator=between(1, 1_000_000))
    duplicate: bool | None = None
    private: tuple[str, ...] | None = None
    budget: Any = field(default=None, validator=valid_budget)
    places: int | None = field(default=None, validator=between(1, 100_000))
    rules: dict[str, Any] = field(factory=dict, repr=False)
    limits: dict[str, Any] = field(factory=dict)
    # The earliest start: its deadline, or else that of the season that it is drawn from. It is in UTC, since
    # Python compares two times of one zone by the wall clock.
    due: datetime = field(init=False, default=datetime.min.replace(tzinfo=UTC))

    def __attrs_post_init__(self) -> None:
        try:
            require_usable(self.label, None)
        except InputError as error:
            raise Invalid("label", str(error).partition(": ")[2]) from None
        if self.deadline is None:
            if self.zone is not None:
                raise Invalid("zone", "has no effect without a deadline. Add one, or remove this key.")
            return
        if not 1970 < self.deadline.year < 9999:
            raise Invalid("deadline", f"is in the year {self.deadline.year}. Correct the date.")
        object.__setattr__(self, "deadline", deadline := _placed(self.deadline, self.zone))
        object.__setattr__(self, "due", deadline.astimezone(UTC))

    @property
    def is_knockout(self) -> bool:
        return self.format in ("knockout", "double-knockout")

    @property
    def tags(self) -> list[str]:
        """Who plays it and how, for the public."""
        first, last = self.ranks or (0, 0)
        drawn = f"the best {last} of" if first == 1 else f"places {first} to {last} of" if first else "from"
        tags = [self.division, self.from_ and f"{drawn} {self.from_}", self.format]
        return [tag.replace("double-", "double ") for tag in tags if tag and tag != "round-robin"]


def link(seasons: Sequence[ListedSeason], file: "LadderFile") -> None:
    """Fills in what each season takes from the ones before it, and refuses a setting that cannot work."""
    earlier: dict[str, ListedSeason] = {}
    for number, season in enumerate(seasons):
        try:
            if twin := next(
                (label for label in earlier if label.casefold() == season.label.casefold()), None
            ):
                raise Invalid("label", f"{twin} is listed twice. Rename one.")
            _settle_entrants(season, earlier, [later.label for later in seasons[number:]])
            _require_playable(season, file)
        except Invalid as problem:
            raise Invalid(f"seasons[{number}].{problem.key}", str(problem)) from None
        earlier[season.label] = season


def _settle_entrants(season: ListedSeason, earlier: Mapping[str, ListedSeason], later: Sequence[str]) -> None:
    ranks, source = season.ranks, season.from_
    if season.best and ranks is not None:
        raise Invalid("best", f"is short for ranks = [1, {season.best}]. Give only one of the two.")
    if ranks is not None and not (len(ranks) == 2 and 0 < ranks[0] <= ranks[1]):
        raise Invalid("ranks", f"is {list(ranks)}. Give the first place and the last, as in [2, 4].")
    if source is None and (season.best or ranks or season.is_knockout):
        if not earlier:
            key = "best" if season.best else "ranks" if ranks else "format"
            raise Invalid(
                key,
                "the first season has no earlier table to draw on. List one before it, or remove this key.",
            )
        source = list(earlier)[-1]
    if source in later:
        raise Invalid(
            "from", f"{source} is not listed before this season. List the seasons in their order of play."
        )
    if source is not None and source not in earlier:
        raise Invalid("from", f"no season is called {printable(source)}. {suggestion(source, earlier)}")
    if season.deadline is None:
        if source is None:
            raise Invalid(
                "deadline", "missing. Add one, or name an earlier season with `from` to play its entries."
            )
        object.__setattr__(season, "due", earlier[source].due)
    elif ahead := next((one for one in earlier.values() if season.due < one.due), None):
        raise Invalid("deadline", f"is before that of {ahead.label}. List the seasons in order.")
    object.__setattr__(season, "from_", source)
    object.__setattr__(season, "ranks", (1, season.best) if season.best else ranks)


def _require_playable(season: ListedSeason, file: "LadderFile") -> None:
    seats, format = season.players or file.players, season.format or file.format
    if season.is_knockout and seats != 2:
        raise Invalid(
            "format", f"a knock-out needs two seats, and this season has {seats}. Give it players = 2."
        )
    if season.ranks and format != "gauntlet" and (places := season.ranks[1] - season.ranks[0] + 1) < seats:
        raise Invalid("best" if season.best else "ranks", f"takes {places}. A table needs {seats} or more.")
    if season.budget and format != "round-robin":
        raise Invalid(
            "budget", f"a {format} plays all its matches, so it takes none. Set its size with deals."
        )
    if season.places and not (format == "round-robin" and (season.budget or file.budget)):
        raise Invalid("places", "has no effect without a budget. Add one, or remove this key.")
    if season.division is not None and season.division not in file.divisions:
        hint = suggestion(season.division, file.divisions) if file.divisions else "List it under [divisions]."
        raise Invalid("division", f"there is none called {printable(season.division)}. {hint}")


def _placed(deadline: datetime, name: str | None) -> datetime:
    if name is None:
        if deadline.tzinfo is None:
            raise Invalid(
                "deadline",
                f"has no time zone. Add an offset, as in {deadline.isoformat()}+01:00,"
                ' or a line such as zone = "Europe/Berlin".',
            )
        return deadline
    try:
        zone = zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(
            "zone",
            f'this machine knows no zone called {printable(name)}. Use an IANA name such as "Europe/Berlin",'
            " or give the deadline an offset.",
        ) from None
    if deadline.tzinfo is not None:
        local = deadline.astimezone(zone)
        if local.utcoffset() != deadline.utcoffset():
            raise Invalid("deadline", f"its offset is not that of {name} on that day. Remove one of the two.")
        return local
    local = deadline.replace(tzinfo=zone)
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise Invalid(
            "deadline",
            f"the clocks change in {name} then, so that time comes twice or never. Give it an offset.",
        )
    return local
