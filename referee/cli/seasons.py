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
    from referee.season.season import Season
    from referee.store.results import Store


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


_SUBJECTS = {"rematch": "MATCH", "void": "MATCH", "disqualify": "BOT", "patch": None, "unfreeze": None}


@click.command()
@common.ladder_file
@click.argument("remedy", type=click.Choice([*_SUBJECTS, "replay"]), metavar="RULING")
@click.argument("subject", metavar="[MATCH|BOT]", default="")
@click.option("--reason", required=True, help="For the season's public record.")
@common.data_option
@common.season_option
def rule(file: Path, remedy: str, subject: str, reason: str, data: Path | None, label: str | None) -> None:
    """Make a ruling on a match, a bot, the game's code or a deadline.

    \b
    rematch MATCH   Play it again, on new deals.
    void MATCH      Do without it.
    disqualify BOT  Take it out, also of any season drawn from this one.
    patch           Move the season to the game's code as it is now.
    unfreeze        Void a freeze, so that the season starts over at its deadline.
    """
    from referee.ladder.file import load_ladder
    from referee.store.results import open_store
    from referee.tournament import rulings
    from referee.upkeep.obstacles import command

    remedy = "rematch" if remedy == "replay" else remedy  # its first name
    if bool(subject) != bool(_SUBJECTS[remedy]):
        raise InputError(
            f"Write: referee rule FILE {remedy} {_SUBJECTS[remedy] or ''}".rstrip() + " --reason TEXT"
        )
    if remedy == "unfreeze":
        if not label:
            raise InputError("Say which season to unfreeze, with --season.")
        ladder = load_ladder(file, data)
        with open_store(ladder.folder, write=True) as store:
            rulings.void_freeze(ladder, store, label, reason)
        common.notify(f"Recorded. The season {label} starts over at the deadline that {file} gives it.")
        return
    with _meant_season(file, data, label) as (ladder, _, season):
        pass
    with open_store(ladder.folder, write=True) as store:
        if remedy == "disqualify":
            rulings.disqualify(ladder, store, season, subject, reason, common.notify)
        elif remedy == "patch":
            rulings.patch_game(ladder, store, season, reason, common.notify)
        else:
            (rulings.void_match if remedy == "void" else rulings.order_rematch)(
                store, season, subject, reason
            )
    play = command(ladder, "ladder", *(["--season", season.label] if season.label else []))
    common.notify(f"Recorded. A running server plays the matches that it requires, and so does: {play}")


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
    if season.conditions.game.private_files:
        common.notify("It holds this season's private files. Keep it back if another is to use them too.")


@click.command()
@common.ladder_file
@click.option("--season", "label", metavar="LABEL", required=True)
@common.data_option
def release(file: Path, label: str, data: Path | None) -> None:
    """Publish a hidden season."""
    from referee.ladder.file import load_ladder
    from referee.tournament import deadlines

    deadlines.release(load_ladder(file, data), label)
    common.notify(f"The season {label} is released.")
