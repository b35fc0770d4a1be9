"""Ends a season for good, and writes its audit file."""

from pathlib import Path

from referee.audit.file import audit_lines
from referee.errors import InputError, RefereeError, os_errors_as
from referee.files import drafting_at_length
from referee.ladder.file import Ladder
from referee.store.database import sole_writer
from referee.store.results import open_store
from referee.tournament.drawing import adopt_older, review
from referee.tournament.reading import has_ended


def close_season(ladder: Ladder, label: str, out: Path, even_unfinished: bool) -> None:
    """A season that is closed already has its audit written again."""
    if out.exists():
        raise InputError(f"{out} exists already. Move it, or choose another name with --out.")
    with (
        sole_writer(ladder.folder),
        open_store(ladder.folder, write=True) as store,
        os_errors_as(RefereeError, f"Cannot write {out}", "Close it again with another --out."),
        drafting_at_length(out) as draft,
        draft.open("wb") as audit,  # opened first, so that a wrong path leaves the season open
    ):
        adopt_older(ladder, store)
        with store.alone():  # so that no ruling comes in between
            review(ladder, store, lambda _: None)
            if not (has_ended(store, season := store.season(label)) or even_unfinished):
                why = season.doubt or "Play the rest, or give --unfinished."
                raise RefereeError(
                    f"The season {label} is unfinished. {why} `referee status` has the remedy."
                )
            store.close_season(season)
            review(ladder, store, lambda _: None)
        audit.writelines(audit_lines(ladder, store, store.season(label)))
