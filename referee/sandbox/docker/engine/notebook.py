"""Remembers for a day what was found out about an engine, since each finding costs a container."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from referee.files import drafting
from referee.sandbox import home

_SECONDS = 86_400
# A change in any of these can change a finding.
_TRAITS = (
    *("ID", "Name", "ServerVersion", "KernelVersion", "NCPU", "Driver", "DefaultRuntime", "SecurityOptions"),
    *("CgroupDriver", "CgroupVersion", "MemoryLimit", "SwapLimit", "PidsLimit", "CPUSet"),
)


class Notebook:
    def __init__(self, info: dict[str, Any], runtime: str | None) -> None:
        self._folder = home.cache_folder("engine")
        self._engine = [str(self._folder), runtime, *(info.get(trait) for trait in _TRAITS)]

    def recall(self, *question: object) -> Any:
        """None if it is not known."""
        file = self._file(question)
        with suppress(OSError, ValueError):
            if 0 <= time.time() - file.stat().st_mtime < _SECONDS:
                return orjson.loads(file.read_bytes())
        return None

    def note(self, answer: object, *question: object) -> None:
        with suppress(OSError), drafting(self._file(question)) as draft:  # or else it is found out again
            draft.write_bytes(orjson.dumps(answer))

    def forget(self) -> None:
        for file in self._folder.iterdir():
            file.unlink(missing_ok=True)

    def _file(self, question: tuple[object, ...]) -> Path:
        return self._folder / hashlib.sha256(repr((self._engine, question)).encode()).hexdigest()[:32]
