"""The Docker sandbox's own promises."""

import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import time

import attrs
import pytest
import trio

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import recipe_for
from referee.errors import HostError, RefereeError
from referee.sandbox.docker import probes
from referee.sandbox.docker.containers import keeper
from referee.sandbox.docker.containers.creation import Containers
from referee.sandbox.docker.engine.calls import Refused
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import DockerSettings, SandboxSpec
from referee.wire.limits import Limits
from tests.conftest import SPECS, missing
from tests.ladders import referee
from tests.play.zoo.keeper import LIMITS, containers_of, leg_of, program
from tests.sandbox.relay import EngineRelay


async def build(sandbox, files):
    source = Source({name: text.encode() for name, text in files.items()})
    return await sandbox.build(source, recipe_for(source, sandbox.spec.languages))


async def first_output(sandbox, built):
    async with sandbox.launch(built, Limits(), 0) as running:
        return (await running.pipes.receive(30)).decode()


def unconfine(monkeypatch, top=(), **host_config):
    """Makes the engine behave like one that ignores these settings."""
    confined = Containers.config

    def config(*arguments):
        made = confined(*arguments)
        return made | dict(top) | {"HostConfig": made["HostConfig"] | host_config}

    monkeypatch.setattr(Containers, "config", config)


@pytest.mark.parametrize("sandbox_spec", ["fifo", "attach"], indirect=True)
@pytest.mark.slow
async def test_a_container_is_locked_down(sandbox, engine):
    built = await program(sandbox, "honest")
    assert built.fifos == (sandbox.spec.docker.transport == "auto")
    async with sandbox.launch(built, LIMITS, 0) as running:
        found = engine.api.inspect_container(running.id)
    host, config = found["HostConfig"], found["Config"]
    assert host["Memory"] == host["MemorySwap"] == LIMITS.memory_mb << 20
    assert (host["NetworkMode"], host["LogConfig"]["Type"], host["CpusetCpus"]) == ("none", "none", "0")
    assert (host["ReadonlyRootfs"], config["User"]) == (True, "65534:65534")
    variables = {variable.split("=")[0] for variable in config["Env"]}
    if sandbox.engine.is_podman:  # it lists the capabilities, and shows two variables of its own
        assert "SETUID" in host["CapDrop"]
        variables -= {"HOSTNAME", "container"}
    else:
        assert host["CapDrop"] == ["ALL"]
    assert variables <= {"PATH", "HOME", "TMPDIR", "LANG"}
    assert not any(mount["RW"] for mount in found["Mounts"])
    assert "referee.run" in config["Labels"] and config["StopSignal"] in ("SIGKILL", "9")


@pytest.mark.slow
def test_doctor_reports_each_limit_the_transport_and_the_clock(engine):
    output = referee("doctor").stdout
    assert [line.split()[1] for line in output.splitlines() if line.startswith("ok")] == [
        p.name for p in probes.ALL
    ]
    assert "Transport: FIFOs" in output and "Clock: " in output


@pytest.mark.slow
def test_doctor_writes_json_for_a_bug_report_even_with_no_engine(engine, tmp_path):
    report = json.loads(referee("doctor", "--format", "json").stdout)
    assert report["ok"] and report["transport"] == "FIFOs" and report["info"]["KernelVersion"]
    assert [limit["name"] for limit in report["limits"]] == [probe.name for probe in probes.ALL]
    nowhere = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    report = json.loads(referee("doctor", "--format", "json", env=nowhere, status=1).stdout)
    assert not report["ok"] and "Install and start Docker" in report["error"] and report["python"]


IGNORED = {
    "memory": {"Memory": 0, "MemorySwap": 0},
    "cpu": {"CpusetCpus": ""},
    "network": {
        "NetworkMode": "bridge",
        "top": {"NetworkDisabled": False},
    },  # the probe only reads its routes
    "root": {"ReadonlyRootfs": False},
    "tmp": {"Tmpfs": {"/tmp": "size=32m"}},
    "user": {"top": {"User": "0:0"}},
    "privileges": {"CapDrop": []},
    "processes": {"PidsLimit": 0},
}


