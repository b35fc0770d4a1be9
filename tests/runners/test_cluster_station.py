"""A worker's own rules, with no Dask: who gets which core, and what is never run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
import trio

import referee
from referee.bots.entrant import take_in
from referee.bots.recipes.languages import LANGUAGES
from referee.errors import RefereeError
from referee.runners.cluster.cores import CLEAN_UP_SECONDS, claim_core
from referee.runners.cluster.jobs import Admission, Admitted, Build, Job, Missing, Unfit, version
from referee.runners.cluster.station import Station, shelf
from referee.runners.pool import MatchPool
from referee.sandbox.process.sandbox import ProcessSandbox
from referee.sandbox.spec import Program, SandboxSpec
from referee.shipped import house_bots
from referee.tasks import gather

DIE_ON_A_CORE = """
import os, trio
from referee.runners.cluster.cores import claim_core
async def main():
    async with claim_core([0], "match", None):
        os._exit(0)
trio.run(main)
"""


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


async def seatings(*work):
    """The core of each ten-second piece of work, and the round in which it began."""

    async def do(name):
        async with claim_core([0, 1], name, None) as core:
            began = trio.current_time() // 10
            await trio.sleep(10)
            return began, core

    return sorted(await gather(do, work, len(work)))


async def test_work_gets_a_core_of_its_own_or_waits_for_one(autojump_clock):
    first, second, third = await seatings("a", "b", "c")
    assert (first, second, third[0]) == ((0, 0), (0, 1), 1)


async def test_two_attempts_at_one_match_never_overlap(autojump_clock):
    assert [began for began, _ in await seatings("a", "a")] == [0, 1]


async def test_a_dead_workers_bots_are_waited_for_and_swept_up_first(autojump_clock):
    subprocess.run([sys.executable, "-c", DIE_ON_A_CORE], check=True)
    swept_at = []

    async def sweep():
        swept_at.append(trio.current_time())

    for _ in range(2):
        async with claim_core([1], "match", sweep):
            assert swept_at == [CLEAN_UP_SECONDS]


class Limitless(ProcessSandbox):
    async def require_limits(self):
        raise RefereeError("No limits.")


async def test_an_engine_that_ignores_limits_runs_only_house_bots(tmp_path):
    spec = SandboxSpec("process")
    sandbox = Limitless(spec, tmp_path)
    station = Station(sandbox, [0], MatchPool(sandbox))
    entrant = take_in(house_bots()["random"], tmp_path / "elsewhere", LANGUAGES)

    async def do(work, house):
        bot = attrs.evolve(entrant, archive=Path(), house=house)
        return await station.do(Job("run", spec, work, (bot,)), print)

    assert await do(Admission((), trusted=False), house=False) == Unfit("No limits.")
    assert await do(Admission((), trusted=True), house=True) == Admitted(1)
    assert await do(Build(), house=True) == Missing((entrant.digest,))
    take_in(house_bots()["random"], shelf(), LANGUAGES)
    assert isinstance(await do(Build(), house=True), Program)
    assert await do(Build(), house=False) == Unfit("No limits.")


@pytest.mark.parametrize("file", ["runners/match_process.py", "play/leg.py", "sandbox/docker/sandbox.py"])
def test_the_version_changes_with_any_code_that_decides_a_match(file, tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "web")
    copy = shutil.copytree(Path(referee.__file__).parent, tmp_path / "referee", ignore=ignored)

    def version_of_the_copy():
        script = "from referee.runners.cluster.jobs import version; print(version(), end='')"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    assert version_of_the_copy() == version()
    with (copy / file).open("a") as changed:
        changed.write("CHANGED = True\n")
    assert version_of_the_copy() != version()


async def test_a_worker_forgets_the_bots_that_no_run_has_used_for_a_week(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    spec = SandboxSpec("process")
    sandbox = ProcessSandbox(spec, tmp_path)
    station, bots, folders = Station(sandbox, [0], MatchPool(sandbox)), [], []
    for name in ("random", "tips"):
        entrant = take_in(house_bots()[name], shelf(), LANGUAGES)
        bots.append(attrs.evolve(entrant, archive=Path(), house=True))
        folders.append(Path((await station.do(Job("run", spec, Build(), (bots[-1],)), print)).location))
        os.utime(entrant.archive, (0, 0))
    await station.do(Job("run", spec, Build(), (bots[1],)), print)
    await station.do(Job("run", spec, Admission((), trusted=True), ()), print)
    assert [path.name for path in shelf().iterdir()] == [f"{bots[1].digest}.tar.gz"]
    assert [folder.exists() for folder in folders] == [False, True]
