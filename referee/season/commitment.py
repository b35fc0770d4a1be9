"""What a labelled season is committed to before its first game: its conditions and terms, as one flat table.

The table is appended to the season's secret, so the one hash that is published fixes both, and no audit can
be passed off as that of a season without terms. A later change is a ruling that holds the new values, with
null for a removal.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from referee.errors import InputError
from referee.games.chance import KEY_BYTES
from referee.season.terms import Budget, Gauntlet, Knockout, RoundRobin, Terms

Commitment = dict[str, Any]
AWAITED = "awaited"  # in place of the digest of an entry whose check is not done
_BOT, _OWNER, _HOUSE, _GUEST = "bot ", "owner of ", "house status of ", "guest status of "


def commitment_to(terms: Terms, conditions: str) -> Commitment:
    """`conditions` is their fingerprint."""
    table: Commitment = {
        "conditions": conditions,
        "deals": terms.deals,
        "meetings": 0,
        "tables": "balanced",
        "rank_by": terms.rank_by,
        "method": terms.method,
        "anchor": terms.anchor and f"{terms.anchor.bot} at {terms.anchor.elo}",
        "from": terms.origin and terms.origin.season,
    }
    match terms.format:
        case RoundRobin(meetings, tables):
            table |= {"meetings": meetings, "tables": tables}
        case Budget(games, seconds, places):
            table |= {"budget": games, "budget_seconds": seconds, "places": places}
        case Knockout(kind, seeds):
            table |= {"format": kind, "seeds": list(seeds)}
        case Gauntlet(meetings, kind):
            table |= {"format": kind, "meetings": meetings}
    table |= {f"division {name}": list(members) for name, members in terms.divisions.items()}
    table |= {_BOT + team: AWAITED for team in terms.lineup.awaited}
    for entry in terms.lineup.entries:
        table[_BOT + entry.bot], table[_OWNER + entry.bot] = entry.digest, entry.owner
        table[_HOUSE + entry.bot], table[_GUEST + entry.bot] = entry.house or None, entry.guest or None
    return {key: value for key, value in table.items() if value is not None}


def versions_in(table: Commitment) -> dict[str, str]:
    return {key.removeprefix(_BOT): value for key, value in table.items() if key.startswith(_BOT)}


def without_bots(table: Commitment, bots: Iterable[str]) -> Commitment:
    dropped = {prefix + bot for bot in bots for prefix in (_BOT, _OWNER, _HOUSE, _GUEST)}
    return {key: value for key, value in table.items() if key not in dropped}


def changes(old: Commitment, new: Commitment) -> Commitment:
    return {key: new.get(key) for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)}


def encoded(table: Commitment) -> str:
    return orjson.dumps(table, option=orjson.OPT_SORT_KEYS).decode()


def in_force(secret: bytes, amendments: Iterable[str]) -> Commitment | None:
    """None for the open ladder, and for a season that was begun with no commitment."""
    if len(secret) <= KEY_BYTES:
        return None
    table = _decoded(secret[KEY_BYTES:])
    for amendment in amendments:
        table |= _decoded(amendment)
    return {key: value for key, value in table.items() if value is not None}


def amendment_text(amendment: str) -> str:
    return "; ".join(_change_text(key, value) for key, value in _decoded(amendment).items())


def _change_text(key: str, value: object) -> str:
    if not key.startswith(_BOT):
        shown = ", ".join(map(str, value)) if isinstance(value, list) else value
        return f"{key} becomes {'none' if value is None else shown}"
    bot = key.removeprefix(_BOT)
    return f"{bot} is withdrawn" if value is None else f"{bot} enters version {str(value)[:8]}"


def _decoded(text: str | bytes) -> Commitment:
    try:
        table = orjson.loads(text)
    except orjson.JSONDecodeError:
        table = None
    if not isinstance(table, Mapping):
        raise InputError("the season's terms cannot be read. Ask the organiser for the file again.")
    return dict(table)
