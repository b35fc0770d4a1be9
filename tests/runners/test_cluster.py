"""Real `dask scheduler` and `dask worker` processes, on loopback or on a network of the test's own."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import attrs
import docker
import pytest

import referee as package
from referee.sandbox.docker.engine.calls import HOME_LABEL
from referee.shipped import house_bots
from referee.store.results import open_store
from tests.conftest import missing
from tests.games.test_plugins import AUCTION, install, ladder_of
from tests.ladders import COMMAND, SHORT_GAME, children_of, command_of, exported, play, referee, write_ladder
from tests.play.zoo.keeper import write_bot
from tests.runners.test_watchdog import troubled_game

pytestmark = pytest.mark.slow

NO_PAGES = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
IMPATIENT = {**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
# Says which process it is, and never moves.
SLEEPER = """import os, sys, time
input()
print('{"id":0}', flush=True)
input()
open(%r, "a").write(f"{os.getpid()}\\n")
time.sleep(600)
"""


# Keeps every task that reaches its worker.
RECORDER = """import pickle, distributed
class Recorder(distributed.WorkerPlugin):
    def setup(self, worker):
        self.worker = worker
    def transition(self, key, start, finish, **_):
        if finish == "executing":
            open("tasks", "ab").write(pickle.dumps(self.worker.state.tasks[key].run_spec))
async def dask_setup(worker):
    await worker.plugin_add(Recorder(), name="recorder")
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@attrs.frozen
class Host:
    address: str = "127.0.0.1"
    enter: tuple = ()  # the words before a command that runs there

    def ip(self, *commands):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Processes:
    def __init__(self, folder, host=None, started=None):
        self.folder = folder
        self.host = host or Host()
        self.started = [] if started is None else started

    def network(self, hosts):
        """Processes for each of so many new hosts, and the switch between them, whose ports are `port0` and so on."""

        def namespace(address):
            holder = self.start(["unshare", "--net", "sh", "-c", "echo ready; exec sleep infinity"])
            wait_for(lambda: holder.output() or holder.poll() is not None)
            if holder.poll() is not None or not shutil.which("ip"):
                missing("This needs iproute2, and the right to make network namespaces.")
            return holder.pid, Host(address, ("nsenter", f"--net=/proc/{holder.pid}/ns/net"))

        (_, switch), joined = namespace(""), []
        switch.ip("link add hub up type bridge")
        for number in range(hosts):
            pid, host = namespace(f"192.0.2.{number + 1}")
            switch.ip(f"link add port{number} up master hub type veth peer name eth0 netns {pid}")
            host.ip(f"address add {host.address}/24 dev eth0", "link set eth0 up", "link set lo up")
            joined.append(Processes(self.folder, host, self.started))
        return joined, switch

    def start(self, command, **environment):
        log = self.folder / f"{len(self.started)}.log"
        with log.open("w") as stderr, log.with_suffix(".out").open("w") as stdout:
            process = subprocess.Popen(
                [*self.host.enter, *map(str, command)],
                stdout=stdout,
                stderr=stderr,
                cwd=self.folder,
                env={**os.environ, **{key: str(value) for key, value in environment.items()}},
            )
        process.log, process.output = log.read_text, log.with_suffix(".out").read_text
        self.started.append(process)
        return process

    def dask(self, *arguments):
        return [sys.executable, "-m", "dask", *arguments, "--host", self.host.address, *NO_PAGES]

    def scheduler(self):
        process = self.start(self.dask("scheduler", "--port", 0))
        wait_for(lambda: "dashboard at:" in process.log())
        process.address = process.log().split("Scheduler at:")[1].split()[0]
        return process

    def worker(self, address, machine="machine", *options, **environment):
        """Workers on one `machine` share a cache folder, and share none with the coordinator."""
        command = self.dask("worker", address, "--nthreads", 1, "--no-nanny")
        return self.start([*command, *options], XDG_CACHE_HOME=self.folder / machine, **environment)

    def ladder(self, file, address, *options, **environment):
        return self.start(
            [*COMMAND, "ladder", file, "--cluster", address, "--format", "json", *options], **environment
        )

    def stop(self):
        for process in reversed(self.started):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("scheduler"))
    try:
        yield processes.scheduler().address
    finally:
        processes.stop()


@pytest.fixture
def processes(tmp_path):
    (tmp_path / "processes").mkdir()
    processes = Processes(tmp_path / "processes")
    yield processes
    processes.stop()


def registered(*workers):
    wait_for(lambda: all("Registered to" in worker.log() for worker in workers))


def finished(run, status=0):
    assert run.wait(300) == status, run.log()
    assert "Traceback" not in run.log()
    return run.log()


