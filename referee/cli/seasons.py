"""An organiser's decisions on a season: `rule`, `close` and `release`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common
from referee.errors import InputError

if TYPE_CHECKING:
    from referee.ladder.file import Ladder
    from referee.season.season import Season
    from referee.store.results import Store


def _named_season(ladder: "Ladder", store: "Store", label: str | None) -> "Season":
    """These commands cannot be undone, so they never guess between seasons."""
    from referee.tournament.reading import meant_season

    season, labels = meant_season(ladder, store, label), store.labels()
    if label is None and (len(labels) > 1 or (labels and season.label is None)):
        raise InputError(f"Say which season with --season: {', '.join(labels)}, or '' for the open ladder.")
    return season


_SUBJECTS = {
    **dict.fromkeys(("rematch", "void"), ("MATCH",)),
    "disqualify": ("BOT",),
    "enter": ("TEAM", "VERSION"),
    **dict.fromkeys(("patch", "redraw", "keep", "unfreeze"), ()),
}


@click.command()
@common.ladder_file
@click.argument("remedy", type=click.Choice(list(_SUBJECTS)), metavar="RULING")
@click.argument("subjects", metavar="[MATCH | BOT | TEAM VERSION]", nargs=-1)
@click.option("--reason", help="For the season's public record.")
@click.option("--rematch", is_flag=True, help="With patch: play again the matches that the new code changes.")
@click.option("--dry-run", is_flag=True, help="Say what it would do, and record nothing.")
@common.data_option
@common.season_option
def rule(
    file: Path,
    remedy: str,
    subjects: tuple[str, ...],
    reason: str | None,
    rematch: bool,
    dry_run: bool,
    data: Path | None,
    label: str | None,
) -> None:
    """Make a ruling on a match, an entry, the game's code or a draw.

    \b
    rematch MATCH       Play it again, on new deals.
    void MATCH          Do without it.
    disqualify BOT      Take it out, also of any season drawn from this one.
    enter TEAM VERSION  Enter that upload, late or not, in place of the team's entry.
    patch               Move the season to the game's code as it is now.
    redraw              Take its entrants again from the season that it is drawn from.
    keep                Keep its entrants, though others qualify now.
    unfreeze            Void a freeze, so that the season starts over.
    """
    from referee.store.results import open_store
    from referee.tournament import rulings
    from referee.tournament.drawing import adopt_older, review
    from referee.tournament.effects import effects, outlooks
    from referee.tournament.reading import meant_season
    from referee.upkeep.obstacles import command

    if (
        len(subjects) != len(_SUBJECTS[remedy])
        or not (reason is not None or dry_run)
        or (rematch and remedy != "patch")
    ):
        raise InputError(f"Write: referee rule FILE {' '.join([remedy, *_SUBJECTS[remedy]])} --reason TEXT")
    if remedy == "unfreeze" and not label:
        raise InputError("Say which season to unfreeze, with --season.")
    ladder, why, told = common.load(file, data), "A trial run." if reason is None else reason, list[str]()
    with open_store(ladder.folder) as store:  # only reading, so that a slip creates nothing
        find = meant_season if "MATCH" in _SUBJECTS[remedy] else _named_season  # no two seasons share a match
        season = store.labelled(label or "") if remedy == "unfreeze" else find(ladder, store, label)
        patch = rulings.Patch(ladder, store, season) if season and remedy == "patch" else None
    with (
        open_store(ladder.folder, write=not dry_run) as saved,
        saved.scratch_copy() if dry_run else nullcontext(saved) as store,
    ):
        adopt_older(ladder, store)
        before = outlooks(store, season)
        with store.alone():
            if season is None or remedy == "unfreeze":
                rulings.void_freeze(store, label or "", why)
            elif patch:
                patch.apply(store, store.reread(season), why, rematch or dry_run, told.append)
            else:
                rulings.make(ladder, store, store.reread(season), remedy, subjects, why, told.append)
            review(ladder, store, told.append)
        told += effects(before, outlooks(store, None if remedy == "unfreeze" else season))
    for line in told:
        (click.echo if dry_run else common.notify)(line)
    if dry_run:
        common.notify("Nothing was recorded.")
    elif season is None or remedy == "unfreeze":
        common.notify(f"Recorded. The season {label} starts over as {file} lists it.")
    else:
        play = command(ladder, "ladder", season=season.label)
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

    with common.reading_season(file, data, label) as (ladder, store, _):
        season = _named_season(ladder, store, label)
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
    from referee.tournament import deadlines

    deadlines.release(common.load(file, data), label)
    common.notify(f"The season {label} is released.")
