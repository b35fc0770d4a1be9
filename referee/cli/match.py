"""`referee match`: a quick match with no ladder."""

from itertools import cycle, islice
from pathlib import Path

import click

from referee.cli import bot_options, common
from referee.errors import InputError


@click.command()
@bot_options.bots_argument
@bot_options.format_option
@click.option(
    "--players",
    type=click.IntRange(2, 1000),
    metavar="N",
    help="Seats at the table. The opponents are repeated to fill them.",
)
@bot_options.ladder_option
@click.option(
    "--season",
    "label",
    metavar="LABEL",
    help="With --ladder: take the entrants, game and limits of this season.",
)
@common.data_option
@bot_options.seed_option
@click.option(
    "--deals",
    type=click.IntRange(1, 1_000_000),
    default=20,
    metavar="N",
    help="Each is played once in each rotation of the seats. Default: 20.",
)
@click.option("--stderr", is_flag=True, help="Show the bots' stderr as it comes.")
@bot_options.save_option
@click.option(
    "--traffic", type=common.PATH, metavar="DIR", help="Write each process's exact stdin and stdout."
)
@click.option("--no-clock", is_flag=True, help="Wait for every reply, however long it takes: for a debugger.")
@common.sandbox_option
@common.jobs_option
def match(
    bots: tuple[str, ...],
    style: str,
    players: int | None,
    ladder_file: Path | None,
    label: str | None,
    data: Path | None,
    seed: str | None,
    deals: int,
    stderr: bool,
    save: Path | None,
    traffic: Path | None,
    no_clock: bool,
    sandbox: common.SandboxChoice,
    jobs: int | None,
) -> None:
    """Play a quick match, with one BOT for each seat.

    A BOT is a folder, a source file or an archive, or a house bot's name, such as random, tips or counter.
    Words after it are its arguments, as in 'mybot --depth 3'. With --ladder, it may be an entrant's name.
    """
    from contextlib import closing

    import attrs

    from referee.cli.progress import ProgressBar
    from referee.runners.local import local_runner
    from referee.workbench.match import Friendly, play_friendly
    from referee.workbench.match_report import match_data, match_text
    from referee.workbench.roster import Roster
    from referee.workbench.saving import replay_advice, require_replaceable, save_games
    from referee.workbench.setup import entering, friendly_key, open_venue, setup_seating
    from referee.workbench.traffic import Traffic
    from referee.workbench.watched import WatchedRunner

    if len(bots) < 2:
        raise InputError("A match needs two bots or more. Add an opponent, such as the house bot random.")
    bots += tuple(islice(cycle(bots[1:]), max((players or 0) - len(bots), 0)))
    if not ladder_file and (data or label is not None):
        raise InputError("--season and --data belong to a ladder. Give its file with --ladder.")
    if players and label is not None:
        raise InputError("--players: a season has its own seats. Leave it out, and name a bot for each.")
    ladder = common.load(ladder_file, data) if ladder_file else None
    roster = Roster(ladder, label) if ladder else None
    setup = setup_seating(ladder, len(bots), players, roster)
    by_score = bool(ladder and ladder.rank_by == "score")
    if save:
        require_replaceable(save)

    async def run() -> Friendly:
        key, notify = friendly_key(seed), common.notify
        with entering(bots, setup, roster) as entrants:
            if not (stderr or traffic or no_clock or jobs == 1):
                async with local_runner(setup.sandbox, sandbox, entrants, jobs, notify) as runner:
                    return await play_friendly(setup, entrants, runner, key, deals, ProgressBar())
            with closing(Traffic([bot.name for bot in entrants], notify, stderr, traffic, no_clock)) as taps:
                async with open_venue(setup, entrants, sandbox, notify) as venue:
                    cores = jobs or len(await venue.sandbox.cores())
                    watched = WatchedRunner(attrs.evolve(venue, clocked=not no_clock), cores, taps.attach)
                    return await play_friendly(setup, entrants, watched, key, deals, ProgressBar())

    friendly = common.run_until_signal(run)
    if save:
        save_games(save, [friendly])
    if style == "json":
        common.print_json(match_data(friendly))
    else:
        advice = "\n".join(replay_advice([friendly], save, ladder_file))
        click.echo(f"{match_text(friendly, by_score)}\n\n{advice}".rstrip())
