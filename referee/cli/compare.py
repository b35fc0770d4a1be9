"""`referee compare`: is my change better?"""

import math
import time
from pathlib import Path

import click

from referee.cli import bot_options, common
from referee.errors import InputError

_LOOK_SECONDS = 2


class _CompareCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets one --against take several bots, which click cannot."""
        spread: list[str] = []
        for word in args:
            if spread[-2:-1] == ["--against"] and not word.startswith("-"):
                spread.append("--against")
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.command(cls=_CompareCommand)
@click.argument("new")
@click.argument("old")
@click.option("--against", multiple=True, metavar="BOT...", help="Both play these bots, not each other.")
@click.option(
    "--margin",
    type=click.FloatRange(0, 1000),
    default=20,
    metavar="ELO",
    help="A smaller difference counts as similar. Default: 20.",
)
@click.option(
    "--error-rate",
    type=click.FloatRange(1e-9, 0.5),
    default=0.05,
    metavar="P",
    help="The chance of a false decision. Default: 0.05.",
)
@click.option(
    "--max-games", type=click.IntRange(1), default=20_000, metavar="N", help="Stop here. Default: 20000."
)
@bot_options.save_option
@bot_options.format_option
@bot_options.players_option
@bot_options.ladder_option
@bot_options.seed_option
@common.sandbox_option
@common.jobs_option
def compare(
    new: str,
    old: str,
    against: tuple[str, ...],
    margin: float,
    error_rate: float,
    max_games: int,
    save: Path | None,
    style: str,
    players: int | None,
    ladder_file: Path | None,
    seed: str | None,
    sandbox: common.SandboxChoice,
    jobs: int | None,
) -> None:
    """Find out whether NEW is stronger than OLD, in as few games as it takes.

    Each is a folder, a source file or an archive, or a house bot's name. Words after it are its
    arguments, as in 'mybot --depth 3'.
    """
    from referee.runners.local import local_runner
    from referee.workbench import compare as comparing
    from referee.workbench.compare_report import comparison_data, comparison_text, look_text
    from referee.workbench.saving import replay_advice, require_replaceable, save_games
    from referee.workbench.setup import entering, friendly_key, friendly_setup

    if math.isnan(margin + error_rate):
        raise InputError("--margin and --error-rate must be numbers.")
    if save:
        require_replaceable(save)
    ladder = common.load(ladder_file) if ladder_file else None
    setup, by_score = friendly_setup(ladder, players), bool(ladder and ladder.rank_by == "score")
    question = comparing.Question(margin, error_rate, max_games, by_score)
    shown_at = time.monotonic()

    def show(look: comparing.Comparison) -> None:
        nonlocal shown_at
        if look.decision == "undecided" and time.monotonic() - shown_at > _LOOK_SECONDS:
            shown_at = time.monotonic()
            common.notify(look_text(look))

    async def run() -> comparing.Comparison:
        with entering([new, old, *against], setup) as entrants:
            async with local_runner(setup.sandbox, sandbox, entrants, jobs, common.notify) as runner:
                return await comparing.compare(
                    setup, entrants, runner, friendly_key(seed), question, save is not None, show
                )

    result = common.run_until_signal(run)
    if save:
        save_games(save, result.kept)
    if style == "json":
        common.print_json(comparison_data(result))
    else:
        advice = "\n".join(replay_advice(result.kept, save, ladder_file))
        click.echo(f"{comparison_text(result)}\n\n{advice}".rstrip())
