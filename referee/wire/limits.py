"""The limits that every bot at a table plays under."""

from typing import ClassVar

from attrs import field, frozen

from referee.settings import between

REPLY_KB = 64
_DAY_MS = 86_400_000


@frozen
class Limits:
    # These are in every match's key. A later limit enters it only when it is changed from its default.
    ALWAYS_WRITTEN: ClassVar = ("move_ms", "bank_ms", "start_ms", "memory_mb", "processes")

    move_ms: int = field(default=100, validator=between(1, _DAY_MS))
    bank_ms: int = field(default=1000, validator=between(0, _DAY_MS))
    start_ms: int = field(default=10_000, validator=between(1, _DAY_MS))
    memory_mb: int = field(default=256, validator=between(16, 1 << 20))
    processes: int = field(default=64, validator=between(1, 1 << 15))
    reply_kb: int = field(default=REPLY_KB, validator=between(REPLY_KB, 4096))
