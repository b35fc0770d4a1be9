"""The kernel's figures for the CPU time that a bot has used, and the time it has waited for a core."""

import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Self

PROC = Path("/proc")
CGROUPS = Path("/sys/fs/cgroup")


class Meter(ABC):
    def __init__(self, *files: Path) -> None:
        self._fds: list[int] = []
        try:
            for file in files:
                self._fds.append(os.open(file, os.O_RDONLY))
            self._last = self._sample()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, *files: Path) -> Self | None:
        try:
            return cls(*files)
        except (OSError, ValueError, IndexError):  # not Linux, not permitted, or figures switched off
            return None

    def read(self) -> tuple[float, float]:
        """Seconds used and seconds waited so far. They stand still once the bot has gone."""
        try:
            self._last = self._sample()
        except OSError:
            return self._last
        return self._last

    def close(self) -> None:
        while self._fds:
            os.close(self._fds.pop())

    @abstractmethod
    def _sample(self) -> tuple[float, float]: ...


class CgroupMeter(Meter):
    """Reads a cgroup's cpu.stat and cpu.pressure, which cover all threads and children."""

    def _sample(self) -> tuple[float, float]:
        stat, pressure = self._fds
        used = os.pread(stat, 64, 0).split(None, 2)[1]
        # The `full` line: `some` would let a bot hide behind its own children.
        waited = os.pread(pressure, 256, 0).split(b"full ")[1].rpartition(b"=")[2]
        return int(used) / 1e6, int(waited) / 1e6


class SamplingMeter(Meter):
    """For a kernel that keeps no pressure figures. Reads a cgroup's cpu.stat or cpuacct.usage, and its threads.

    If a thread is ready to run at a reading, the bot has waited for all the time since the last one that it did
    not use. A thread's `schedstat` would not do: it shows a wait only once that has ended.
    """

    def __init__(self, usage: Path, threads: Path) -> None:
        self._threads = threads  # opened for each reading, or version 1 would repeat its first list
        self._last, self._read_at = (0.0, 0.0), time.monotonic()
        super().__init__(usage)

    def _sample(self) -> tuple[float, float]:
        words = os.pread(self._fds[0], 64, 0).split(None, 2)
        used = int(words[1]) / 1e6 if words[0] == b"usage_usec" else int(words[0]) / 1e9
        (used_before, waited), before, self._read_at = self._last, self._read_at, time.monotonic()
        if any(map(_is_ready_to_run, self._threads.read_text().split())):
            waited += max(self._read_at - before - (used - used_before), 0.0)
        return used, waited


def _is_ready_to_run(thread: str) -> bool:
    with suppress(OSError):  # it has ended
        # The state follows the name, which the bot chooses.
        return (PROC / thread / "task" / thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    return False


class ThreadMeter(Meter):
    """Reads /proc/PID/schedstat, which is good enough for trusted bots."""

    def _sample(self) -> tuple[float, float]:
        used, waited, _ = os.pread(self._fds[0], 96, 0).split()
        return int(used) / 1e9, int(waited) / 1e9


def container_meter(pid: int, container_id: str) -> Meter | None:
    """The best that this kernel offers."""
    meter: Meter | None = None
    if cgroup := find_cgroup(pid, container_id):
        stat = cgroup / "cpu.stat"
        meter = CgroupMeter.open(stat, cgroup / "cpu.pressure")
        meter = meter or SamplingMeter.open(stat, cgroup / "cgroup.threads")
    if not meter and (cgroup := find_cgroup(pid, container_id, "cpuacct")):
        meter = SamplingMeter.open(cgroup / "cpuacct.usage", cgroup / "tasks")
    return meter


def find_cgroup(pid: int, container_id: str, controller: str = "") -> Path | None:
    """The container's version 2 cgroup, or that of a version 1 controller, if its engine runs on this kernel."""
    try:
        lines = (PROC / str(pid) / "cgroup").read_text().splitlines()
    except OSError:
        return None
    for line in lines:
        _, controllers, path = line.split(":", 2)
        # With a remote engine, the same pid here is some other process.
        if controller in controllers.split(",") and container_id in path:
            for root in [controller] if controller else ["unified", ""]:
                if (folder := CGROUPS / root / path.lstrip("/")).is_dir():
                    return folder
    return None
