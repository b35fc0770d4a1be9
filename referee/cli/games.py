"""`referee games`: a team's own games, from a competition's server."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from referee.cli import common
from referee.cli.submit import connect, http_option
from referee.errors import InputError, RefereeError, os_errors_as
from referee.files import drafting
from referee.text import command_line, counted


@click.command()
@click.option("--from", "address", metavar="URL", required=True, help="The competition's site.")
@click.option("--out", type=common.PATH, metavar="FILE", required=True, help="Where to write the games.")
@common.season_option
@click.option("--opponent", metavar="BOT", help="Only the matches against this bot.")
@click.option("--match", metavar="ID", help="Only this match. The start of its id is enough.")
@click.option("--faults", is_flag=True, help="Only the matches in which your bot forfeited a game.")
@click.option("--logs", type=common.PATH, metavar="FILE", help="Also write your bot's faults and stderr.")
@click.option(
    "--check", type=click.IntRange(1), metavar="VERSION", help="Get the games of this upload's failed check."
)
@click.option("--force", is_flag=True, help="Replace files that exist, without asking.")
@http_option
def games(
    address: str,
    out: Path,
    label: str | None,
    opponent: str | None,
    match: str | None,
    faults: bool,
    logs: Path | None,
    check: int | None,
    force: bool,
    allow_http: bool,
) -> None:
    """Download your team's games.

    They are written as by `referee export`, for `referee replay`. The team's token is read from
    REFEREE_TOKEN, or asked for.
    """
    if check and (label is not None or opponent or match or faults or logs):
        raise InputError("--check: a check belongs to no season. Give it with --from and --out alone.")
    if logs and logs.absolute() == out.absolute():
        raise InputError("--logs: is the same file as --out. Choose another.")
    for target in filter(None, (out, logs)):
        if target.exists() and not target.is_file():
            raise InputError(f"{target} is not a plain file. Give the name of one.")
        if target.exists() and not (
            force or (sys.stdin.isatty() and click.confirm(f"Replace {target}?", err=True))
        ):
            raise InputError(f"{target} exists already. Choose another name, or replace it with --force.")
    client = connect(address, "--from", allow_http)
    if check:
        export = client.download(f"uploads/{check}/games")
    else:
        fault = "any" if faults else None
        export = client.download("games", season=label, opponent=opponent, match=match, fault=fault)
    if logs:
        _save(client.download("logs", season=label), logs)
    count = _save(export, out)
    common.notify(f"Wrote {counted(count, 'game')} to {out}. To list them: {command_line('replay', out)}")


def _save(pieces: Iterable[bytes], target: Path) -> int:
    """Whole or not at all. Returns the number of lines."""
    lines = 0
    writing = os_errors_as(InputError, f"Cannot write {target}", "Choose another path.")
    with writing, drafting(target) as draft, draft.open("wb") as file:
        for piece in pieces:
            file.write(piece)
            lines += piece.count(b"\n")
        if not lines:
            raise RefereeError("No finished match fits, so nothing was written. Your team's page lists them.")
    return lines
