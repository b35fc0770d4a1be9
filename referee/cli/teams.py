"""`referee teams`: all of it works while the server runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common
from referee.errors import InputError
from referee.text import counted

if TYPE_CHECKING:
    from referee.ladder.store.teams import Teams

names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)


@click.group()
def teams() -> None:
    """Add teams, look after their tokens, and see who has entered."""


@teams.command()
@common.ladder_file
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--from", "source", type=common.PATH, metavar="LIST", help="One name to a line; - is stdin.")
@common.data_option
def add(file: Path, names: tuple[str, ...], source: Path | None, data: Path | None) -> None:
    """Add teams, and print their tokens as CSV."""
    from referee.ladder.file import load_ladder
    from referee.ladder.teams import add_teams, read_names

    ladder = load_ladder(file, data)
    if source:
        try:
            names += tuple(read_names(sys.stdin.buffer.read() if str(source) == "-" else source.read_bytes()))
        except OSError as error:
            raise InputError(f"--from: cannot read {source}: {error.strerror}. Check the path.") from None
    if not names:
        raise InputError("No team was named. Give the names, or a list of them with --from.")
    _print_tokens(add_teams(ladder, names))


@teams.command()
@common.ladder_file
@names_argument
@common.data_option
def reissue(file: Path, names: tuple[str, ...], data: Path | None) -> None:
    """Give teams new tokens, and end their old ones. A revoked team is let back in."""
    with _changing(file, data) as stored:
        tokens = {name: stored.reissue(name) for name in map(stored.named, names)}
    _print_tokens(tokens)


@teams.command()
@common.ladder_file
@names_argument
@common.data_option
def revoke(file: Path, names: tuple[str, ...], data: Path | None) -> None:
    """End teams' tokens, and withdraw their bots from practice and from seasons not yet frozen."""
    with _changing(file, data) as stored:
        for name in names:
            stored.revoke(stored.named(name))
    common.notify(f"Revoked {counted(len(set(names)), 'team')}. `referee teams reissue` undoes it.")


@teams.command()
@common.ladder_file
@click.argument("name")
@click.argument("version", type=click.IntRange(1))
@click.option("--reason", required=True, help="Shown to the team.")
@common.data_option
def reject(file: Path, name: str, version: int, reason: str, data: Path | None) -> None:
    """Fail one upload, so that the team's earlier version counts."""
    from referee.ladder.file import load_ladder
    from referee.ladder.teams import reject_upload

    reject_upload(load_ladder(file, data), name, version, reason)
    common.notify(f"Version {version} has failed. A season that is frozen with it keeps it.")


@teams.command("list")
@common.ladder_file
@click.option(
    "--missing", is_flag=True, help="Only the teams that are not revoked and have no passing entry."
)
@click.option("--format", "style", type=click.Choice(["table", "json"]), default="table", show_default=True)
@common.data_option
def list_teams(file: Path, missing: bool, style: str, data: Path | None) -> None:
    """Show each team's bot and its latest upload."""
    from tabulate import tabulate

    from referee.ladder.file import load_ladder
    from referee.ladder.teams import team_rows

    rows = [
        row for row in team_rows(load_ladder(file, data)) if not missing or not (row.revoked or row.version)
    ]
    if style == "json":
        common.print_json(rows)
    elif not rows:
        common.notify(
            "No team lacks a passing entry." if missing else "No teams yet. `referee teams add` adds them."
        )
    else:
        cells = [
            (
                row.team,
                "revoked"
                if row.revoked
                else f"version {row.version}, {row.digest:.8}"
                if row.version
                else "none",
                f"version {row.latest}, {row.state}" if row.latest else "",
                row.received or "",
                row.unchecked or "",
            )
            for row in rows
        ]
        click.echo(
            tabulate(cells, ["Team", "Bot", "Latest upload", "Received", "Unchecked"], disable_numparse=True)
        )


@contextmanager
def _changing(file: Path, data: Path | None) -> Iterator["Teams"]:
    from referee.ladder.file import load_ladder
    from referee.ladder.store.teams import open_teams

    with open_teams(load_ladder(file, data).folder, write=True) as stored, stored.alone():
        yield stored


def _print_tokens(tokens: dict[str, str]) -> None:
    from referee.report.tables import csv_text, name_cell

    click.echo(
        csv_text([("team", "token"), *((name_cell(name), token) for name, token in tokens.items())]), nl=False
    )
    common.notify(
        "Only hashes are kept, so pass these tokens on now. `referee teams reissue` replaces a lost one."
    )
