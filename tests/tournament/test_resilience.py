"""Nothing lost and nothing left, however a run ends."""

import contextlib
import json
import os
import resource
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import docker
import pytest

from referee.errors import HostError, RefereeError
from referee.runners.interface import retrying
from referee.sandbox import home
from referee.settings import to_json
from referee.store.results import open_store
from tests.ladders import COMMAND, SHORT_GAME, children_of, command_of, exported, play, referee, write_ladder
from tests.play.zoo.keeper import write_bot

pytestmark = pytest.mark.slow


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """A cache folder of its own, whose id labels this test's containers alone."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return home.home_id()


@pytest.fixture
def containers(engine, own_home):
    def find(**filters):
        return engine.api.containers(all=True, filters={"label": f"referee.home={own_home}", **filters})

    yield find
    for left in find():
        engine.api.remove_container(left["Id"], force=True)


@contextlib.contextmanager
def started(file, *options, **popen):
    command = [*COMMAND, "ladder", file, "--format", "json", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen) as run:
        try:
            yield run
        finally:
            run.kill()


def wait_until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")


def workers_of(run):
    return [pid for pid in children_of(run.pid) if b"runners.match_process" in command_of(pid)]


def started_playing(run):
    return "To play" in run.stderr.readline()


def in_mid_game(containers):
    """Whether two bots' own processes are up. A container may also be waiting, empty, for its next match."""
    with contextlib.suppress(docker.errors.APIError), docker.from_env().api as api:
        tables = [api.top(one["Id"])["Processes"] or [] for one in containers(status="running")]
        return sum(any(row[-1].startswith("python3") for row in table) for table in tables) == 2


def kill_all(run):
    """Stops them first, so that none can clean up after another."""
    run.send_signal(signal.SIGSTOP)
    with contextlib.suppress(OSError):
        workers = workers_of(run)
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in workers:
                os.kill(pid, number)
    run.kill()
    run.wait()


@contextlib.contextmanager
def under_way(tmp_path, containers, extra=""):
    """A long Docker ladder in mid-game, with a bot that ignores SIGTERM and the end of its input."""
    bots = [write_bot(tmp_path / "stubborn", "will_not_leave"), write_bot(tmp_path / "slow", "sleeps 0.05")]
    with started(write_ladder(tmp_path, [], extra, house_bots=bots, deals=1000), "--jobs", 1) as run:
        wait_until(lambda: started_playing(run))
        wait_until(lambda: in_mid_game(containers))
        yield run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_removes_every_container_and_says_how_to_resume(tmp_path, containers, number):
    with under_way(tmp_path, containers) as run:
        run.send_signal(number)
        assert (run.wait(30), containers()) == (130, [])
        assert "run the same command again" in run.stderr.read()


def test_workers_clean_up_when_the_main_process_is_killed(tmp_path, containers):
    with under_way(tmp_path, containers) as run:
        run.kill()
        wait_until(lambda: not containers())


@pytest.mark.parametrize("transport", ["auto", "attach"])
def test_the_next_run_sweeps_up_after_all_were_killed(tmp_path, containers, transport):
    with under_way(tmp_path, containers, f'[docker]\ntransport = "{transport}"') as run:
        kill_all(run)
    wait_until(lambda: not containers(status="running"))  # their lifelines end
    assert len(containers()) == 2
    referee("ladder", tmp_path / "ladder.toml", "--dry-run")
    assert containers() == []


def test_a_frozen_plain_process_dies_with_the_referee(tmp_path):
    bots = [write_bot(tmp_path / "spinner", "ponders"), write_bot(tmp_path / "slow", "sleeps 0.09")]

    def state_of(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]

    def frozen():
        return [pid for worker in workers_of(run) for pid in children_of(worker) if state_of(pid) == "T"]

    with started(write_ladder(tmp_path, [], bots=bots, deals=100), "--sandbox", "process") as run:
        (spinner,) = wait_until(frozen)
        kill_all(run)
    wait_until(lambda: state_of(spinner) in (None, "Z"))


def test_a_dead_worker_is_never_scored(tmp_path, containers):
    bots = [write_bot(tmp_path / "stubborn", "honest"), write_bot(tmp_path / "slow", "sleeps 0.05")]
    with started(write_ladder(tmp_path, [], SHORT_GAME, house_bots=bots, deals=5), "--jobs", 1) as run:
        wait_until(lambda: started_playing(run))
        wait_until(lambda: in_mid_game(containers))
        for worker in workers_of(run):
            os.kill(worker, signal.SIGKILL)
        output, notices = run.communicate(timeout=120)
    assert "A match process died" in notices
    assert [(row["games"], row["faults"]) for row in json.loads(output)["standings"]] == [(10, {})] * 2
    assert containers() == []