def games(file, *options):
    return sorted((game["id"], game["actions"], game["scores"]) for game in exported(file, *options))


def alive(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def containers_of(machine):
    return {"label": f"{HOME_LABEL}={(machine / 'referee/locks/id').read_text()}"}


def cores_in_use(engine, filters):
    """By bots that are playing, and not by a container that waits for a match."""
    cores = set()
    for container in engine.containers.list(filters=filters, ignore_removed=True):
        with contextlib.suppress(docker.errors.APIError):  # it has gone
            if any(row[-1].startswith("python3") for row in container.top()["Processes"] or ()):
                cores.add(container.attrs["HostConfig"]["CpusetCpus"])
    return cores


def test_a_worker_cut_off_in_mid_match_changes_no_game_and_leaves_no_container(tmp_path, engine, processes):
    untrusted = [write_bot(tmp_path / "slow", "sleeps 0.2"), write_bot(tmp_path / "slower", "sleeps 0.21")]
    limits = "[limits]\nmove_ms = 5000\n"
    file = write_ladder(tmp_path, ("random",), SHORT_GAME + limits, bots=untrusted, seed="cluster")
    (one, two, head, desk), switch = processes.network(4)
    address = head.scheduler().address
    lost, other = one.worker(address, "one"), two.worker(address, "two")
    registered(lost, other)
    run = desk.ladder(file, address, DOCKER_HOST=f"unix://{tmp_path}/no-engine")
    wait_for(lambda: "To play" in run.log() or run.poll() is not None)
    machines = [containers_of(processes.folder / name) for name in ("one", "two")]
    wait_for(lambda: cores_in_use(engine, machines[0]))
    switch.ip("link set port0 nomaster")  # its own link stays up, so nobody is told
    assert re.search(r"worker tcp://192.0.2.1:\d+ has left", finished(run))
    local = ("--data", tmp_path / "local")
    assert json.loads(run.output()) == play(file, *local) | {"sandbox": "docker"}
    assert games(file) == games(file, *local) and len(games(file)) == 12
    lost.wait(120)
    wait_for(lambda: not any(engine.containers.list(all=True, filters=each) for each in machines))


def test_a_worker_killed_mid_run_changes_no_game_and_leaves_no_container(
    tmp_path, engine, processes, address
):
    untrusted = [write_bot(tmp_path / "slow", "sleeps 0.2"), write_bot(tmp_path / "slower", "sleeps 0.21")]
    limits = "[limits]\nmove_ms = 5000\n"
    file = write_ladder(tmp_path, ("random",), SHORT_GAME + limits, bots=untrusted, seed="cluster")
    workers = [processes.worker(address) for _ in range(2)]
    registered(*workers)
    run = processes.ladder(file, address, DOCKER_HOST=f"unix://{tmp_path}/no-engine")
    wait_for(lambda: "To play" in run.log() or run.poll() is not None)
    ours = containers_of(processes.folder / "machine")
    wait_for(lambda: len(cores_in_use(engine, ours)) == min(2, len(os.sched_getaffinity(0))))
    workers[0].kill()
    assert "has left" in finished(run)
    assert engine.containers.list(all=True, filters=ours) == []
    local = ("--data", tmp_path / "local")
    assert json.loads(run.output()) == play(file, *local) | {"sandbox": "docker"}
    assert games(file) == games(file, *local)
    assert len(games(file)) == 12


def test_a_late_worker_joins_and_each_gets_a_bot_once_and_only_its_own_keys(tmp_path, processes, address):
    gate = tmp_path / "gate"
    # A view is asked for only in a match, so this holds the first worker until the second is at work.
    wait = (
        f"    def view(self, seat):\n        import os, pathlib, time; gate = pathlib.Path({str(gate)!r})\n"
        "        (gate / str(os.getppid())).touch()\n"
        "        while len([*gate.iterdir()]) < 2: time.sleep(0.02)\n"
    )
    gate.mkdir()
    (tmp_path / "recorder.py").write_text(RECORDER)
    (tmp_path / "auction.py").write_text(AUCTION.replace("    def view(self, seat):\n", wait))
    file = ladder_of(tmp_path, "auction.py", meetings=5)
    first = processes.worker(address, "one", "--preload", tmp_path / "recorder.py")
    run = processes.ladder(file, address, "--sandbox", "process")
    wait_for(lambda: any(gate.iterdir()) or run.poll() is not None)
    second = processes.worker(address, "two")
    finished(run)
    assert json.loads(run.output())["games"] == len(games(file)) == 20
    assert {int(mark.name) for mark in gate.iterdir()} == {first.pid, second.pid}
    assert [worker.log().count("'receive_bot'") for worker in (first, second)] == [2, 2]
    with open_store(tmp_path / "ladder.results") as store:
        season, received = store.season(None), (processes.folder / "tasks").read_bytes()
    assert season.secret not in received
    assert {match.key in received for match in season.matches()} == {True, False}


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_stopping_the_coordinator_stops_its_matches(how, status, tmp_path, processes, address):
    pids = tmp_path / "pids"
    pids.touch()
    (tmp_path / "sleeper.py").write_text(SLEEPER % str(pids))
    bots = ["sleeper.py", str(house_bots()["random"])]
    file = write_ladder(tmp_path, house_bots=bots, extra="[limits]\nmove_ms = 600000\n")
    processes.worker(address)
    run = processes.ladder(file, address, "--sandbox", "process")
    pid = int(wait_for(pids.read_text))
    run.send_signal(how)
    finished(run, status)
    if how == signal.SIGKILL:
        wait_for(lambda: not alive(pid))
    assert not alive(pid)


def test_losing_the_scheduler_is_explained(tmp_path, processes):
    scheduler = processes.scheduler()
    patience = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
    run = processes.ladder(write_ladder(tmp_path), scheduler.address, **patience)
    wait_for(lambda: "Waiting" in run.log() or run.poll() is not None)
    scheduler.kill()
    assert "Lost the Dask scheduler" in finished(run, 1)


def test_workers_with_another_version_or_no_sandbox_are_refused(tmp_path, processes, address):
    other = shutil.copytree(Path(package.__file__).parent, tmp_path / "other/referee")
    with (other / "play/umpire.py").open("a") as file:
        file.write("MOST_ACTIONS = 1\n")
    (tmp_path / "old/referee").mkdir(parents=True)
    (tmp_path / "old/referee/__init__.py").touch()
    registered(
        processes.worker(address, PYTHONPATH=tmp_path / "other"),
        processes.worker(address, PYTHONPATH=tmp_path / "old"),
        processes.worker(address, DOCKER_HOST=f"unix://{tmp_path}/no-engine"),
    )
    file = write_ladder(tmp_path, ("random",), bots=[str(house_bots()["tips"])])
    notices = referee("ladder", file, "--cluster", address, env=IMPATIENT, status=1).stderr
    for reason in ("It has version", "It cannot run the referee", "It has no sandbox", "Every worker"):
        assert reason in notices
    assert not (processes.folder / "machine/referee/sources").exists()


def test_a_worker_with_another_version_of_the_game_is_refused(tmp_path, processes, address):
    ours, theirs = install(tmp_path / "ours"), install(tmp_path / "theirs")
    (tmp_path / "theirs/our_games/__init__.py").write_text("BONUS = 1\n")
    processes.worker(address, PYTHONPATH=theirs["PYTHONPATH"])
    file = ladder_of(tmp_path, "auction")
    run = processes.ladder(file, address, "--sandbox", "process", PYTHONPATH=ours["PYTHONPATH"])
    wait_for(lambda: "of auction, not" in run.log() or run.poll() is not None)
    processes.worker(address, PYTHONPATH=ours["PYTHONPATH"])
    assert "of auction, not" in finished(run)
    assert json.loads(run.output())["games"] == 4


def test_no_scheduler_no_workers_and_a_wrong_address_are_explained(tmp_path, address):
    file = write_ladder(tmp_path)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for where, status, message in [
            (f"tcp://127.0.0.1:{unheard.getsockname()[1]}", 1, "Cannot reach a Dask scheduler"),
            (address, 1, f"Start some with `dask worker {address}`"),
            ("pigeon://127.0.0.1:0", 2, "Give an address such as"),
        ]:
            assert message in referee("ladder", file, "--cluster", where, env=IMPATIENT, status=status).stderr


@pytest.mark.parametrize("when", ["playing", "loading"])
def test_a_game_that_hangs_on_a_worker_is_the_games_error(when, tmp_path, processes, address):
    (tmp_path / "impatient.py").write_text("import referee.runners.watchdog as w; w.GAME_SECONDS = 2\n")
    loading = f"import os\nwhile 'ON_A_WORKER' in os.environ: pass\n{AUCTION}"
    playing = troubled_game("while True: pass", tmp_path / "marks")
    (tmp_path / "auction.py").write_text(playing if when == "playing" else loading)
    worker = processes.worker(address, "machine", "--preload", tmp_path / "impatient.py", ON_A_WORKER=1)
    run = processes.ladder(ladder_of(tmp_path, "auction.py", meetings=5), address, "--sandbox", "process")
    assert "took over 2 s" in finished(run, 1) + run.output()
    assert when == "loading" or json.loads(run.output())["games"] == 16
    assert worker.poll() is None and not [
        pid for pid in children_of(worker.pid) if b"match_process" in command_of(pid)
    ]
