"""`referee teams`: all of it works while the server runs."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common
from referee.errors import InputError, blaming, os_errors_as
from referee.text import counted

if TYPE_CHECKING:
    from referee.store.teams import Teams

names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)


@click.group()
def teams() -> None:
    """Add teams, look after their tokens, and see who has entered."""


@teams.command()
@common.ladder_file
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--from", "source", type=common.PATH, metavar="LIST", help="One name to a line, or CSV; - is stdin."
)
@click.option(
    "--column", metavar="TITLE", help="The column of LIST that has the names. Its number, if no header."
)
@common.data_option
def add(
    file: Path, names: tuple[str, ...], source: Path | None, column: str | None, data: Path | None
) -> None:
    """Add teams, and print their tokens as CSV.

    The other columns of LIST are printed beside the tokens, for a mail merge. They are never stored.
    """
    from referee.teams.roster import add_teams
    from referee.teams.team_list import read_team_list

    ladder, content = common.load(file, data), b""
    if source:
        with os_errors_as(InputError, f"--from: cannot read {source}", "Check the path."):
            content = sys.stdin.buffer.read() if str(source) == "-" else source.read_bytes()
    elif column:
        raise InputError("--column is for a list. Give the list with --from.")
    with blaming(source or file):
        listed = read_team_list(content, column)
    if not names and not listed.names:
        raise InputError("No team was named. Give the names, or a list of them with --from.")
    tokens = add_teams(ladder, [*names, *listed.names])
    if listed.column:
        common.notify(f'Read {counted(len(listed.names), "name")} from the column "{listed.column}".')
    unlisted = [[""] * len(listed.other_titles)] * len(names)
    _print_tokens(tokens, listed.other_titles, [*unlisted, *listed.other_cells])


@teams.command()
@common.ladder_file
@click.argument("name")
@click.argument("new_name")
@common.data_option
def rename(file: Path, name: str, new_name: str, data: Path | None) -> None:
    """Rename a team. It keeps its token, its uploads and its results."""
    from referee.teams.roster import rename_team

    ladder = common.load(file, data)
    old, new = rename_team(ladder, name, new_name)
    common.notify(f"{old} is now {new}. Seasons that are frozen already keep the name that it entered under.")
    if old in ladder.owner_of or (ladder.file.anchor and ladder.file.anchor.bot == old):
        common.notify(f"{file} still has the old name, under owners or anchor. Change it there.")


@teams.command()
@common.ladder_file
@names_argument
@common.data_option
def remove(file: Path, names: tuple[str, ...], data: Path | None) -> None:
    """Forget teams that were added by mistake and have entered no season."""
    from referee.teams.roster import remove_teams

    remove_teams(common.load(file, data), names)
    common.notify(f"Removed {counted(len(set(names)), 'team')}.")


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
    from referee.teams.roster import reject_upload

    reject_upload(common.load(file, data), name, version, reason)
    common.notify(f"Version {version} has failed. A season that is frozen with it keeps it.")


@teams.command()
@common.ladder_file
@common.data_option
def organiser(file: Path, data: Path | None) -> None:
    """Print a new token for the organiser's status page, and end the old one."""
    with _changing(file, data) as stored:
        token = stored.reissue_organisers_token()
    click.echo(token)
    common.notify("Sign in with it at /organiser on the server. Only its hash is kept.")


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

    from referee.teams.roster import team_rows

    rows = [
        row for row in team_rows(common.load(file, data)) if not missing or not (row.revoked or row.version)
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
    from referee.store.teams import open_teams

    with open_teams(common.load(file, data).folder, write=True) as stored, stored.alone():
        yield stored


def _print_tokens(
    tokens: dict[str, str], titles: Sequence[str] = (), cells: Sequence[Sequence[str]] = ()
) -> None:
    from referee.report.layout import csv_text, name_cell

    rows = [["team", "token", *titles]]
    rows += [
        [*pair, *others] for pair, others in zip(tokens.items(), cells or [()] * len(tokens), strict=True)
    ]
    click.echo(csv_text([name_cell(cell) for cell in row] for row in rows), nl=False)
    common.notify(
        "Only hashes are kept, so pass these tokens on now. `referee teams reissue` replaces a lost one."
    )
