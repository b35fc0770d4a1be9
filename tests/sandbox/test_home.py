"""A cache folder that several runs and machines share."""

import fcntl
import os
import stat
import subprocess
import sys

import pytest
import trio

from referee.runners.cluster.cores import claim_core
from referee.sandbox import home

DIE_WITH_A_LEASE = """
import os
from referee.sandbox import home
with home.lease():
    os._exit(0)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.fixture
def nfs(monkeypatch):
    """As between two of its clients: a lock on a folder is not seen, and an exclusive one needs write access."""
    flock = fcntl.flock

    def over_nfs(file, how):
        fd = file if isinstance(file, int) else file.fileno()
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            assert not how & fcntl.LOCK_EX or fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
            flock(fd, how)

    monkeypatch.setattr(fcntl, "flock", over_nfs)


def test_a_run_clears_away_dead_runs_and_spares_another_machines(nfs):
    with home.lease() as theirs:
        subprocess.run([sys.executable, "-c", DIE_WITH_A_LEASE], check=True)
        assert len(list(theirs.parent.iterdir())) == 2
        with home.lease() as ours:
            assert set(ours.parent.iterdir()) == {theirs, ours}
            assert home.is_live(theirs.name)
    assert list(theirs.parent.iterdir()) == []


async def test_each_machine_has_cores_of_its_own(nfs, monkeypatch, tmp_path, autojump_clock):
    async with claim_core([0], "one match", None):
        (tmp_path / "boot_id").write_text("another machine\n")
        monkeypatch.setattr(home, "_BOOT_ID", tmp_path / "boot_id")
        with trio.fail_after(1):
            async with claim_core([0], "another", None) as core:
                assert core == 0
