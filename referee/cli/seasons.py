"""An organiser's decisions on a season: `rule`, `close` and `release`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common
from referee.errors import InputError

if TYPE_CHECKING:
    from referee.ladder.file import Ladder
    from referee.ladder.season import Season
    from referee.ladder.store.results import Store


@contextmanager
def _meant_season(
    file: Path, data: Path | None, label: str | None
) -> Iterator["tuple[Ladder, Store, Season]"]:
    """These commands cannot be undone, and under a server the one played last is often practice."""
    with common.reading_season(file, data, label) as (ladder, store, season):
        running = [other.label for other in store.seasons() if other.label and not other.closed]
        if label is None and season.label is None and running:
            raise InputError(
                f"Say which season with --season: {', '.join(running)}, or '' for the open ladder."
            )
        yield ladder, store, season


@click.command()
@common.ladder_file
@click.argument(
    "remedy", type=click.Choice(["rematch", "replay", "disqualify"]), metavar="rematch|disqualify"
)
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
        (rulings.disqualify if remedy == "disqualify" else rulings.order_rematch)(
            store, season, subject, reason
        )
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
    from referee.audit.close import close_season

    with _meant_season(file, data, label) as (ladder, store, season):
        if season.label is None:
            known = f" The seasons are: {', '.join(store.labels())}." if store.labels() else ""
            raise InputError(
                f"Only a season begun with `referee ladder --season LABEL` can be closed.{known}"
            )
    out = out or file.with_name(f"{file.stem}-{season.label}.audit.jsonl")
    close_season(ladder, season.label, out, unfinished)
    common.notify(f"The season {season.label} is closed. Publish {out}; `referee verify` checks it.")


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
