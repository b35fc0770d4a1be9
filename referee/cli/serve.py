"""`referee serve`, and the commands that go with it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common, submit, teams
from referee.errors import RefereeError

if TYPE_CHECKING:
    from referee.sandbox.spec import SandboxKind


@click.command()
@common.ladder_file
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free one."
)
@common.sandbox_option
@common.jobs_option
@common.data_option
@common.cluster_option
def serve(
    file: Path,
    host: str,
    port: int,
    sandbox: "SandboxKind | None",
    jobs: int | None,
    data: Path | None,
    cluster: str | None,
) -> None:
    """Serve the results, take teams' uploads, and play each season at its deadline."""
    from importlib.util import find_spec

    if not all(map(find_spec, ("starlette", "hypercorn", "python_multipart"))):
        raise RefereeError("Serving needs the server extra. Install it: pip install 'referee[server]'")
    from referee.ladder.file import load_ladder
    from referee.ladder.tournament import Options
    from referee.web.server.serving import serve_ladder

    options = Options(sandbox=sandbox, jobs=jobs, cluster=cluster)
    common.run_until_signal(
        partial(serve_ladder, load_ladder(file, data), options, host, port, common.notify),
        "Stopped. Uploads and finished matches are saved: the same command carries on.",
    )


@click.command()
@common.ladder_file
@click.option("--season", "label", metavar="LABEL", required=True)
@common.data_option
def release(file: Path, label: str, data: Path | None) -> None:
    """Publish a hidden season."""
    from referee.ladder import deadlines
    from referee.ladder.file import load_ladder

    deadlines.release(load_ladder(file, data), label)
    common.notify(f"The season {label} is released.")


@click.command()
@common.ladder_file
@click.option("--out", type=common.PATH, metavar="DIR", required=True, help="A new folder.")
@common.data_option
def backup(file: Path, out: Path, data: Path | None) -> None:
    """Copy the results, teams and uploads as of one moment, also while they are in use."""
    from referee.ladder.file import load_ladder
    from referee.ladder.store.backup import back_up

    back_up(load_ladder(file, data), out)
    common.notify(f"Saved in {out}. Give it to any command as --data. It holds the secrets: keep it private.")


COMMANDS: list[click.Command] = [serve, submit.submit, teams.teams, release, backup]
