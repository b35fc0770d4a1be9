"""`referee league`: keeps track of a contestant's versions."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from referee.cli import bot_options, common, ladder, results
from referee.errors import InputError


@click.command()
@click.argument("action", type=click.Choice(["add", "drop"]), required=False, metavar="[add BOT | drop NAME]")
@click.argument("subject", required=False, metavar="")
@click.option("--as", "name", metavar="NAME", help="What the added version is called.")
@click.option("--folder", type=common.PATH, default="league", metavar="DIR", help="Default: ./league.")
@bot_options.ladder_option
@common.format_option
@common.sandbox_option
@common.jobs_option
def league(
    action: str | None,
    subject: str | None,
    name: str | None,
    folder: Path,
    ladder_file: Path | None,
    style: str,
    sandbox: common.SandboxChoice,
    jobs: int | None,
) -> Any:
    """Keep a ladder of your bot's versions.

    `add BOT --as NAME` freezes a copy, and plays it against the earlier ones and the house bots. `drop NAME`
    retires one. With neither, the table is printed again. DIR/ladder.toml is an ordinary ladder file, for
    `referee site`, `referee replay` and the rest.
    """
    from referee.workbench.league import League

    own, invoke = League(folder), click.get_current_context().invoke
    if bool(action) != bool(subject) or (action == "add") != (name is not None):
        raise InputError(
            "Write `referee league add BOT --as NAME`, `referee league drop NAME` or `referee league`."
        )
    play = partial(invoke, ladder.ladder, file=own.file, style=style, jobs=jobs)
    if subject and name is not None:
        common.run_until_signal(partial(own.add, Path(subject), name, ladder_file, sandbox, common.notify))
        return play(sandbox=sandbox)
    if not own.file.exists():
        raise InputError(f"There is no league in {folder}. `referee league add BOT --as NAME` starts one.")
    own.require_conditions(ladder_file)
    if not subject:
        return invoke(results.standings, file=own.file, style=style)
    with common.reading_season(own.file, None, "") as (_, _, season):
        as_before = season.conditions.sandbox
    common.notify(f"Dropped {subject}. Its copy is now {own.drop(subject)}.")
    return play(sandbox=sandbox or as_before)
