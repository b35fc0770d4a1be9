"""`referee check`: is my bot fit to enter?"""

from pathlib import Path

import click

from referee.cli import bot_options, common
from referee.errors import Rejected
from referee.text import printable


@click.command()
@click.argument("bot")
@bot_options.format_option
@bot_options.players_option
@bot_options.ladder_option
@common.sandbox_option
def check(
    bot: str, style: str, players: int | None, ladder_file: Path | None, sandbox: common.SandboxChoice
) -> int:
    """Check that a bot is fit to enter, and explain what is wrong.

    BOT is a folder, a source file or an archive. The exit status is 0 if it is fit, and 1 if not.
    """
    from contextlib import ExitStack

    from referee.admission.check import Step, check_bot
    from referee.admission.report import check_data, step_text
    from referee.season.terms import DEFAULT_DEALS
    from referee.workbench.setup import entering, friendly_setup, open_venue

    ladder = common.load(ladder_file) if ladder_file else None
    setup, deals = friendly_setup(ladder, players), (ladder.file.deals if ladder else None) or DEFAULT_DEALS
    steps: list[Step] = []

    def record(step: Step) -> None:
        steps.append(step)
        if style == "text":
            click.echo(step_text(step))

    async def take_steps() -> None:
        with ExitStack() as stack:
            try:
                (entrant,) = stack.enter_context(entering([bot], setup))
            except Rejected as reason:
                record(Step("files", False, str(reason)))
                return
            if ladder_file and (problem := _over_upload_limit(entrant.archive, ladder_file)):
                record(Step("files", False, problem))
                return
            async with open_venue(setup, [entrant], sandbox, common.notify) as venue:
                async for step in check_bot(
                    entrant, setup.game_spec, venue.limits, venue.sandbox, venue.core, deals
                ):
                    record(step)

    common.run_until_signal(take_steps)
    outcome = check_data(bot, steps)
    if style == "json":
        common.print_json(outcome)
    else:
        click.echo(f"\n{printable(bot)} is {'fit' if outcome['fit'] else 'not yet fit'} to enter.")
    return 0 if outcome["fit"] else 1


def _over_upload_limit(archive: Path, ladder_file: Path) -> str | None:
    """Only a file that states the limit is taken to be that of a contest with a server."""
    from referee.bots.files.limits import MIB
    from referee.bots.files.listing import SLIM_DOWN
    from referee.settings import parse_toml

    most_mb = parse_toml(ladder_file.read_bytes()).get("server", {}).get("upload_mb")
    if most_mb is None or (size := archive.stat().st_size) <= most_mb * MIB:
        return None
    return (
        f"Packed, it takes {size / MIB:.1f} MiB, and the server takes uploads of {most_mb} MiB. {SLIM_DOWN}"
    )
