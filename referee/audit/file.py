"""The audit file: a header line with all that a season was made from, then every game as in an export."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import attrs
from attrs import frozen

from referee import __version__
from referee.errors import InputError
from referee.ladder.file import Ladder
from referee.rating.elo import MOST_BOTS
from referee.report.tables import as_data
from referee.season.conditions import Conditions
from referee.season.older import OlderPlan, converted
from referee.season.plan import Plan, Table
from referee.season.results import deals_played
from referee.season.season import Ruling, Season
from referee.season.standings import season_standings
from referee.season.terms import LEFT_OUT, Anchor, Excluded, Knockout, Lineup, Terms
from referee.settings import parse_line, restore, to_json
from referee.store.builds import Image
from referee.store.results import Store

# Since format 2 the secret can end in a commitment. Since format 3 the terms stand apart from the plan.
FORMAT = 3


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
    terms: Terms
    plan: Plan
    rulings: tuple[Ruling, ...]
    images: tuple[Image, ...]
    standings: list[dict[str, Any]]
    matches: tuple[AuditedMatch, ...]  # also those that a ruling or a newer version has set aside
    bracket: list[dict[str, Any]] | None = None

    def as_season(self) -> Season:
        secret = bytes.fromhex(self.secret)
        return Season(
            0, self.season, self.conditions, secret, self.terms, self.plan, self.rulings, self.closed
        )


@frozen
class _OlderHeader:
    """Where formats 1 and 2 differ."""

    plan: OlderPlan
    anchor: Anchor | None


def audit_lines(ladder: Ladder, store: Store, season: Season) -> Iterator[bytes]:
    """For a closed season only, since it gives the secret away."""
    assert season.closed and season.label and season.secret_hash
    parts = store.parts(season)
    matches = [store.match_of(season, stored[0]) for stored in parts.values()]
    unplayed = [match for match in store.unplayed(season) if match.id not in parts]
    terms, table = season.terms, as_data(season_standings(ladder.name, season, parts))
    origin = terms.origin and attrs.evolve(terms.origin, reserves=_without_reasons(terms.origin.reserves))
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
        terms=attrs.evolve(terms, lineup=_without_reasons(terms.lineup), origin=origin),
        plan=attrs.evolve(season.plan, left_out=_masked(season.plan.left_out)),
        rulings=season.rulings,
        images=tuple(store.builds.images(season)),
        standings=table["standings"],
        bracket=table.get("bracket"),
        matches=tuple(
            AuditedMatch(one.id, one.table, one.digests, one.attempt, deals_played(parts, one.id))
            for one in [*matches, *unplayed]
        ),
    )
    yield to_json(header) + b"\n"
    for match in matches:
        yield from (to_json(record) + b"\n" for record in store.records(season, match, *parts[match.id]))


def _masked(excluded: Iterable[Excluded]) -> tuple[Excluded, ...]:
    return tuple(Excluded(left.bot, LEFT_OUT) for left in excluded)


def _without_reasons(lineup: Lineup) -> Lineup:
    return attrs.evolve(lineup, refused=_masked(lineup.refused))


def parse_header(line: bytes) -> AuditHeader:
    data = parse_line(line)
    if data.get("kind") != "referee audit":
        raise InputError("not an audit file. Use one written by `referee close`.")
    if type(data.get("format")) is int and data["format"] > FORMAT:
        raise InputError(f"an audit in format {data['format']}. Upgrade referee to verify it.")
    older = type(data.get("format")) is int and data["format"] < FORMAT
    header = restore(data | {"terms": {}, "plan": {}} if older else data, AuditHeader)
    try:
        bytes.fromhex(header.secret)
    except ValueError:
        raise InputError("secret: is not hexadecimal. Ask the organiser for the file again.") from None
    if older:
        was = restore(data, _OlderHeader)
        season = converted(header.as_season(), was.plan)
        header = attrs.evolve(header, terms=attrs.evolve(season.terms, anchor=was.anchor), plan=season.plan)
    players, names = header.conditions.game.players, {entry.bot for entry in header.terms.lineup.entries}
    seeds = header.terms.format.seeds if isinstance(header.terms.format, Knockout) else ()
    if max(len(names), len(seeds)) > MOST_BOTS or not 2 <= players <= 1000:
        raise InputError(f"it has over {MOST_BOTS:,} entrants or over 1,000 seats, which no season has.")
    if (
        any(
            len(set(table.bots) & names) != players or len(table.bots) != players
            for table in header.plan.tables
        )
        or (seeds and (players != 2 or len(set(seeds)) < len(seeds)))
        or any(not len(match.table.bots) == len(match.digests) == players for match in header.matches)
        or not all(
            0 <= deals <= 1_000_000 for deals in [header.terms.deals, *(m.deals for m in header.matches)]
        )
    ):
        raise InputError("its tables do not fit its entrants. Ask the organiser for the file again.")
    return header
