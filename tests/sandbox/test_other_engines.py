"""Engines and kernels that cannot be run here, as stand-ins that answer as they do."""

import json
import os
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import docker
import pytest

from referee.errors import RefereeError
from referee.sandbox import meter
from referee.sandbox.docker import probes
from referee.sandbox.docker.containers.creation import Confinement
from referee.sandbox.docker.containers.running import Container
from referee.sandbox.docker.sandbox import DockerSandbox
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import DockerSettings, Program, SandboxSpec
from referee.wire.limits import Limits

DOCKER = SandboxSpec("docker")
IMAGE = Program("sha256:image", ("true",), "")
ID = "c0ffee"


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """An engine on a socket of this test's, which knows only its `version` and its `info`."""
    folder = tmp_path_factory.mktemp("engine")
    info = {"NCPU": os.cpu_count(), "KernelVersion": os.uname().release, "OperatingSystem": "Linux"}
    engine = SimpleNamespace(version={"ApiVersion": "1.41"}, info=info, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            engine.asked.append(self.path)
            body = json.dumps(getattr(engine, self.path.rpartition("/")[2])).encode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    async def base(sandbox):
        return IMAGE

    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/socket")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.setattr(DockerSandbox, "_base", base)
    with socketserver.UnixStreamServer(f"{folder}/socket", Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield engine
        server.shutdown()


@pytest.mark.parametrize(
    ("newest", "oldest", "spoken"),
    [("1.41", "1.12", "1.41"), ("1.52", "1.44", "1.45"), ("1.100", "1.50", "1.50")],
)
async def test_the_api_version_is_the_newest_that_both_sides_know(stand_in, newest, oldest, spoken):
    stand_in.version = {"ApiVersion": newest, "MinAPIVersion": oldest}
    async with open_sandbox(DOCKER, print):
        assert stand_in.asked[-1] == f"/v{spoken}/info"


async def test_an_engine_that_is_confined_to_some_cores_is_asked_which_and_only_once(stand_in, monkeypatch):
    answers = ["Cpus_allowed_list:\t700-701,704\n"]

    async def output_of(*_):
        return answers.pop()

    monkeypatch.setattr(probes, "output_of", output_of)
    monkeypatch.setattr(os, "cpu_count", lambda: 1024)
    stand_in.info["NCPU"] = 3
    for _ in range(2):
        async with open_sandbox(DOCKER, print) as sandbox:
            assert await sandbox.cores() == [700, 701, 704]


@pytest.mark.parametrize(
    "trait", [{"OperatingSystem": "Docker Desktop"}, {"KernelVersion": "6.10.14-linuxkit"}]
)
async def test_fifos_are_not_even_tried_where_they_cannot_work(stand_in, trait):
    stand_in.info |= trait
    async with open_sandbox(DOCKER, print) as sandbox:
        assert not (await sandbox.base_program("true")).fifos
    assert len(stand_in.asked) == 2


async def test_with_selinux_the_fifos_get_a_label_of_their_containers_own(stand_in, tmp_path):
    stand_in.info["SecurityOptions"] = ["name=seccomp,profile=builtin", "name=selinux"]
    async with open_sandbox(DOCKER, print) as sandbox:
        config = sandbox.containers.config(IMAGE, Confinement(64, 8), tmp_path)["HostConfig"]
    assert config["Binds"] == [f"{tmp_path}:/run/io:ro,Z"] and "Mounts" not in config


async def test_podman_gets_no_tmpfs_owner_and_no_writable_folders_of_its_own(stand_in):
    stand_in.version["Components"] = [{"Name": "Podman Engine"}]
    async with open_sandbox(DOCKER, print) as sandbox:
        tmpfs = sandbox.containers.config(IMAGE, Confinement(64, 8))["HostConfig"]["Tmpfs"]
    assert "uid=" not in tmpfs["/tmp"] and "mode=1777" in tmpfs["/tmp"]
    assert all("mode=755" in tmpfs[folder] for folder in ("/var/tmp", "/run"))


@pytest.mark.parametrize(("runtime", "is_gvisor"), [(None, False), ("safe", True), ("shim", True)])
async def test_under_gvisor_processes_are_counted_inside_and_its_own_threads_get_room(
    stand_in, runtime, is_gvisor
):
    runtimes = {
        "runc": {"path": "runc"},
        "safe": {"path": "/usr/bin/runsc"},
        "shim": {"runtimeType": "io.containerd.runsc.v1"},
    }
    stand_in.info |= {"DefaultRuntime": "runc", "Runtimes": runtimes}
    async with open_sandbox(SandboxSpec("docker", DockerSettings(runtime=runtime)), print) as sandbox:
        config = sandbox.containers.config(IMAGE, Confinement(64, 8))["HostConfig"]
    assert ({"Name": "nproc", "Soft": 9, "Hard": 9} in config["Ulimits"]) == is_gvisor
    assert config["PidsLimit"] > 100 if is_gvisor else config["PidsLimit"] == 9


async def test_an_ssh_engine_names_the_extra_that_it_needs(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", "ssh://localhost")
    monkeypatch.setattr("referee.extras.find_spec", lambda _: None)
    with pytest.raises(RefereeError, match="needs referee's ssh extra"):
        async with open_sandbox(DOCKER, print):
            pass


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """Writes process 1's list of cgroups and the files of its container's, and returns that container."""
    monkeypatch.setattr(meter, "PROC", tmp_path / "proc")
    monkeypatch.setattr(meter, "CGROUPS", tmp_path / "cgroup")

    def write(files, controllers=""):
        path = f"system.slice/docker-{ID}.scope"
        (tmp_path / "proc/1").mkdir(parents=True)
        (tmp_path / "proc/1/cgroup").write_text(f"{4 if controllers else 0}:{controllers}:/{path}\n")
        (folder := tmp_path / "cgroup" / controllers.rpartition(",")[2] / path).mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        return Container(None, SimpleNamespace(saw=lambda *_: False), None, ID, 1)

    return write


@pytest.mark.parametrize(
    ("files", "controllers"),
    [
        ({"cpu.stat": "usage_usec 1500000\nuser_usec 7\n", "cgroup.threads": "5\n6\n7\n"}, ""),
        ({"cpuacct.usage": "1500000000\n", "tasks": "5\n6\n7\n"}, "cpu,cpuacct"),
    ],
)
def test_with_no_pressure_figures_a_bot_waits_while_a_thread_is_ready_to_run(
    kernel, files, controllers, monkeypatch
):
    def after(seconds, state):
        monkeypatch.setattr(meter, "time", SimpleNamespace(monotonic=lambda: seconds))
        for thread, stat in (("5", "5 (a) R (b) S 1 1"), ("7", f"7 (bot) {state} 1 1")):
            (folder := meter.PROC / thread / "task" / thread).mkdir(parents=True, exist_ok=True)
            (folder / "stat").write_text(stat)

    after(0, "S")
    found = kernel(files, controllers).meter
    after(2, "S")
    assert found.read() == (1.5, 0)
    after(5, "R")
    assert found.read() == (1.5, 3)
    found.close()


async def test_on_cgroup_v2_memory_is_the_peak_and_a_kill_is_seen_without_its_event(kernel):
    events = "low 0\nhigh 0\nmax 31\noom 1\noom_kill 1\noom_group_kill 0\n"
    container = kernel(
        {"memory.current": "819200\n", "memory.peak": f"{201 << 20}\n", "memory.events": events}
    )
    assert await container.memory_mb() == 201
    assert container.ran_out_of_memory()


async def test_where_no_cgroup_shows_the_peak_it_is_read_inside(docker_sandbox, monkeypatch):
    monkeypatch.setattr("referee.sandbox.docker.containers.running.find_cgroup", lambda *_: None)
    monkeypatch.setattr("docker.APIClient.stats", lambda *_, **__: {"memory_stats": {"usage": 819200}})
    hog = await docker_sandbox.base_program("dd if=/dev/zero bs=40M count=1 2>&- | { head -c1; sleep 100; }")
    async with docker_sandbox.launch(hog, Limits(), 0) as running:
        assert await running.pipes.receive(60)
        assert 40 < await running.memory_mb() < 80


async def test_a_bot_whose_cpuset_is_discarded_is_pinned_by_affinity_and_said_to_be_free(
    docker_sandbox, monkeypatch
):
    create = docker.APIClient.create_container_from_config

    def as_rootless(api, config, name):
        config["HostConfig"]["CpusetCpus"] = ""
        warning = "Your kernel does not support cpuset or the cgroup is not mounted. Cpuset discarded."
        return create(api, config, name) | {"Warnings": [warning]}

    counter = await docker_sandbox.base_program("nproc")
    monkeypatch.setattr(docker.APIClient, "create_container_from_config", as_rootless)
    async with docker_sandbox.launch(counter, Limits(), 0) as running:
        assert (await running.pipes.receive(60), running.pinned) == (b"1\n", False)
