"""This user's cache folder, and the leases by which a live run is told from a dead one."""

import fcntl
import os
import secrets
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TextIO

import trio

from referee.errors import RefereeError
from referee.files import holding, is_held, locked

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def cache_folder(name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "referee"
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        (root / name).mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise RefereeError(
            f"Cannot use the cache folder {root}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder."
        ) from None
    return root / name


def home_id() -> str:
    """Marks the containers whose leases are in this cache folder, since an engine can have other users."""
    file = cache_folder("locks") / "id"
    with _alone():
        if not file.exists() or not file.stat().st_size:
            file.write_text(secrets.token_hex(8))
        return file.read_text()


def machine_id() -> str:
    """Tells apart the machines that share this cache folder. Containers count as their host."""
    try:
        return _BOOT_ID.read_text().strip()
    except OSError:
        return os.uname().nodename


@contextmanager
def lease() -> Iterator[Path]:
    """A private scratch folder, held for as long as this process lives. Clears away dead runs' folders."""
    runs = cache_folder("runs")
    folder = runs / secrets.token_hex(6)
    with ExitStack() as held:
        with _alone():
            for other in runs.iterdir():
                if not is_live(other.name):
                    shutil.rmtree(other, ignore_errors=True)
            folder.mkdir(0o700)
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            held.enter_context(holding(folder))
        yield folder


def is_live(run: str) -> bool:
    return is_held(cache_folder("runs") / run)


@asynccontextmanager
async def exclusively(name: str) -> AsyncIterator[None]:
    """Keeps two tasks or processes from making the same slow thing at once."""
    path = cache_folder("locks") / name
    while True:
        with path.open("w") as file:
            if _holds(file, path):
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return
        await trio.sleep(0.1)


def _holds(file: TextIO, path: Path) -> bool:
    """Tries to lock the file. Its last holder removes it, so it counts only if it still has its name."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False


def _alone() -> AbstractContextManager[None]:
    return locked(cache_folder("locks") / "runs", os.O_RDWR | os.O_CREAT)
