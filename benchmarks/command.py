"""Times the whole `referee` command, as a user would run it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import trio
from attrs import frozen

from referee.bots.entrant import take_in
from referee.sandbox.opening import open_sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec
from referee.shipped import house_bots

RANDOM_BOT = (house_bots()["random"] / "main.py").read_text()


@frozen
class Timing:
    seconds: float
    output: str
    peak_mib: float  # of the largest process, workers included
    store_bytes: int = 0

    @property
    def games(self) -> int:
        standings = json.loads(self.output)
        if standings["excluded"]:
            raise RuntimeError(f"a bot was left out: {standings['excluded']}")
        return int(standings["played"])

    @property
    def rate(self) -> float:
        if any(row["faults"] for row in json.loads(self.output)["standings"]):
            raise RuntimeError(f"a forfeit would make this look faster than it is: {self.output}")
        return self.games / self.seconds


def timed(*arguments: object, cores: set[int] | None = None, python: str = sys.executable) -> Timing:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as notices:
        began = time.perf_counter()
        process = subprocess.Popen(
            [python, "-P", "-m", "referee", *map(str, arguments)],
            stdout=output,
            stderr=notices,
            preexec_fn=(lambda: os.sched_setaffinity(0, cores)) if cores else None,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        notices.seek(0)
        if process.returncode:
            raise RuntimeError(notices.read())
        return Timing(seconds, output.read(), usage.ru_maxrss / 1024)


def from_no_results(
    ladder: Path, *options: object, cores: set[int] | None = None, python: str = sys.executable
) -> Timing:
    with tempfile.TemporaryDirectory() as data:
        run = timed(
            "ladder", ladder, "--format", "json", "--data", data, *options, cores=cores, python=python
        )
        stored = sum(path.stat().st_size for path in Path(data).rglob("*") if path.is_file())
    return Timing(run.seconds, run.output, run.peak_mib, stored)


def write_ladder(folder: Path, scripts: Sequence[str], settings: str) -> Path:
    """Untrusted Python bots, no two with the same digest."""
    (folder / "bots").mkdir(parents=True)
    for number, script in enumerate(scripts):
        (folder / "bots" / f"bot{number}.py").write_text(f"{script}\n# {number}\n")
    (folder / "ladder.toml").write_text(f'game = "savanna"\nbots = ["bots/*"]\n{settings}\n')
    return folder / "ladder.toml"


def build(ladder: Path, kind: SandboxKind = "docker") -> list[Program]:
    """The bots of `write_ladder`, so that no timed run has to."""

    async def build_all(shelf: Path) -> list[Program]:
        async with open_sandbox(spec := SandboxSpec(kind), print) as sandbox:
            programs, bots = Programs(sandbox), (ladder.parent / "bots").iterdir()
            return [await programs.build(take_in(bot, shelf, spec.languages)) for bot in bots]

    with tempfile.TemporaryDirectory() as shelf:
        return trio.run(build_all, Path(shelf))
