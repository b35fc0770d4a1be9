"""Which seasons' audit files the site publishes."""

from collections.abc import Collection, Sequence

from referee.ladder.file import Ladder
from referee.season.season import Season
from referee.web.site.addresses import season_folder


def published_audits(ladder: Ladder, public: Sequence[Season]) -> dict[str, Season]:
    """The closed ones, by path.

    An audit holds its season's private files. So it waits while any of them may still be played with.
    """
    closed = {season.label: season for season in public if season.closed}
    return {
        f"{season_folder(season)}audit.jsonl": season
        for season in closed.values()
        if not still_secret(ladder, season, closed)
    }


def still_secret(ladder: Ladder, season: Season, over: Collection[str | None]) -> set[str]:
    """The paths of those private files in a season's audit that are not its alone, nor of seasons in `over`."""

    def named(label: str | None) -> set[str]:
        return {file.path for file in ladder.setup_of(label).game_spec.private_files}

    to_come = [listed.label for listed in ladder.file.seasons if listed.label not in over]
    if ladder.file.seasons and not to_come:
        return set()
    # A season of format 2 holds every private file of its day, so what it lacks today counts too.
    spent = named(season.label).difference(*map(named, [None, *to_come]))
    return {file.path for file in season.conditions.game.private_files} - spent