async def test_an_error_that_persists_stops_the_run_with_advice(autojump_clock):
    async def fail():
        raise HostError("The engine is down.")

    notices = []
    with pytest.raises(RefereeError, match=r"after 4 tries: The engine is down.\nNo bot is blamed"):
        await retrying(fail, "match 1", notices.append)
    assert len(notices) == 3


# Counts the statements that write to a database, and stops the process just before the chosen one.
STOPPER = """import os, signal, sqlite3
connect, writes = sqlite3.connect, []
def trace(statement):
    if statement.split(None, 1)[0].upper() in ("INSERT", "UPDATE", "DELETE", "COMMIT"):
        writes.append(statement)
        with open(os.environ["WRITES"], "w") as file:
            file.write(str(len(writes)))
        if len(writes) == int(os.environ["STOP_AT"]):
            os.kill(os.getpid(), signal.SIGSTOP)
def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(trace)
    return connection
sqlite3.connect = traced
"""


def test_a_ladder_killed_at_twenty_moments_reaches_the_uninterrupted_result(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips", "hasty", "gentle"], SHORT_GAME, seed="s", deals=10)
    options, writes = ("--sandbox", "process", "--data"), tmp_path / "writes"
    (tmp_path / "sitecustomize.py").write_text(STOPPER)

    def stopping_at(write):
        return os.environ | {"PYTHONPATH": str(tmp_path), "WRITES": str(writes), "STOP_AT": str(write)}

    with started(file, *options, tmp_path / "whole", env=stopping_at(0)) as run:
        expected = json.loads(run.communicate()[0])
    games, resumed, count = exported(file, "--data", tmp_path / "whole"), [], int(writes.read_text())
    for moment in range(20):
        folder = tmp_path / str(moment)
        with started(file, *options, folder, env=stopping_at(1 + (count - 1) * moment // 19)) as run:
            assert (
                os.waitid(os.P_PID, run.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
            )
            kill_all(run) if moment % 2 else run.kill()
        standings = play(file, "--data", folder)
        assert standings | {"played": 0} == expected | {"played": 0}
        assert stored_games(folder) == games
        resumed.append(standings["played"])
    assert any(0 < played < len(games) for played in resumed)


def stored_games(folder):
    with open_store(folder) as store:
        return [json.loads(to_json(record)) for record in store.counting_records(store.season())]


def test_a_second_writer_is_refused_while_readers_work(tmp_path):
    bots = [write_bot(tmp_path / "slow", "sleeps 0.09")]
    play(write_ladder(tmp_path, ["random", "tips"], deals=30))
    file = write_ladder(tmp_path, ["random", "tips"], bots=bots, deals=30)
    with started(file, "--sandbox", "process") as run:
        wait_until(lambda: started_playing(run))
        assert "Another run is writing" in referee("ladder", file, "--sandbox", "process", status=1).stderr
        assert "Unfinished: 120 games still to be played." in referee("standings", file).stdout
        assert len(exported(file)) == 60


@pytest.fixture
def store(tmp_path):
    play(write_ladder(tmp_path, extra=SHORT_GAME))
    return tmp_path / "ladder.results" / "results.sqlite"


@pytest.mark.parametrize("harm", ["header", "pages", "newer"])
def test_a_damaged_or_newer_store_is_refused_and_left_alone(store, tmp_path, harm):
    if harm == "newer":
        with contextlib.closing(sqlite3.connect(store)) as database:
            database.execute("PRAGMA user_version = 99")
    else:
        kept = store.read_bytes()[: 0 if harm == "header" else 4096]
        store.write_bytes(kept + b"\xaa" * (store.stat().st_size - len(kept)))
    before = store.read_bytes()
    for command in (["ladder", "--sandbox", "process"], ["export"]):
        message = referee(*command, tmp_path / "ladder.toml", status=1).stderr
        assert ("Upgrade referee" if harm == "newer" else "It is damaged") in message
    assert store.read_bytes() == before


def test_a_full_disk_is_a_clear_error_and_the_run_resumes_once_there_is_room(store, tmp_path):
    file = write_ladder(tmp_path, extra=SHORT_GAME, meetings=6)

    def cap_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))

    message = referee("ladder", file, "--sandbox", "process", status=1, preexec_fn=cap_file_size).stderr
    assert "The disk is full or failing" in message
    standings = play(file)
    assert standings["games"] == 72 and 0 < standings["played"] <= 60
