"""Reads an export or an audit file, as it was written or as a shell or an archiver saved it."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from referee.errors import InputError
from referee.files import marked_encoding


def read_lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            start = file.peek(4)
            if (encoding := marked_encoding(start)) in ("utf-16", "utf-32"):  # from PowerShell's >
                yield from (line.encode() for line in io.TextIOWrapper(file, encoding))
            else:
                for line in gzip.open(file) if start[:2] == b"\x1f\x8b" else file:  # noqa: SIM115
                    yield line.removeprefix(codecs.BOM_UTF8)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(
            f"{getattr(error, 'strerror', None) or error}. Check the path and the file."
        ) from None
