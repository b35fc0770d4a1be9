"""A build is rejected for what the bot did, and never for the host's trouble."""

import errno
import json
import os
import shutil
import socket
from contextlib import AsyncExitStack

import docker
import pytest
import trio

from referee.bots.files.source import Source
from referee.errors import HostBusy, HostError, Rejected
from referee.sandbox import building
from referee.sandbox.building_cleanup import forget_builds
from referee.sandbox.docker.engine.attached import AttachedPipes
from referee.sandbox.docker.images import debootstrap
from referee.sandbox.opening import open_sandbox
from referee.wire.limits import Limits
from tests.bots.submissions import looping_tar, source_of
from tests.conftest import SPECS
from tests.play.zoo.keeper import containers_of
from tests.sandbox.builds.building import build, never_built, output_of

slow = pytest.mark.slow
each_sandbox = pytest.mark.parametrize("sandbox_spec", ["fifo", "process"], indirect=True)


def building_with(script):
    return never_built({"main.py": "print('played')", "bot.toml": f"build = {json.dumps(script)}"})


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("touch .wh.x", "Docker cannot store"),
        (f"touch {'n' * 254}", "Docker cannot store"),
        ("cat loop >/proc/1/fd/1", "cannot be used"),
        ("head -c 1500000 /dev/zero >big", "left over 1 MiB"),
        pytest.param("sleep 300", "took over 2 s", marks=slow),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.slow
async def test_a_hostile_build_is_rejected_and_leaves_nothing(docker_sandbox, monkeypatch, script, reason):
    monkeypatch.setattr(building, "BUILD_SECONDS", 2 if "sleep" in script else 60)
    monkeypatch.setattr(building, "BUILD_OUTPUT_MB", 1)
    with pytest.raises(Rejected, match=reason):
        await build(docker_sandbox, building_with(script) | {"loop": looping_tar()})
    assert containers_of(docker_sandbox) == []


async def test_a_process_build_has_its_whole_time_and_not_only_the_time_to_exit(monkeypatch):
    monkeypatch.setattr(building, "_EXIT_SECONDS", 0.5)
    async with open_sandbox(SPECS["process"], print) as sandbox:
        assert await output_of(sandbox, await build(sandbox, building_with("sleep 1"))) == "played"


@pytest.mark.parametrize(
    ("cpu", "waited", "stopped_at"),
    [(0, 0, 100), (1, 0, 100), (0.25, 0.75, 400), (2, 1, 100), (0.1, 0.4, 167)],
)
async def test_a_build_is_charged_what_it_did_not_wait(autojump_clock, cpu, waited, stopped_at):
    async def figures():
        return cpu * trio.current_time(), waited * trio.current_time()

    async with building.charged_limit(100, figures):
        await trio.sleep_forever()
    assert trio.current_time() == pytest.approx(stopped_at, abs=1)


async def test_a_build_that_hardly_gets_to_run_is_the_hosts_error(autojump_clock):
    async def figures():
        return 0.0, trio.current_time()

    with pytest.raises(HostBusy, match="too busy"):
        async with building.charged_limit(100, figures):
            await trio.sleep_forever()


@slow
@pytest.mark.parametrize(
    ("sandbox_spec", "dockerfile"),
    [("fifo", False), ("fifo", True), ("process", False)],
    indirect=["sandbox_spec"],
)
async def test_a_build_on_a_crowded_core_outlasts_its_limit_in_wall_time(sandbox, monkeypatch, dockerfile):
    core = (await sandbox.cores())[-1]
    hog = await build(sandbox, {"main.py": "while True: pass"})
    spin = f"import os, time\nos.sched_setaffinity(0, [{core}])\nend = time.time() + 11\nwhile time.time() < end: pass"
    files = building_with("python3 spin")
    if dockerfile:
        files = never_built(
            {"Dockerfile": "FROM referee/python\nCOPY spin /\nRUN python3 spin\nCMD echo played"}
        )
    monkeypatch.setattr(building, "BUILD_SECONDS", 10)
    # The usual share would be too much of so short a limit.
    monkeypatch.setattr("referee.sandbox.docker.images.build._ENGINE_SHARE", 0.01)
    async with AsyncExitStack() as stack:
        for _ in range(4):
            await stack.enter_async_context(sandbox.launch(hog, Limits(), core))
        program = await build(sandbox, files | {"spin": spin})
    assert await output_of(sandbox, program) == "played"


def fill_the_disk(monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)


@slow
@each_sandbox
async def test_a_full_disk_is_the_hosts_error_but_a_build_cannot_just_say_so(sandbox, monkeypatch):
    script = "echo No space left on device; false"
    in_docker = sandbox.spec.kind == "docker"
    files = {"Dockerfile": f"FROM referee/base\nRUN {script}"} if in_docker else building_with(script)
    with pytest.raises(Rejected):
        await build(sandbox, files)
    fill_the_disk(monkeypatch)
    with pytest.raises(HostBusy, match="is full"):
        await build(sandbox, files)


@each_sandbox
async def test_a_build_that_cannot_be_saved_is_the_hosts_error(sandbox, monkeypatch):
    def refuse(*arguments, **options):
        raise docker.errors.APIError("500", explanation="write /x: no space left on device")

    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    await build(sandbox, {"main.py": ""})
    monkeypatch.setattr(docker.APIClient, "commit", refuse)
    monkeypatch.setattr(Source, "write_to", fail)
    with pytest.raises(HostBusy, match="Make room"):
        await build(sandbox, building_with(""))


@slow
@pytest.mark.parametrize("script", ["true", "false"])
async def test_a_stream_that_breaks_during_a_build_is_the_hosts_error(docker_sandbox, monkeypatch, script):
    read = AttachedPipes._read

    def breaking(pipes):
        if "begun" in pipes.log.text():
            pipes._shut_down(socket.SHUT_RDWR)
        return read(pipes)

    monkeypatch.setattr(AttachedPipes, "_read", breaking)
    with pytest.raises(HostError, match="connection to Docker broke"):
        await build(docker_sandbox, building_with(f"echo begun; sleep 1; echo more; sleep 1; {script}"))


async def test_dockers_own_proxy_settings_are_used_where_the_user_has_none(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(
        '{"proxies": {"default": {"httpsProxy": "http://a", "noProxy": "b"}}}'
    )
    for name in ("https_proxy", "HTTPS_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "mine")
    assert (await debootstrap.host_proxy()).items() >= {("https_proxy", "http://a"), ("no_proxy", "mine")}


async def test_a_user_who_cannot_make_the_base_image_gets_one_command(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/engine")
    with pytest.raises(HostError, match=r"sudo env .*DOCKER_HOST=unix://\S+/engine .* -m referee doctor$"):
        await debootstrap.write_root_archive(tmp_path, None)


@slow
@each_sandbox
async def test_a_forgotten_build_is_freed_and_others_stay(sandbox):
    files = building_with("head -c 100000 /dev/zero >table")
    kept, digests = await build(sandbox, {"main.py": "print('kept')"}), {source_of(files).digest}
    await build(sandbox, files)
    (planned,) = await forget_builds(digests, True, print)
    assert 100_000 < planned.bytes < 1_000_000
    assert await forget_builds(digests, False, print) == [planned]
    assert await forget_builds(digests, False, print) == []
    assert await output_of(sandbox, kept) == "kept"
