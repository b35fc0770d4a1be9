"""Reading text as people save it, writing a file whole or not at all, and marking a folder as in use."""

import codecs
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_HELD = ".held"


class NotText(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(f"line {line} is not text")
        self.line = line


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a file's byte-order mark names, given its first four bytes or more."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)


def encoding_of(data: bytes, *unmarked: str) -> str:
    """The marked encoding, or else the first of UTF-8 and `unmarked` that reads it all. Raises NotText."""
    candidates = ["utf-8", *unmarked]
    if marked := marked_encoding(data):
        candidates = [marked]
    elif data[:2].count(0) == 1:  # some exporters write UTF-16 with no mark
        candidates = ["utf-16-le" if data[0] else "utf-16-be"]
    for encoding in candidates:
        try:
            data.decode(encoding)
            return encoding
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
    raise NotText(line)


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
