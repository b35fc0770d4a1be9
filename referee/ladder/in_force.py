"""The text of the ladder file that a server last accepted, which stays in force while an edit is refused."""

from contextlib import suppress
from pathlib import Path

from referee.errors import RefereeError
from referee.files import drafting
from referee.ladder.file import Ladder, load_ladder
from referee.store.database import make_folder


def ladder_in_force(path: Path, folder: Path) -> Ladder:
    """The text that a server last accepted, or failing that the file."""
    with suppress(RefereeError, OSError):
        return load_ladder(path, folder, _accepted_text(folder).read_bytes())
    return load_ladder(path, folder)


def _accepted_text(folder: Path) -> Path:
    return folder / "server" / "accepted.toml"


def keep_in_force(folder: Path, text: bytes) -> None:
    kept = _accepted_text(folder)
    if not kept.exists() or kept.read_bytes() != text:
        make_folder(kept.parent)
        with drafting(kept) as draft:
            draft.write_bytes(text)
