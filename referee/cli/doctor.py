"""`referee doctor`: does the sandbox keep its promises here?"""

from functools import partial
from pathlib import Path

import click

from referee.cli import common


@click.command()
@click.option(
    "--ladder", "file", type=common.PATH, metavar="FILE", help="Use this ladder's [docker] settings."
)
def doctor(file: Path | None) -> int:
    """Try each limit in a real container, and report the transport and the clock."""
    from referee.ladder.file import load_ladder
    from referee.sandbox.docker.doctor import examine_engine
    from referee.sandbox.spec import SandboxSpec

    spec = load_ladder(file).setup.sandbox if file else SandboxSpec("docker")
    report = common.run_until_signal(partial(examine_engine, spec, common.notify))
    for name, fact in report.facts.items():
        click.echo(f"{name + ':':<11}{fact}")
    click.echo()
    for probe, held in report.limits:
        click.echo(f"{'ok' if held else 'FAILED':<7}{probe.name:<11}{probe.promise}")
    if all(held for _, held in report.limits):
        return 0
    common.notify("Do not run untrusted bots on this engine. Check its cgroup controllers and its runtime.")
    return 1
