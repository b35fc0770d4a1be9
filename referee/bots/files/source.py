"""The files of one version of a bot."""

import hashlib
import io
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import attrs

MODE = 0o755
MTIME = 946_684_800  # 2000-01-01. Zip and jar tools refuse dates before 1980.


def _in_order(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    return dict(sorted(files.items()))


@attrs.frozen
class Source:
    """Exactly the tree that is built and run: contents by relative POSIX path."""

    files: Mapping[str, bytes] = attrs.field(converter=_in_order, eq=False, repr=False)
    digest: str = attrs.field(init=False)

    @digest.default
    def _digest(self) -> str:
        # Results are stored under this digest, so its recipe must never change.
        tree = hashlib.sha256(b"referee source 1\n")
        for path, content in self.files.items():
            for part in (path.encode(), content):
                tree.update(len(part).to_bytes(8))
                tree.update(part)
        return tree.hexdigest()

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))

    def pack(self) -> bytes:
        """An uncompressed tar that depends on nothing but the paths and contents."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", encoding="utf-8") as tar:
            for path in [*self._folders(), *self.files]:
                content = self.files.get(path)
                member = tarfile.TarInfo(path)
                member.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
                member.mode, member.mtime, member.size = MODE, MTIME, len(content or b"")
                tar.addfile(member, io.BytesIO(content or b""))
        return packed.getvalue()

    def write_to(self, folder: Path) -> None:
        for path in ["", *self._folders()]:
            (folder / path).mkdir(parents=True, exist_ok=True)
            (folder / path).chmod(MODE)
        for path, content in self.files.items():
            (folder / path).write_bytes(content)
            (folder / path).chmod(MODE)

    def _folders(self) -> list[str]:
        return sorted(folders_of(self.files))


def folders_of(paths: Iterable[str]) -> Iterator[str]:
    """Each folder that these files are in or below, once."""
    seen = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in seen:
            seen.add(path)
            yield path


def unpack(data: bytes) -> Source:
    """The inverse of `Source.pack`. Archives from anyone else go through `read_submission`."""
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as tar:
        return Source({member.name: file.read() for member in tar if (file := tar.extractfile(member))})
