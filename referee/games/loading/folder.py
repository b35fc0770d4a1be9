"""A game that is a folder: its files as plain data, which is stored with a season and sent to workers.

A game only ever runs from an unpacked copy of that data, so what is stored is what was played. The copy lacks
the folder's *extras*, which are for people and bots. So they can be edited, and it is still the same game.
"""

import atexit
import base64
import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from attrs import field, frozen

from referee.errors import HostError, InputError
from referee.files import scratch_folder
from referee.settings import Invalid
from referee.text import printable

MAIN = "game.py"
EXTRAS = ("rules.md", "viewer.js", "viewer.css", "pictures", "kits", "house_bots")
MOST_FILES = 2000
MOST_MIB = 32
_LITTER = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}
_STORES = {"results.sqlite", "teams.sqlite"}
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")
_UNPACKED = "referee-game-"


def is_private(path: str) -> bool:
    """At any depth and in any case, since a slip here cannot be taken back."""
    return "private" in path.lower().split("/")[:-1]


def _inside(_: object, __: Any, path: str) -> None:
    if any(part in ("", ".", "..") or not part.isprintable() for part in path.split("/")):
        raise Invalid("path", "is not a plain path inside the game's folder.")


@frozen
class GameFile:
    path: str = field(validator=_inside)
    text: str = field(repr=False)  # readable where it can be, since an audit's reader must judge the code
    base64: bool = False

    def __attrs_post_init__(self) -> None:
        if self.base64:
            base64.b64decode(self.text, validate=True)

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.text) if self.base64 else self.text.encode()

    @property
    def private(self) -> bool:
        return is_private(self.path)

    @property
    def extra(self) -> bool:
        return self.path.partition("/")[0] in EXTRAS

    @property
    def mode(self) -> int:
        """From the content, because a download or a copy through Windows loses the permission to run."""
        return 0o755 if self.content.startswith(_PROGRAM_STARTS) else 0o644


GameFiles = tuple[GameFile, ...]


def list_folder(root: Path) -> Iterator[Path]:
    """The files that are part of the game. Hidden ones, such as .git, are not."""
    for path in sorted(root.iterdir()):
        if path.name.startswith(".") or path.name in _LITTER or path.name.endswith("~"):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from list_folder(path)
        else:
            yield path


def read_folder(root: Path) -> GameFiles:
    files: list[GameFile] = []
    size = 0
    try:
        if not (root / MAIN).exists():
            raise InputError(
                f"game: {root} has no {MAIN}. `referee new game DIR` writes a folder to start from."
            )
        for path in list_folder(root):
            _require_plain(path)
            size += path.stat().st_size
            if size > MOST_MIB << 20 or len(files) == MOST_FILES:
                raise InputError(
                    f"game: {root} passes {MOST_MIB} MiB or {MOST_FILES:,} files at {path}. Move out what the game"
                    " does not need, such as a compiler's output, or start that name with a dot."
                )
            files.append(_game_file(path.relative_to(root).as_posix(), path.read_bytes()))
    except OSError as error:
        raise InputError(f"game: cannot read {error.filename}: {error.strerror}.") from None
    return tuple(files)


def _require_plain(path: Path) -> None:
    if not str(path).isprintable():
        raise InputError(f"game: {printable(str(path))} has an unprintable name. Rename it.")
    # A link could lead into private/, or to anything else that must not be published.
    if path.is_symlink() or not path.is_file():
        raise InputError(f"game: {path} is a link or a special file. Put a copy in its place.")
    if path.name in _STORES:
        raise InputError(f"game: the game's folder is published, and {path} holds secrets. Move it out.")


def _game_file(path: str, content: bytes) -> GameFile:
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return GameFile(path, content.decode())
    return GameFile(path, base64.b64encode(content).decode(), base64=True)


@cache
def folder_digest(files: GameFiles) -> str:
    """PUBLIC or PUBLIC+PRIVATE, so that a contestant's copy can be matched by its first part."""
    public = _digest(file for file in files if not file.private)
    private = [file for file in files if file.private]
    return f"{public}+{_digest(private)}" if private else public


def _digest(files: Iterable[GameFile]) -> str:
    lines = sorted(f"{file.path}\0{hashlib.sha256(file.content).hexdigest()}\n" for file in files)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def as_written(file_name: str) -> str | None:
    """For a file in an unpacked copy, its path as the game's author knows it."""
    _, found, rest = file_name.partition(f"/{_UNPACKED}")
    return rest.partition("/game/")[2] if found else None


def described(error: BaseException) -> str:
    """An exception of the game's code. One that comes of reading an extra says why that is not there."""
    path = as_written(str(error.filename)) if isinstance(error, FileNotFoundError) else None
    if path and path.partition("/")[0] in EXTRAS:
        return f"it reads {path}, which is no part of what plays. Keep what the code needs outside {', '.join(EXTRAS)}"
    return f"{type(error).__name__}: {error}"


@cache
def unpacked(files: GameFiles) -> Path:
    """A copy that only this user can read, for as long as this process lives."""
    try:
        atexit.register((held := ExitStack()).close)
        holder = held.enter_context(scratch_folder(Path(tempfile.gettempdir()), _UNPACKED))
        for file in files:
            path = holder / "game" / file.path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.content)
            path.chmod(file.mode)
    except OSError as error:
        raise HostError(f"Cannot unpack the game: {error}. Set TMPDIR to a folder with room.") from None
    return holder / "game"
