"""Which seasons' audit files the site publishes."""

from collections.abc import Sequence

from referee.ladder.file import Ladder
from referee.season.season import Season
from referee.web.site.addresses import season_folder


def published_audits(ladder: Ladder, public: Sequence[Season]) -> dict[str, Season]:
    """The closed ones, by path.

    An audit holds the whole game. So where that has a private folder, which may be meant for a later season,
    it waits until every listed season is closed and public.
    """
    closed = [season for season in public if season.closed]
    listed = {season.label for season in ladder.file.seasons}
    all_over = bool(listed) and listed <= {season.label for season in closed}
    return {
        f"{season_folder(season)}audit.jsonl": season
        for season in closed
        if all_over or not season.conditions.game.has_private
    }
