"""The audit file: a header line with all that a season was made from, then every game as in an export."""

from collections.abc import Iterator
from typing import Any, Literal

import attrs
from attrs import frozen

from referee import __version__
from referee.errors import InputError
from referee.ladder.file import Ladder
from referee.rating.elo import MOST_BOTS
from referee.report.tables import as_data
from referee.season.conditions import Conditions
from referee.season.game_record import match_records
from referee.season.plan import LEFT_OUT, Anchor, Excluded, Plan, Table
from referee.season.season import Ruling, Season
from referee.season.standings import season_standings
from referee.settings import parse_line, restore, to_json
from referee.store.builds import Image
from referee.store.results import Store

# In format 2 the secret can end in the season's terms, and there are more kinds of ruling.
FORMAT = 2


@frozen
class AuditedMatch:
    id: str
    table: Table
    digests: tuple[str, ...]
    attempt: int
    deals: int


@frozen
class AuditHeader:
    format: int
    kind: Literal["referee audit"]
    referee: str
    ladder: str
    season: str
    closed: str
    secret: str
    secret_hash: str
    conditions: Conditions
    plan: Plan
    rulings: tuple[Ruling, ...]
    images: tuple[Image, ...]
    anchor: Anchor | None
    standings: list[dict[str, Any]]
    matches: tuple[AuditedMatch, ...]  # also those that a ruling or a newer version has set aside

    def as_season(self) -> Season:
        secret = bytes.fromhex(self.secret)
        return Season(0, self.season, self.conditions, secret, self.plan, self.rulings, self.closed)


def audit_lines(ladder: Ladder, store: Store, season: Season) -> Iterator[bytes]:
    """For a closed season only, since it gives the secret away."""
    assert season.closed and season.label and season.secret_hash
    parts = store.parts(season)
    matches = [store.match_of(season, stored[0]) for stored in parts.values()]
    unplayed = [match for match in store.unplayed(season) if match.id not in parts]
    excluded = tuple(Excluded(left.bot, LEFT_OUT) for left in season.plan.excluded)
    header = AuditHeader(
        format=FORMAT,
        kind="referee audit",
        referee=__version__,
        ladder=ladder.name,
        season=season.label,
        closed=season.closed,
        secret=season.secret.hex(),
        secret_hash=season.secret_hash,
        conditions=season.conditions,
        plan=attrs.evolve(season.plan, excluded=excluded),
        rulings=season.rulings,
        images=tuple(store.builds.images(season)),
        anchor=ladder.file.anchor,
        standings=as_data(season_standings(ladder.name, season, parts, ladder.file.anchor))["standings"],
        matches=tuple(
            AuditedMatch(
                match.id,
                match.table,
                match.digests,
                match.attempt,
                parts[match.id][-1].deals.stop if match.id in parts else 0,
            )
            for match in [*matches, *unplayed]
        ),
    )
    yield to_json(header) + b"\n"
    for match in matches:
        for part in parts[match.id]:
            for record in match_records(season.conditions, match, part.deals, store.games(part)):
                yield to_json(record) + b"\n"


def parse_header(line: bytes) -> AuditHeader:
    data = parse_line(line)
    if data.get("kind") != "referee audit":
        raise InputError("not an audit file. Use one written by `referee close`.")
    if type(data.get("format")) is int and data["format"] > FORMAT:
        raise InputError(f"an audit in format {data['format']}. Upgrade referee to verify it.")
    header = restore(data, AuditHeader)
    players, names = header.conditions.game.players, {entry.bot for entry in header.plan.entries}
    try:
        bytes.fromhex(header.secret)
    except ValueError:
        raise InputError("secret: is not hexadecimal. Ask the organiser for the file again.") from None
    if len(header.plan.entries) > MOST_BOTS or not 2 <= players <= 1000:
        raise InputError(f"it has over {MOST_BOTS:,} entrants or over 1,000 seats, which no season has.")
    if (
        any(
            len(set(table.bots) & names) != players or len(table.bots) != players
            for table in header.plan.tables
        )
        or any(not len(match.table.bots) == len(match.digests) == players for match in header.matches)
        or not all(
            0 <= deals <= 1_000_000 for deals in [header.plan.deals, *(m.deals for m in header.matches)]
        )
    ):
        raise InputError("its tables do not fit its entrants. Ask the organiser for the file again.")
    return header
