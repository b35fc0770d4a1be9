"""Writes a site or a show into a folder, where it replaces and removes only what an earlier run wrote."""

import contextlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Protocol

import orjson
from attrs import frozen

from referee.errors import InputError
from referee.files import drafting
from referee.ladder.file import Ladder
from referee.settings import structure, to_json

FORMAT = 1


class Pages(Protocol):
    def paths(self) -> Iterable[str]: ...

    def render(self, path: str) -> bytes | None: ...


@frozen
class SiteManifest:
    format: int
    files: list[str]


@frozen
class Written:
    files: int
    size: int  # in bytes


def require_apart(ladder: Ladder, out: Path) -> None:
    for private in (ladder.path, ladder.folder):
        if private.resolve().is_relative_to(out.resolve()):
            raise InputError(
                f"--out: {out} holds {private}, which must never be published. Choose another folder."
            )


def write_site(site: Pages, out: Path, command: str = "site") -> Written:
    """Each command has a manifest of its own, so that a hidden season's show never replaces the public site."""
    try:
        return _write(site, out, out / f".referee-{command}.json")
    except OSError as error:
        raise InputError(
            f"--out: cannot write {error.filename or out}: {error.strerror}. Put that right, or choose another folder."
        ) from None


def _write(site: Pages, out: Path, manifest: Path) -> Written:
    paths, ours = list(site.paths()), _read_manifest(manifest)
    _require_free(out, paths, ours)
    out.mkdir(parents=True, exist_ok=True)
    # Claimed first, so that the run after an interrupted one still knows every file.
    _save_manifest(manifest, ours.union(paths))
    size = 0
    for path in paths:
        content = site.render(path)
        assert content is not None
        _replace(out, path, content)
        size += len(content)
    for path in ours.difference(paths):
        _remove(out, path)
    _save_manifest(manifest, paths)
    return Written(len(paths), size)


def _require_free(out: Path, paths: Iterable[str], ours: Collection[str]) -> None:
    for path in paths:
        if not _is_inside(out, path) or (path not in ours and (out / path).exists()):
            raise InputError(
                f"--out: {out / path} is in the way, and this command did not write it."
                " Move it, or choose another folder."
            )


def _is_inside(out: Path, path: str) -> bool:
    """False for a way out of the folder, and for any way through a link."""
    place = Path(path)
    if "\0" in path or place.is_absolute() or ".." in place.parts:
        return False
    return not any((out / step).is_symlink() for step in (place, *place.parents[:-1]))


def _replace(out: Path, path: str, content: bytes) -> None:
    """A host that serves the folder meanwhile never sends half a page."""
    (out / path).parent.mkdir(parents=True, exist_ok=True)
    with drafting(out / path) as draft:
        draft.write_bytes(content)


def _remove(out: Path, path: str) -> None:
    if _is_inside(out, path) and (out / path).is_file():
        (out / path).unlink()
        with contextlib.suppress(OSError):  # at the first folder that holds anything else
            for folder in Path(path).parents[:-1]:
                (out / folder).rmdir()


def _read_manifest(file: Path) -> set[str]:
    try:
        manifest = structure(orjson.loads(file.read_bytes()), SiteManifest)
    except FileNotFoundError:
        return set()
    except (orjson.JSONDecodeError, InputError):
        manifest = None
    if manifest is None or manifest.format != FORMAT:
        raise InputError(
            f"--out: {file} is damaged, or from a newer referee."
            " Remove the old site, or choose another folder."
        )
    return set(manifest.files)


def _save_manifest(file: Path, paths: Iterable[str]) -> None:
    _replace(file.parent, file.name, to_json(SiteManifest(FORMAT, sorted(paths))))
