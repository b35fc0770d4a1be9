"""The audit file: a header line with all that a season was made from, then every game as in an export."""

from collections.abc import Iterator
from typing import Any, Literal

import attrs
from attrs import frozen

from referee import __version__
from referee.ladder.file import Anchor, Ladder
from referee.ladder.game_record import match_records
from referee.ladder.plan import Excluded, Plan, Table
from referee.ladder.season import Conditions, Ruling, Season
from referee.ladder.standings import season_standings
from referee.ladder.store.results import Image, Store
from referee.report.tables import as_data
from referee.settings import to_json

FORMAT = 1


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


def audit_lines(ladder: Ladder, store: Store, season: Season) -> Iterator[bytes]:
    """For a closed season only, since it gives the secret away."""
    assert season.closed and season.label and season.secret_hash
    parts = store.parts(season)
    matches = [store.match_of(season, stored[0]) for stored in parts.values()]
    # The rest of a reason is a compiler's message or a log, which can quote the bot's source.
    excluded = tuple(Excluded(left.bot, left.reason.partition("\n")[0]) for left in season.plan.excluded)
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
        images=tuple(store.images(season)),
        anchor=ladder.file.anchor,
        standings=as_data(season_standings(ladder.name, season, parts, ladder.file.anchor))["standings"],
        matches=tuple(
            AuditedMatch(match.id, match.table, match.digests, match.attempt, parts[match.id][-1].deals.stop)
            for match in matches
        ),
    )
    yield to_json(header) + b"\n"
    for match in matches:
        for part in parts[match.id]:
            for record in match_records(season.conditions, match, part.deals, store.games(part)):
                yield to_json(record) + b"\n"
