"""The remedies for a protest. Each goes into the season's public record with its reason."""

from referee.errors import InputError
from referee.ladder.season import Ruling, Season
from referee.ladder.store.database import timestamp
from referee.ladder.store.results import Store
from referee.settings import suggestion
from referee.text import printable


def order_rematch(store: Store, season: Season, match_id: str, reason: str) -> Ruling:
    """`match_id` may be the start of a match's id, or the id of one of its games."""
    start, parts = match_id.partition("-")[0], store.parts(season)
    found = [match.id for match in season.matches() if match.id.startswith(start) and match.id in parts]
    if not start or len(found) != 1:
        raise InputError(
            f"{'Several' if start and found else 'No'} played matches of this season have an id like {match_id}."
            " `referee export` and `referee logs` show the ids."
        )
    return _record(store, season, Ruling("replay", found[0], _given(reason), timestamp()))


def disqualify(store: Store, season: Season, bot: str, reason: str) -> Ruling:
    if bot in season.disqualified:
        raise InputError(f"{bot} is disqualified already.")
    names = {entry.bot for entry in season.plan.entries} | {left.bot for left in season.plan.excluded}
    if bot not in names:
        raise InputError(f"No bot of this season is called {bot}. {suggestion(bot, names)}")
    return _record(store, season, Ruling("disqualify", bot, _given(reason), timestamp()))


def _given(reason: str) -> str:
    if not reason.strip():
        raise InputError("--reason: is empty. Say why, for the public record.")
    return printable(" ".join(reason.split()))


def _record(store: Store, season: Season, ruling: Ruling) -> Ruling:
    store.add_ruling(season, ruling)
    return ruling
