"""`referee site` and `referee show`: the results as web pages in a folder."""

from pathlib import Path

import click

from referee.cli import common
from referee.text import counted


@click.command()
@common.ladder_file
@click.option("--out", type=common.PATH, metavar="DIR", required=True, help="The folder to write it in.")
@common.data_option
def site(file: Path, out: Path, data: Path | None) -> None:
    """Write the results as a web site, with replays.

    It works from any web host and straight from disk. Bots' source and logs are never in it.
    """
    from referee.store.results import open_store
    from referee.tournament.deadlines import public_seasons
    from referee.web.site.output import require_apart, write_site
    from referee.web.site.pages import Site

    ladder = common.load(file, data, reading=True)
    require_apart(ladder, out)
    with open_store(ladder.folder) as store, store.snapshot():
        seasons = public_seasons(ladder, store)
        written = write_site(Site(ladder, store, seasons), out)
    if not seasons:
        common.notify(f"There are no public results in {ladder.folder} yet, so the leaderboard is empty.")
    common.notify(
        f"Wrote {counted(written.files, 'file')}, {written.size / 1e6:.1f} MB. Open {out / 'index.html'}"
    )


@click.command()
@common.ladder_file
@common.season_option
@click.option("--out", type=common.PATH, metavar="DIR", required=True, help="The folder to write it in.")
@common.data_option
def show(file: Path, label: str | None, out: Path, data: Path | None) -> None:
    """Write a season as a presentation for a hall.

    It needs no network, and can be made while the season is hidden.
    """
    from referee.web.site.output import require_apart, write_site
    from referee.web.site.show import Show

    with common.reading_season(file, data, label) as (ladder, store, season):
        require_apart(ladder, out)
        write_site(Show(ladder, store, season), out, "show")
    common.notify(
        f"Open {out / 'index.html'} and press Space. The folder holds every result, so keep it to yourself."
    )
