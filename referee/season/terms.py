"""The terms that a labelled season is committed to before its first game.

They are the plan's size, the entrants' versions and the conditions, as one flat table. They are appended
to the season's secret, so the one hash that is published fixes both, and no audit can be passed off as that
of a season without terms. A later change is a ruling that holds the new values, with null for a removal.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from referee.errors import InputError
from referee.games.chance import KEY_BYTES
from referee.season.plan import Entry, Plan

Terms = dict[str, Any]
AWAITED = "awaited"  # in place of the digest of an entry whose check is not done
_BOT, _OWNER, _HOUSE = "bot ", "owner of ", "house status of "


def terms_of(plan: Plan, conditions: str) -> Terms:
    """`conditions` is their fingerprint. The plan's tables follow from the rest, and are left out."""
    size = {"deals": plan.deals, "meetings": plan.meetings, "tables": plan.mode, "rank_by": plan.rank_by}
    budget = {"budget": plan.budget, "budget_seconds": plan.budget_seconds, "places": plan.places}
    size |= {key: value for key, value in budget.items() if value is not None}
    return {"conditions": conditions} | size | entry_terms(plan.entries)


def entry_terms(entries: Iterable[Entry]) -> Terms:
    terms: Terms = {}
    for entry in entries:
        terms[_BOT + entry.bot] = entry.digest
        if entry.house:
            terms[_HOUSE + entry.bot] = True
        if entry.owner is not None:
            terms[_OWNER + entry.bot] = entry.owner
    return terms


def bots_in(terms: Terms) -> set[str]:
    return {key.removeprefix(_BOT) for key in terms if key.startswith(_BOT)}


def without_bots(terms: Terms, bots: Iterable[str]) -> Terms:
    dropped = {prefix + bot for bot in bots for prefix in (_BOT, _OWNER, _HOUSE)}
    return {key: value for key, value in terms.items() if key not in dropped}


def changes(old: Terms, new: Terms) -> Terms:
    return {key: new.get(key) for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)}


def encoded(terms: Terms) -> str:
    return orjson.dumps(terms, option=orjson.OPT_SORT_KEYS).decode()


def in_force(secret: bytes, amendments: Iterable[str]) -> Terms | None:
    """None for the open ladder, and for a season that was begun with no commitment."""
    if len(secret) <= KEY_BYTES:
        return None
    terms = _decoded(secret[KEY_BYTES:])
    for amendment in amendments:
        terms |= _decoded(amendment)
    return {key: value for key, value in terms.items() if value is not None}


def amendment_text(amendment: str) -> str:
    return "; ".join(_change_text(key, value) for key, value in _decoded(amendment).items())


def _change_text(key: str, value: object) -> str:
    if not key.startswith(_BOT):
        return f"{key} becomes {'none' if value is None else value}"
    bot = key.removeprefix(_BOT)
    return f"{bot} is withdrawn" if value is None else f"{bot} enters version {str(value)[:8]}"


def _decoded(text: str | bytes) -> Terms:
    try:
        terms = orjson.loads(text)
    except orjson.JSONDecodeError:
        terms = None
    if not isinstance(terms, Mapping):
        raise InputError("the season's terms cannot be read. Ask the organiser for the file again.")
    return dict(terms)
