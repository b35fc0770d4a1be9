"""Reading text as people save it, writing a file whole or not at all, and marking a folder as in use."""

import codecs
import fcntl
import math
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
    raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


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


def sync(path: Path) -> None:
    """Returns once a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Marks a folder as in use, until the block or the process ends.

    On NFS other machines see only the lock on the file, and an earlier referee sees only that on the folder.
    """
    with locked(folder / _HELD, os.O_RDWR | os.O_CREAT), locked(folder, os.O_RDONLY):
        yield


def is_held(folder: Path) -> bool:
    try:
        for path in (folder / _HELD, folder):
            with (
                suppress(FileNotFoundError, NotADirectoryError),
                locked(path, os.O_RDONLY, fcntl.LOCK_SH | fcntl.LOCK_NB),
            ):
                pass
    except BlockingIOError:
        return True
    return False


@contextmanager
def locked(path: Path, access: int, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    fd = os.open(path, access | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    try:
        fcntl.flock(fd, how)
        yield
    finally:
        os.close(fd)
