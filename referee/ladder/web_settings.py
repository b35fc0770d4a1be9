"""The ladder file's [server] and [site] tables."""

from datetime import datetime

import attrs
from attrs import field, frozen

from referee.settings import Invalid, between

# Wrong codes are not rationed, since anyone could then lock every team out. So a code must be hard to guess.
_SHORTEST_JOIN_CODE = 12


@frozen
class ServerSettings:
    upload_mb: int = field(default=8, validator=between(1, 100_000))
    uploads_per_hour: int = field(default=12, validator=between(1, 100_000))
    practice: bool = True
    join_code: str | None = attrs.field(default=None, repr=False)  # None: teams cannot sign themselves up
    max_teams: int = field(default=100, validator=between(1, 100_000))
    sign_ups_per_hour: int = field(default=60, validator=between(1, 100_000))

    def __attrs_post_init__(self) -> None:
        if self.join_code is not None and len(self.join_code.strip()) < _SHORTEST_JOIN_CODE:
            raise Invalid(
                "join_code",
                f"is short enough to guess. Use {_SHORTEST_JOIN_CODE} characters or more, such as three random words.",
            )


@frozen
class Announcement:
    time: datetime  # it is shown from then on
    text: str  # Markdown

    def __attrs_post_init__(self) -> None:
        if self.time.tzinfo is None:
            raise Invalid("time", f"has no time zone. Add an offset, as in {self.time.isoformat()}+01:00.")


@frozen
class SiteSettings:
    """Paths are relative to the ladder file."""

    front_page: str | None = None
    logo: str | None = None
    install_from: str | None = None  # where contestants get referee: an address that pip takes
    announcements: tuple[Announcement, ...] = ()
