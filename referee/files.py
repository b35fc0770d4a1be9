"""Reading text as people save it, writing a file whole or not at all, and marking a folder as in use."""

import codecs
import math
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from referee.errors import InputError

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HELD = ".held"


def as_text(data: bytes) -> str:
    """Reads UTF-8, UTF-16 or Windows-1252. Raises InputError."""
    from charset_normalizer import from_bytes  # slow to import, and a match process has no use for it

    encodings = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else ["utf_8", "utf_16", "cp1252"]
    readings = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # Our order decides, since the library's choice of the likeliest garbles short lists of names.
    for reading in sorted(readings, key=lambda reading: encodings.index(reading.encoding)):
        text = str(reading)
        garbled = "\0" in text or text.startswith("ï»¿")  # which is UTF-8's mark, read as Windows-1252
        # Almost any bytes pass for UTF-16 with no mark, but only the right reading has lines.
        if not garbled and ("\n" in text or not reading.encoding.endswith(("_le", "_be"))):
            return text
    cause = ", since it has a NUL byte" if b"\0" in data else ""
    raise InputError(f"it is not text in UTF-8, UTF-16 or Windows-1252{cause}. Save it as UTF-8.")


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A hidden path beside `target`. The file or folder made there becomes `target` if the block succeeds."""
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield draft
        os.replace(draft, target)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
        raise


@contextmanager
def drafting_at_length(target: Path) -> Iterator[Path]:
    """Like `drafting`, for work that may well be killed: the next such draft in that folder removes what it left."""
    with scratch_folder(target.parent, ".referee-draft-") as folder:
        yield folder / "draft"
        os.replace(folder / "draft", target)


def sync(path: Path) -> None:
    """Returns once a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(parent: Path, prefix: str = "") -> Iterator[Path]:
    """A new private folder, held until the block or the process ends. Removes those of processes that died."""
    for other in parent.glob(prefix + "[0-9a-f]" * 12):
        with suppress(OSError):
            begun = any(path.name != _HELD for path in other.iterdir())  # or its maker has yet to lock it
            if begun and other.lstat().st_uid == os.getuid() and not is_held(other):
                shutil.rmtree(other, ignore_errors=True)
    folder = parent / f"{prefix}{secrets.token_hex(6)}"
    folder.mkdir(0o700)
    try:
        with FileLock(folder / _HELD, thread_local=False):
            (folder / ".begun").touch()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_held(folder: Path, lock: str = _HELD) -> bool:
    """Whether anyone has the lock of this name in the folder. Asking takes it for an instant."""
    try:
        if (folder / lock).exists():
            with FileLock(folder / lock, blocking=False):
                pass
    except OSError as error:
        return isinstance(error, Timeout)
    return False
