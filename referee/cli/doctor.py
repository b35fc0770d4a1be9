"""`referee doctor`: does the sandbox keep its promises here?"""

from functools import partial
from pathlib import Path

import click

from referee.cli import bot_options, common
from referee.errors import RefereeError


@click.command()
@click.option(
    "--ladder", "file", type=common.PATH, metavar="FILE", help="Use this ladder's [docker] settings."
)
@bot_options.format_option
def doctor(file: Path | None, style: str) -> int:
    """Try each limit in a real container, and report the transport and the clock."""
    from referee.sandbox.docker.doctor import about_this_machine, examine_engine
    from referee.sandbox.spec import SandboxSpec

    spec = common.load(file).setup.sandbox if file else SandboxSpec("docker")
    try:
        report = common.run_until_signal(partial(examine_engine, spec, common.notify))
    except RefereeError as error:
        if style == "json":
            common.print_json({"ok": False, "error": str(error), **about_this_machine()})
        raise
    fit = all(held for _, held in report.limits)
    if style == "json":
        limits = [
            {"name": one.name, "promise": one.promise, "ok": held, "remedy": None if held else one.remedy}
            for one, held in report.limits
        ]
        facts = {name.lower(): fact for name, fact in report.facts.items()}
        about = about_this_machine()
        common.print_json(
            {"ok": fit, "error": None, **about, **facts, "limits": limits, "info": report.engine}
        )
    else:
        for name, fact in report.facts.items():
            click.echo(f"{name + ':':<11}{fact}")
        click.echo()
        for probe, held in report.limits:
            line = f"{probe.name:<11}{probe.promise}"
            click.echo(f"ok     {line}" if held else f"FAILED {line}\n{'':<18}{probe.remedy}")
    if not fit:
        common.notify("Mend what failed before you run a contest on this engine.")
    return 0 if fit else 1
