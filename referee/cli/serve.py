"""`referee serve`: a competition over the web."""

from functools import partial
from pathlib import Path

import click

from referee.cli import common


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
    sandbox: common.SandboxChoice,
    jobs: int | None,
    data: Path | None,
    cluster: str | None,
) -> None:
    """Serve the results, take teams' uploads, and play each season at its deadline."""
    from referee.extras import require_extra

    require_extra("server", "Serving")
    from referee.tournament.driver import Options
    from referee.web.server.serving import serve_ladder

    options = Options(sandbox=sandbox, jobs=jobs, cluster=cluster)
    common.run_until_signal(
        partial(serve_ladder, common.load(file, data), options, host, port),
        "Stopped. Uploads and finished matches are saved: the same command carries on.",
    )
