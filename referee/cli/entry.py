"""`referee new` and `referee check`: from nothing to a legal entry."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import bot_options, common
from referee.errors import InputError, Rejected
from referee.text import printable

if TYPE_CHECKING:
    from referee.sandbox.spec import SandboxKind


@click.command()
@click.argument("language")
@click.argument("folder", metavar="DIR", type=common.PATH)
def new(language: str, folder: Path) -> None:
    """Write a starter bot.

    LANGUAGE is python, javascript, c, cpp, java, go, rust or bash, or dockerfile for any other.
    """
    import shlex

    from referee.bots.intake import read_submission

    files = read_submission(_kit(language)).files
    try:
        if taken := [name for name in files if (folder / name).is_symlink() or (folder / name).exists()]:
            raise InputError(f"{folder / taken[0]} exists already. Choose another folder.")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from None
    common.notify(f"Wrote {', '.join(files)} in {folder}. Next: referee check {shlex.quote(str(folder))}")


def _kit(language: str) -> Path:
    from referee.bots.languages import LANGUAGES
    from referee.settings import suggestion
    from referee.shipped import KITS

    kits = {kit.name: kit for kit in KITS.iterdir() if kit.is_dir()}
    aliases = {
        alias.lower().lstrip("."): row.name
        for row in LANGUAGES.values()
        for alias in (row.title, *row.extensions)
    }
    name = aliases.get(language.lower(), language.lower())
    if name not in kits:
        raise InputError(
            f"There is no starter kit for {printable(language)}. {suggestion(language, kits)}"
            " The dockerfile kit suits any language."
        )
    return kits[name]


@click.command()
@click.argument("bot")
@bot_options.ladder_option
@common.sandbox_option
def check(bot: str, ladder_file: Path | None, sandbox: "SandboxKind | None") -> int:
    """Check that a bot is fit to enter, and explain what is wrong.

    BOT is a folder, a source file or an archive. The exit status is 0 if it is fit, and 1 if not.
    """
    from contextlib import ExitStack

    from referee.admission.check import Step, check_bot
    from referee.workbench.output import step_text
    from referee.workbench.setup import entering, load_terms, open_venue

    ladder = load_terms(ladder_file)

    async def steps_pass() -> bool:
        with ExitStack() as stack:
            try:
                entrants = stack.enter_context(entering([bot], ladder))
            except Rejected as reason:
                click.echo(step_text(Step("files", False, str(reason))))
                return False
            fit = True
            async with open_venue(ladder, entrants, sandbox, common.notify) as venue:
                async for step in check_bot(
                    entrants[0], ladder.game_spec, venue.limits, venue.sandbox, venue.core
                ):
                    click.echo(step_text(step))
                    fit &= step.passed
            return fit

    fit = common.run_until_signal(steps_pass)
    click.echo(f"\n{printable(bot)} is {'fit' if fit else 'not yet fit'} to enter.")
    return 0 if fit else 1
