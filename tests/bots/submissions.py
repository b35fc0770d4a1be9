"""Writes submissions for tests. Files are given as {path: text or bytes}."""

import io
import tarfile
import zipfile

from referee.bots.files.source import Source


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def source_of(files):
    return Source({name: as_bytes(content) for name, content in files.items()})


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(as_bytes(content))
    return path


def zipped(path, files, compression=zipfile.ZIP_DEFLATED):
    """A key may be a ZipInfo."""
    path = path.with_name(path.name + ".zip")
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def tarred(path, files, **options):
    """A content may be a dict of TarInfo fields."""
    path = path.with_name(path.name + ".tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=1, **options) as archive:
        for name, content in files.items():
            fields, data = (content, b"") if isinstance(content, dict) else ({}, as_bytes(content))
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            for field, value in fields.items():
                setattr(member, field, value)
            archive.addfile(member, io.BytesIO(data))
    return path


def looping_tar():
    """A hard link, and then a size that leads back to the header before."""
    members = [tarfile.TarInfo(name) for name in ("file", "link", "back")]
    members[1].type, members[1].linkname, members[2].size = tarfile.LNKTYPE, "missing", -1024
    return b"".join(member.tobuf(tarfile.GNU_FORMAT) for member in members)