@pytest.mark.parametrize("probe", probes.ALL, ids=lambda probe: probe.name)
@pytest.mark.slow
async def test_a_probe_fails_where_its_limit_is_ignored(engine, monkeypatch, probe):
    if probe is probes.CPU and os.cpu_count() == 1:
        missing("this machine has one core")
    unconfine(monkeypatch, **IGNORED[probe.name])
    notices = []
    async with open_sandbox(SPECS["fifo"], notices.append) as sandbox:
        if probe is probes.CPU:
            await sandbox.require_limits()
            assert "cannot keep a bot on one core" in notices[0] and "Delegate=" in notices[0]
        else:
            with pytest.raises(RefereeError, match=f"ignores the limit on {probe.name}"):
                await sandbox.require_limits()


@pytest.mark.parametrize(
    ("complaint", "error", "words"),
    [
        ("exec /sbin/docker-init: operation not permitted", RefereeError, "snap"),
        ("exec format error", HostError, "exit status 1. exec format error"),
    ],
)
async def test_a_probe_that_cannot_start_is_no_ignored_limit(
    docker_sandbox, monkeypatch, complaint, error, words
):
    unconfine(monkeypatch, {"Entrypoint": ["sh", "-c", f"echo {complaint} >&2; exit 1"]})
    with pytest.raises(RefereeError, match=words) as raised:
        await docker_sandbox.require_limits()
    assert type(raised.value) is error and "ignores" not in str(raised.value)


