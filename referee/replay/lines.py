"""Reads an export or an audit file, as it was written or as a shell or an archiver saved it."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from referee.errors import InputError
from referee.files import UTF_16_MARKS

# More than the actions of any one game, or the files of any game's folder, can come to.
MOST_LINE_BYTES = 128 << 20


def read_lines(path: Path) -> Iterator[bytes]:
    """Holds one line at a time, so a file may have any number of them."""
    try:
        for number, line in enumerate(_bounded_lines(path), 1):
            if len(line) > MOST_LINE_BYTES:
                raise too_long(f"line {number}")
            yield line.removeprefix(codecs.BOM_UTF8)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(
            f"{getattr(error, 'strerror', None) or error}. Check the path and the file."
        ) from None


def too_long(what: str) -> InputError:
    return InputError(
        f"{what} is longer than the limit of {MOST_LINE_BYTES >> 20} MiB."
        " Use a file as referee wrote it, with one game on each line."
    )


def _bounded_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        start, most = file.peek(4), MOST_LINE_BYTES + 1
        if start.startswith(UTF_16_MARKS):  # from PowerShell's >
            yield from map(str.encode, iter(partial(io.TextIOWrapper(file, "utf-16").readline, most), ""))
        else:
            plain = gzip.GzipFile(fileobj=file) if start[:2] == b"\x1f\x8b" else file
            yield from iter(partial(plain.readline, most), b"")
