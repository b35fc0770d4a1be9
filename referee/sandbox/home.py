"""This user's cache folder, and the leases by which a live run is told from a dead one."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager
from pathlib import Path

import trio
from filelock import FileLock, Timeout

from referee.errors import RefereeError, os_errors_as
from referee.files import is_held, scratch_folder

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def cache_folder(name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "referee"
    with os_errors_as(
        RefereeError, f"Cannot use the cache folder {root}", "Set XDG_CACHE_HOME to a writable folder."
    ):
        root.mkdir(0o700, parents=True, exist_ok=True)
        (root / name).mkdir(0o700, exist_ok=True)
    return root / name


def home_id() -> str:
    """Marks the containers whose leases are in this cache folder, since an engine can have other users."""
    file = cache_folder("locks") / "id"
    with FileLock(file.with_name("runs")):
        if not file.exists() or not file.stat().st_size:
            file.write_text(secrets.token_hex(8))
        return file.read_text()


def machine_id() -> str:
    """Tells apart the machines that share this cache folder. Containers count as their host."""
    try:
        return _BOOT_ID.read_text().strip()
    except OSError:
        return os.uname().nodename


def lease() -> AbstractContextManager[Path]:
    """A private scratch folder, held for as long as this process lives. Clears away dead runs' folders."""
    return scratch_folder(cache_folder("runs"))


def is_live(run: str) -> bool:
    return is_held(cache_folder("runs") / run)


@asynccontextmanager
async def exclusively(name: str) -> AsyncIterator[None]:
    """Keeps two tasks or processes from making the same slow thing at once."""
    path = cache_folder("locks") / name
    lock = FileLock(path, blocking=False)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            await trio.sleep(0.1)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)  # FileLock passes over a file that has lost its name
        lock.release()