@pytest.fixture
def starts(engine, tmp_path, monkeypatch):
    """For each container that is started with nothing remembered, whether it has FIFOs."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    start, seen = Containers.start, []

    async def noting(containers, program, confinement, fifos=None, **options):
        seen.append(bool(fifos))
        return await start(containers, program, confinement, fifos, **options)

    monkeypatch.setattr(Containers, "start", noting)
    return seen


@pytest.mark.slow
async def test_a_second_run_repeats_no_probe(starts):
    for _ in range(2):
        async with open_sandbox(SPECS["fifo"], print) as sandbox:
            await sandbox.require_limits()
            assert (await sandbox.base_program("true")).fifos
    assert starts == [False, False, True]


@pytest.mark.slow
async def test_attach_takes_over_aloud_where_the_engine_cannot_see_our_fifos(starts, tmp_path, monkeypatch):
    mount = {"Type": "bind", "Source": f"{tmp_path}/on-another-host", "Target": "/run/io"}
    confined, notices = Containers.config, []

    def config(containers, program, confinement, fifos=None):
        made = confined(containers, program, confinement, fifos)
        return made | {"HostConfig": made["HostConfig"] | {"Mounts": [mount] if fifos else []}}

    monkeypatch.setattr(Containers, "config", config)
    async with open_sandbox(SPECS["fifo"], notices.append) as sandbox:
        assert not (await program(sandbox, "honest")).fifos
        assert (await leg_of(sandbox, "honest", "honest")).explanations == []
    assert ["attach stream" in notice and "on-another-host" in notice for notice in notices] == [True]


@pytest.mark.parametrize("failures", [[Refused], [HostError], [Refused, Refused]])
@pytest.mark.slow
async def test_a_hiccup_does_not_put_a_language_on_the_slow_transport(starts, monkeypatch, failures):
    start, left = Containers.start, list(failures)

    async def failing(*arguments, **options):
        if left:
            raise left.pop()("a hiccup")
        return await start(*arguments, **options)

    monkeypatch.setattr(Containers, "start", failing)
    async with open_sandbox(SPECS["fifo"], print) as sandbox:
        if failures != [Refused]:
            with pytest.raises(HostError, match="a hiccup"):
                await program(sandbox, "honest")
        assert (await program(sandbox, "honest")).fifos


async def test_bots_are_built_and_play_over_a_tls_connection_to_the_engine(engine, tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    )
    names = ["-subj", "/CN=engine", "-addext", "subjectAltName=IP:127.0.0.1"]
    await trio.run_process([*command.split(), *names], cwd=tmp_path, capture_stderr=True)
    shutil.copy(tmp_path / "cert.pem", tmp_path / "ca.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    relay = EngineRelay(tls)
    for name, value in {"HOST": relay.address, "CERT_PATH": str(tmp_path), "TLS_VERIFY": "1"}.items():
        monkeypatch.setenv(f"DOCKER_{name}", value)
    async with open_sandbox(SPECS["attach"], print) as sandbox:
        files = {"main.sh": f"cat made # {secrets.token_hex(8)}", "bot.toml": 'build = "echo built >made"'}
        assert await first_output(sandbox, await build(sandbox, files)) == "built\n"
        leg = await leg_of(sandbox, "honest", "honest", deals=3)
    relay.close()
    assert (len(leg.games), leg.explanations) == (3, [])


@pytest.mark.parametrize("transport", ["fifo", "attach"])
@pytest.mark.slow
async def test_losing_the_engine_mid_game_is_an_error_and_no_fault(engine, monkeypatch, transport):
    relay = EngineRelay()
    monkeypatch.setenv("DOCKER_HOST", relay.address)

    def cut_at_the_second_request(seat, running):
        running.pipes.listener = lambda stream, data: b'"act","id":2' in data and relay.cut()

    async with open_sandbox(SPECS[transport], print) as sandbox:
        with pytest.raises(HostError):
            await leg_of(sandbox, "sleeps 0.05", "sleeps 0.05", deals=20, on_start=cut_at_the_second_request)
        assert containers_of(sandbox) == []
    relay.close()


async def test_a_container_killed_from_outside_is_an_error_and_no_fault(docker_sandbox, engine):
    def kill_at_the_second_request(seat, running):
        running.pipes.listener = lambda stream, data: b'"act","id":2' in data and engine.api.kill(running.id)

    with pytest.raises(HostError, match="stopped from outside"):
        await leg_of(docker_sandbox, "honest", "honest", on_start=kill_at_the_second_request)


async def test_an_unknown_runtime_is_an_error_that_names_it(engine):
    async with open_sandbox(
        SandboxSpec("docker", DockerSettings(runtime="no-such-runtime")), print
    ) as sandbox:
        with pytest.raises(HostError, match="no-such-runtime"):
            await leg_of(sandbox, "honest", "honest")


async def test_a_sweep_spares_a_live_runs_containers(docker_sandbox):
    async with docker_sandbox.launch(await program(docker_sandbox, "honest"), LIMITS, 0) as running:
        async with open_sandbox(SPECS["fifo"], print) as other:
            await other.sweep()
        assert await running.can_reply()


@pytest.fixture
def registry(engine, tmp_path):
    if not shutil.which("docker-registry"):
        missing("Debian's docker-registry is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(tmp_path)}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (tmp_path / "config.yml").write_text(json.dumps(settings))
    with subprocess.Popen(
        ["docker-registry", "serve", tmp_path / "config.yml"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:
        for _ in range(200):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield f"127.0.0.1:{port}"
        server.terminate()


@pytest.mark.slow
async def test_the_base_image_is_pulled_where_a_registry_answers(registry, engine, monkeypatch):
    upstream, base = f"{registry}/debian:trixie-slim", "referee-test/base"
    engine.api.tag("referee/base", upstream)
    assert "error" not in engine.api.push(upstream)
    engine.api.remove_image(upstream)
    monkeypatch.setattr("referee.sandbox.docker.images.base._UPSTREAM", upstream)
    monkeypatch.setattr("referee.sandbox.docker.images.base.BASE", base)
    notices = []
    try:
        async with open_sandbox(SPECS["fifo"], notices.append) as sandbox:
            assert await first_output(sandbox, await sandbox.base_program("echo pulled")) == "pulled\n"
        assert notices == [f"Pulling {upstream}."]
    finally:
        for name in (upstream, base):
            engine.api.remove_image(name)


async def test_output_that_bypasses_the_fifos_cannot_block_the_engine(docker_sandbox, monkeypatch):
    """A Dockerfile's own sh need not obey our script."""
    monkeypatch.setattr(keeper, "WITH_FIFOS", "timeout 20 head -c 30000000 /dev/zero; exit 7")
    built = attrs.evolve(await program(docker_sandbox, "honest"), fifos=True)
    async with docker_sandbox.launch(built, LIMITS, 0) as running:
        assert (await running.end(15)).status == 7


@pytest.mark.parametrize("sandbox_spec", ["fifo", "attach"], indirect=True)
async def test_a_container_stops_when_its_lifeline_ends_though_its_bot_is_only_starting(sandbox):
    async with sandbox.launch(await program(sandbox, "will_not_leave"), LIMITS, 0) as running:
        running.container.pipes.close_input()
        with trio.fail_after(60):
            while await running.container.is_running():
                await trio.sleep(0.05)
