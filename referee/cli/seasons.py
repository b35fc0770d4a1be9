"""Rulings, closing a season and verifying it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common
from referee.errors import InputError, RefereeError
from referee.text import counted, printable

if TYPE_CHECKING:
    from referee.ladder.file import Ladder
    from referee.ladder.season import Season
    from referee.ladder.store.results import Store


@contextmanager
def _meant_season(
    file: Path, data: Path | None, label: str | None
) -> Iterator["tuple[Ladder, Store, Season]"]:
    """These commands cannot be undone, and under a server the one played last is often practice."""
    with common.reading_season(file, data, label or None) as (ladder, store, season):
        running = [other.label for other in store.seasons() if other.label and not other.closed]
        if label == "":
            season = next((other for other in store.seasons() if other.label is None), season)
        if (label is None and season.label is None and running) or (label == "" and season.label):
            raise InputError(
                f"Say which season with --season: {', '.join(running)}, or '' for the open ladder."
            )
        yield ladder, store, season


@click.command()
@common.ladder_file
@click.argument("remedy", type=click.Choice(["replay", "disqualify"]))
@click.argument("subject", metavar="MATCH|BOT")
@click.option("--reason", required=True, help="For the season's public record.")
@common.data_option
@common.season_option
def rule(file: Path, remedy: str, subject: str, reason: str, data: Path | None, label: str | None) -> None:
    """Have a match played again on new deals, or disqualify a bot."""
    from referee.ladder import rulings
    from referee.ladder.store.results import open_store

    with _meant_season(file, data, label) as (ladder, _, season):
        pass
    with open_store(ladder.folder, write=True) as store:
        (rulings.order_rematch if remedy == "replay" else rulings.disqualify)(store, season, subject, reason)
    option = f" --season '{season.label}'" if season.label else ""
    common.notify(f"Recorded. `referee ladder {file}{option}`, or a running server, plays what is now owed.")


@click.command()
@common.ladder_file
@common.data_option
@common.season_option
@click.option("--out", type=common.PATH, metavar="AUDIT", help="Default: STEM-LABEL.audit.jsonl beside FILE.")
@click.option("--unfinished", is_flag=True, help="Close it although games are still to be played.")
def close(file: Path, data: Path | None, label: str | None, out: Path | None, unfinished: bool) -> None:
    """End a season for good, and write its audit file."""
    from referee.audit.file import audit_lines
    from referee.ladder.standings import read_standings
    from referee.ladder.store.database import sole_writer
    from referee.ladder.store.results import open_store

    with _meant_season(file, data, label) as (ladder, store, season):
        if season.label is None:
            known = f" The seasons are: {', '.join(store.labels())}." if store.labels() else ""
            raise InputError(
                f"Only a season begun with `referee ladder --season LABEL` can be closed.{known}"
            )
    out = out or file.with_name(f"{file.stem}-{season.label}.audit.jsonl")
    if out.exists():
        raise InputError(f"{out} exists already. Move it, or choose another name with --out.")
    with sole_writer(ladder.folder), open_store(ladder.folder, write=True) as store:
        season = store.season(season.label)
        if read_standings(ladder, store, season).unfinished and not (unfinished or season.closed):
            raise RefereeError(
                f"The season {season.label} is unfinished. Play the rest, or give --unfinished."
            )
        partial = out.with_name(f".{out.name}.part")
        try:
            with partial.open("wb") as audit:
                store.close_season(season)
                audit.writelines(audit_lines(ladder, store, store.season(season.label)))
            partial.rename(out)
        except OSError as error:
            raise RefereeError(
                f"Cannot write {out}: {error.strerror}. Close it again with another --out."
            ) from None
        finally:
            partial.unlink(missing_ok=True)
    common.notify(f"The season {season.label} is closed. Publish {out}; `referee verify` checks it.")


@click.command()
@click.argument("audit", type=common.PATH)
@click.option(
    "--hash", "published", metavar="HEX", help="The secret's hash, as published at the season's start."
)
@click.option(
    "--export", type=common.PATH, metavar="FILE", help="An export saved earlier, to look for changes."
)
@click.option(
    "--run-game-code", is_flag=True, help="Allow the game file inside the audit to run on this machine."
)
def verify(audit: Path, published: str | None, export: Path | None, run_game_code: bool) -> int:
    """Derive every deal of a closed season again, replay every game and refit the ratings."""
    from referee.audit.verify import Verifier, parse_header
    from referee.games.registry import load_game
    from referee.ladder.file import blaming
    from referee.replay.lines import read_lines
    from referee.report.tables import render

    with blaming(audit):
        lines = read_lines(audit)
        header = parse_header(next(lines, b""))
        if header.conditions.game.source is not None and not run_game_code:
            raise InputError(
                "its game is Python code from the organiser, under conditions.game.source in the first line."
                " Read it, then allow it to run with --run-game-code."
            )
        verifier = Verifier(header, load_game(header.conditions.game))
        problems = [
            *verifier.check_header(published),
            *verifier.check_games(lines),
            *verifier.check_results(),
        ]
    if export:
        with blaming(export):
            problems += verifier.check_export(read_lines(export))
    if problems:
        click.echo("\n".join(map(printable, problems)))
        click.echo(f"Not verified: {counted(len(problems), 'problem')}.")
        return 1
    click.echo(render(verifier.standings, "table"))
    click.echo("".join(f"\n{printable(note)}" for note in verifier.set_aside()))
    games, counting = counted(verifier.games, "game"), verifier.standings.games
    click.echo(
        f"Verified: {games} follow from the secret, and the {counting:,} that count give these standings."
    )
    if published is None:
        common.notify(
            "Compare the secret's hash with the one published at the start, or give it with --hash."
        )
    return 0


COMMANDS = [rule, close, verify]
