"""Lists what a folder or an archive holds, without unpacking it and whatever its headers claim."""

import gzip
import io
import os
import stat
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import attrs

from referee.bots.files.limits import MIB as MIB
from referee.errors import Rejected

# Room for what is then dropped, such as a stray .git or target.
MAX_LISTED_ENTRIES = 50_000
_MAX_DROPPED_MB = 448
_MAX_TAR_HEADER_BYTES = 16 << 10
_MAX_TAR_HEADERS_BYTES = 64 * MIB

SLIM_DOWN = "Send only the source code and its data, without build output or installed tools."
REPACK = "Pack the bot's folder again as a plain .zip or .tar.gz."


@attrs.frozen
class ListedFile:
    """Anything but a folder. A link's `read` gives its target, relative to the link's folder."""

    name: str
    kind: Literal["file", "link", "special"]
    size: int
    read: Callable[[], bytes]


def unicode_name(raw: bytes, legacy: str = "latin-1") -> str:
    try:
        name = raw.decode()
    except UnicodeDecodeError:
        name = raw.decode(legacy)
    return unicodedata.normalize("NFC", name)


def list_file(path: Path, name: str) -> ListedFile:
    status = path.stat()
    kind: Literal["file", "special"] = "file" if stat.S_ISREG(status.st_mode) else "special"
    return ListedFile(name, kind, status.st_size, partial(_read_file, path, status.st_size))


def list_folder(root: Path, name: str, skip: Callable[[str], bool]) -> Iterator[ListedFile]:
    """Names begin with `name`. Links are never followed, and whatever `skip` names is never opened."""
    pending, seen = [(root, name)], 0
    while pending:
        folder, prefix = pending.pop()
        with os.scandir(folder) as children:
            for child in children:
                seen += 1
                _check_count(seen)
                if skip(child.name):
                    continue
                path, below = Path(child.path), f"{prefix}/{unicode_name(os.fsencode(child.name))}"
                if child.is_symlink():
                    target = os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
                    yield ListedFile(below, "link", 0, partial(os.fsencode, target))
                elif child.is_dir():
                    pending.append((path, below))
                else:
                    yield list_file(path, below)


def list_archive(archive: ListedFile, most_mb: int) -> Iterator[ListedFile]:
    """Goes by content, since browsers and people rename archives."""
    if archive.size > most_mb * MIB:
        raise Rejected(f"the archive is larger than {most_mb} MiB. {SLIM_DOWN}")
    data = archive.read()
    if data[257:262] == b"ustar":
        return list_tar(io.BytesIO(data), most_mb + _MAX_DROPPED_MB)
    if data.startswith(b"\x1f\x8b"):
        return list_tar(gzip.GzipFile(fileobj=io.BytesIO(data)), most_mb + _MAX_DROPPED_MB)
    if data.startswith(b"PK"):
        return _list_zip(data)
    raise Rejected(f"the file is {'neither a zip nor a tar archive' if data else 'empty'}. {REPACK}")


def _read_file(path: Path, size: int) -> bytes:
    # Should the file have become a FIFO since it was listed, opening it must not hang.
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | getattr(os, "O_NONBLOCK", 0))

    with open(path, "rb", opener=opener) as file:
        return file.read(size)


def _check_count(entries: int) -> None:
    if entries > MAX_LISTED_ENTRIES:
        raise Rejected(f"it holds more than {MAX_LISTED_ENTRIES:,} files and folders. {SLIM_DOWN}")


def _list_zip(data: bytes) -> Iterator[ListedFile]:
    # Counted first, because zipfile parses the whole directory before it shows any of it.
    _check_count(data.count(b"PK\x01\x02"))
    archive = zipfile.ZipFile(io.BytesIO(data))
    for member in archive.infolist():
        # macOS writes UTF-8 names without setting the flag that says so.
        raw = member.orig_filename.encode("utf-8" if member.flag_bits & 0x800 else "cp437")
        name, mode = unicode_name(raw, "cp437"), stat.S_IFMT(member.external_attr >> 16)
        if name.endswith(("/", "\\")) or mode == stat.S_IFDIR:
            continue
        read = partial(_read_zipped, archive, member)
        if mode == stat.S_IFLNK and member.file_size <= _MAX_TAR_HEADER_BYTES:
            yield ListedFile(name, "link", 0, read)
        else:
            yield ListedFile(name, "file" if mode in (0, stat.S_IFREG) else "special", member.file_size, read)


def _read_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise Rejected("the archive is encrypted. Pack it again without a password.")
    # zipfile puts no bound on the output of the other methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Rejected(f"the zip uses a compression method other than deflate. {REPACK}")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


@attrs.define
class _BoundedTar:
    """Stands between tarfile and the data, since tarfile reads and skips as much as a header asks."""

    stream: io.BufferedIOBase
    most_mb: int
    listing: bool = True
    header_bytes: int = 0

    def read(self, size: int) -> bytes:
        if self.listing:
            self.header_bytes += size
            if not 0 <= size <= _MAX_TAR_HEADER_BYTES or self.header_bytes > _MAX_TAR_HEADERS_BYTES:
                raise tarfile.TarError("oversized headers")
        return self.stream.read(size)

    def seek(self, position: int) -> int:
        if position > self.most_mb * MIB:
            raise Rejected(f"it unpacks to more than {self.most_mb} MiB. {SLIM_DOWN}")
        if self.listing and position < self.tell():
            raise tarfile.TarError("a negative size")
        return self.stream.seek(position)

    def tell(self) -> int:
        return self.stream.tell()

    def seekable(self) -> bool:
        return True


def list_tar(stream: io.BufferedIOBase, most_mb: int, exact_names: bool = False) -> Iterator[ListedFile]:
    """Files can be read once the listing has ended. Bad bytes may raise anything."""
    bounded = _BoundedTar(stream, most_mb)
    tar = tarfile.TarFile(fileobj=bounded, encoding="utf-8")  # type: ignore[arg-type]
    for count, member in enumerate(tar, 1):
        _check_count(count)
        # Global headers are copied into every member.
        if len(tar.pax_headers or ()) > 16 or member.size < 0:
            raise tarfile.TarError("impossible headers")
        name = member.name if exact_names else unicode_name(member.name.encode(errors="surrogateescape"))
        target = member.linkname.encode(errors="surrogateescape")
        if member.islnk() and not target.startswith(b"/"):
            depth = len([part for part in name.split("/") if part not in ("", ".")]) - 1
            target = b"../" * depth + target
        if member.issym() or member.islnk():
            yield ListedFile(name, "link", 0, partial(bytes, target))
        elif not member.isdir():
            read = partial(_read_tarred, tar, member)
            yield ListedFile(name, "file" if member.isreg() else "special", member.size, read)
    # tarfile takes a damaged header for the end. Reading on also makes gzip verify its checksum.
    bounded.listing = False
    if stream.read(MIB).strip(b"\0"):
        raise tarfile.TarError("a damaged header")


def _read_tarred(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    file = tar.extractfile(member)
    return file.read() if file else b""
