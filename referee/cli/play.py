"""`referee play`: a person takes a seat."""

from pathlib import Path

import click

from referee.cli import bot_options, common
from referee.errors import InputError
from referee.text import printable


@click.command()
@bot_options.bots_argument
@bot_options.ladder_option
@bot_options.seed_option
@click.option("--seat", type=click.IntRange(0), default=0, metavar="N", help="Yours, from 0. Default: 0.")
@common.sandbox_option
def play(
    bots: tuple[str, ...],
    ladder_file: Path | None,
    seed: str | None,
    seat: int,
    sandbox: common.SandboxChoice,
) -> None:
    """Take a seat yourself, and see only what a bot would.

    Each BOT takes one of the other seats. You have no clock.
    """
    from referee.workbench.human_player import HumanPlayer, Left
    from referee.workbench.match import play_with_guest
    from referee.workbench.setup import entering, friendly_key, open_venue, setup_seating

    if seat > len(bots):
        raise InputError(f"--seat: is {seat}. Use 0 to {len(bots)}, or name more bots.")
    setup = setup_seating(common.load(ladder_file) if ladder_file else None, len(bots) + 1)

    async def run() -> None:
        with entering(bots, setup) as entrants:
            names = [printable(entrant.name) for entrant in entrants]
            names.insert(seat, "Human")
            async with open_venue(setup, entrants, sandbox, common.notify) as venue:
                person = HumanPlayer(venue.game, names)
                faults = await play_with_guest(setup, entrants, venue, friendly_key(seed), person, seat)
        for number, explanation in faults.items():
            click.echo(f"\n{names[number]} forfeited: {explanation}")

    try:
        common.run_until_signal(run, "You left the game.")
    except Left:
        common.notify("You left the game.")
