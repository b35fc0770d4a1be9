"""`referee ladder`: the main job."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import click

from referee.cli import common


@click.command()
@common.ladder_file
@common.format_option
@common.cross_table_option
@common.by_seat_option
@common.sandbox_option
@common.jobs_option
@common.data_option
@common.cluster_option
@click.option(
    "--season",
    "label",
    metavar="LABEL",
    help="Start or continue a season with a secret of its own. Default: '', the open ladder.",
)
@click.option(
    "--dry-run", is_flag=True, help="Say what would be played, time a few throwaway games, and save nothing."
)
@click.option(
    "--recheck", is_flag=True, help="Try again: every bot's trial start, and any match that was set aside."
)
def ladder(
    file: Path,
    style: str,
    cross_table: bool,
    by_seat: bool,
    sandbox: common.SandboxChoice,
    jobs: int | None,
    data: Path | None,
    cluster: str | None,
    label: str | None,
    dry_run: bool,
    recheck: bool,
) -> int:
    """Play what is missing from a ladder, and print its standings."""
    from referee.cli.progress import ProgressBar
    from referee.report.tables import render
    from referee.store.results import open_store
    from referee.tournament.driver import Options, play_ladder, preview_ladder
    from referee.upkeep.obstacles import command, needed_rulings

    options = Options(label or None, sandbox, jobs, recheck, cluster)
    with redirect_stdout(sys.stderr):  # whatever a game prints stays out of the results
        loaded = common.load(file, data)
        if dry_run:
            common.run_until_signal(partial(preview_ladder, loaded, options, common.notify))
            return 0
        standings = common.run_until_signal(
            partial(play_ladder, loaded, options, common.notify, ProgressBar()),
            "Interrupted. Finished matches are saved: run the same command again to resume.",
        )
    click.echo(render(standings, style, cross_table, by_seat))
    if any(row.faults for row in standings.rows):
        common.notify(f"`{command(loaded, 'logs', 'BOT', season=options.label)}` explains a bot's faults.")
    assert standings.season
    with open_store(loaded.folder) as store:
        for obstacle in needed_rulings(loaded, store, standings.season):
            common.notify(str(obstacle))
    if awaited := standings.season.awaited:
        common.notify(
            f"The season still waits for the checks of {', '.join(awaited)}. `referee serve` runs them."
        )
    return int(standings.unfinished)
