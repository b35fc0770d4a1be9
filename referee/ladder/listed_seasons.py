"""The ladder file's [[seasons]]."""

import zoneinfo
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from attrs import field, frozen

from referee.errors import InputError
from referee.season.plan import valid_budget
from referee.season.season import require_usable
from referee.settings import Invalid, between
from referee.text import printable


@frozen
class ListedSeason:
    label: str
    deadline: datetime  # always with an offset or a zone, once read
    zone: str | None = None
    best: int | None = field(default=None, validator=between(2, 100_000))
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

    def __attrs_post_init__(self) -> None:
        try:
            require_usable(self.label, None)
        except InputError as error:
            raise Invalid("label", str(error).partition(": ")[2]) from None
        if not 1970 < self.deadline.year < 9999:
            raise Invalid("deadline", f"is in the year {self.deadline.year}. Correct the date.")
        object.__setattr__(self, "deadline", _placed(self.deadline, self.zone))

    @property
    def due(self) -> datetime:
        """In UTC, since Python compares two times of one zone by the wall clock."""
        return self.deadline.astimezone(UTC)


def require_in_order(seasons: Sequence[ListedSeason], players: int) -> None:
    labels = [season.label for season in seasons]
    for number, season in enumerate(seasons):
        if season.label in labels[:number]:
            raise Invalid(f"seasons[{number}].label", f"{season.label} is listed twice. Rename one.")
        if season.best and not number:
            raise Invalid("seasons[0].best", "the first season has none before it to rank. Remove it.")
        if season.best and season.best < (seats := season.players or players):
            raise Invalid(f"seasons[{number}].best", f"is {season.best}. A table needs {seats} or more.")
    for number, (earlier, later) in enumerate(pairwise(seasons), 1):
        if later.due <= earlier.due:
            raise Invalid(
                f"seasons[{number}].deadline",
                f"is not after that of {earlier.label}. List the seasons in order.",
            )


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
