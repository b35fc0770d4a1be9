"""Takes a season's entrants and seeds from the table of an earlier one."""

from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import evolve

from referee.season.rows import Row, places_among
from referee.season.season import Season
from referee.season.terms import Gauntlet, Knockout, Lineup, Terms


def drawn(terms: Terms, source: Season, table: Sequence[Row], renamed: Mapping[str, str]) -> Terms:
    """These terms, with the entrants that `source` and its `table` give now.

    A season with a deadline chooses among the versions that it froze, and any other takes those that played
    in `source`. `renamed` has the present name for each that a team has given up.
    """
    origin = terms.origin
    assert origin
    versions = {} if terms.deadline else {entry.bot: entry.digest for entry in source.entries}
    # An entry that a ruling has replaced here stays, for as long as the version there is the same.
    settled = {bot for bot, digest in versions.items() if origin.qualified.get(bot) == digest}
    pool = terms.entered if terms.deadline else Lineup(source.entries) | terms.lineup.only(settled)
    names_here = {renamed.get(bot, bot): bot for bot in pool.names}
    members = (
        names_here.keys() if origin.members is None else {renamed.get(bot, bot) for bot in origin.members}
    )
    eligible = {
        row.rating.bot: names_here[now]
        for row in table
        if (now := renamed.get(row.rating.bot, row.rating.bot)) in names_here and now in members
    }
    if origin.ranks or isinstance(terms.format, Knockout):
        first, last = origin.ranks or (1, len(table))
        places = places_among(table, eligible)
        sharing = Counter(places.values())
        # All who tie for a place get it.
        chosen = [
            eligible[bot] for bot, place in places.items() if place <= last and first < place + sharing[place]
        ]
    else:
        chosen = list(eligible.values())
    rivals = {one.bot for one in pool.entries if one.house and isinstance(terms.format, Gauntlet)}
    playing = {*chosen, *rivals}
    reserves = pool.only(pool.names - playing if terms.deadline else ())
    origin = evolve(
        origin, kept=False, reserves=reserves, qualified={bot: versions.get(bot) for bot in chosen}
    )
    format = evolve(terms.format, seeds=tuple(chosen)) if isinstance(terms.format, Knockout) else terms.format
    return evolve(terms, lineup=pool.only(playing), format=format, origin=origin)


def difference(season: Season, redrawn: Terms) -> str | None:
    """How those who qualify now differ from those who did, apart from bots that are disqualified."""
    assert season.terms.origin and redrawn.origin
    before, now = (
        {bot: digest for bot, digest in origin.qualified.items() if bot not in season.disqualified}
        for origin in (season.terms.origin, redrawn.origin)
    )
    changes = [
        *(f"{bot} no longer qualifies" for bot in before if bot not in now),
        *(f"{bot} now qualifies" for bot in now if bot not in before),
        *(f"{bot} has another version" for bot in now if before.get(bot, now[bot]) != now[bot]),
    ]
    if not changes and isinstance(redrawn.format, Knockout) and list(before) != list(now):
        changes = [f"the seeding is now {', '.join(now)}"]
    return "; ".join(changes) or None


def only_fills_places(season: Season, redrawn: Terms) -> bool:
    """Whether the next best merely take the places of bots that are disqualified. A bracket has none to take."""
    before, now = season.terms.origin, redrawn.origin
    assert before and now
    gone = {bot for bot, _ in before.qualified.items() - now.qualified.items()}
    return (
        bool(gone)
        and gone <= season.disqualified.keys()
        and not (before.kept or isinstance(redrawn.format, Knockout))
    )
