"""What a ruling does to the games, the tables and the later seasons, in words."""

from collections.abc import Iterator

from attrs import evolve, frozen

from referee.season.formats import is_planned, next_plan
from referee.season.season import Season
from referee.season.standings import season_standings
from referee.store.results import Store
from referee.text import counted, printable
from referee.tournament.reading import played_tables
from referee.tournament.rulings import drawn_from


@frozen
class Outlook:
    games: int
    owed: int
    places: dict[str, int | None]
    doubt: str | None


def outlooks(store: Store, season: Season | None) -> dict[str | None, Outlook]:
    """By label, of the season and all that are drawn from it, as they will be once they are planned."""
    found = {}
    for one in [store.reread(season), *drawn_from(store, season.label)] if season else ():
        if not (is_planned(one, parts := store.parts(one)) or one.closed):
            one = evolve(one, plan=next_plan(one, parts, played_tables(store, one, parts), 1))
        table = season_standings("", one, parts)
        places = {row.rating.bot: row.rank for row in table.rows}
        found[one.label] = Outlook(table.games, table.missing_games, places, one.doubt)
    return found


def effects(before: dict[str | None, Outlook], after: dict[str | None, Outlook]) -> Iterator[str]:
    for label, old in before.items():
        title = f"Season {label}" if label else "The open ladder"
        if (new := after.get(label)) is None:
            yield f"{title}: its {counted(old.games, 'game')} no longer count."
            continue
        moves = [
            f"  {printable(bot)}: {_place(old, bot)} -> {_place(new, bot)}"
            for bot in new.places | old.places
            if _place(old, bot) != _place(new, bot)
        ]
        yield f"{title}: {new.games:,} of {counted(old.games, 'game')} still count, and {new.owed:,} are to be played."
        yield from moves or ["  No place changes on the games so far."]
        if new.doubt:
            yield f"  It is blocked. {printable(new.doubt)}"


def _place(outlook: Outlook, bot: str) -> str:
    if bot not in outlook.places:
        return "out"
    return f"place {place}" if (place := outlook.places[bot]) else "no place"
