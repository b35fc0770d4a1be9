"""A bot's own Dockerfile gets no more than any other entry."""

import ipaddress
import secrets
import socket
import threading

import pytest

from referee.errors import HostBusy, HostError, NoImage, Rejected
from referee.sandbox import building
from referee.sandbox.docker.images import build as steps
from referee.sandbox.docker.images.base import failure_in
from referee.sandbox.docker.images.dockerfile import images_named, read_stages
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import DockerSettings, SandboxSpec
from tests.play.zoo.keeper import containers_of
from tests.sandbox.builds.building import build, never_built, output_of, serving

slow = pytest.mark.slow


def offering(*images, **settings):
    return open_sandbox(SandboxSpec("docker", DockerSettings(images=images, **settings)), print)


async def said_by(sandbox, text, files=None):
    return await output_of(sandbox, await build(sandbox, never_built({"Dockerfile": text} | (files or {}))))


@pytest.fixture
def organisers_image(engine):
    name = f"referee-test/own-{secrets.token_hex(4)}"
    engine.api.tag("referee/base", name)
    yield name
    engine.api.remove_image(name)


async def test_a_dockerfile_runs_under_our_limits_whatever_it_declares(docker_sandbox):
    text = (
        "FROM referee/base AS first\n"
        "RUN mkdir -m 777 /data && \\\n  # a remark\n  tail -n +2 /proc/net/route >/routes\n"
        "FROM first\nUSER root\nVOLUME /data\nHEALTHCHECK CMD false\n"
        "CMD echo $(id -u) $(touch /data/x 2>&- || echo read-only) $(wc -l </routes)"
    )
    assert await said_by(docker_sandbox, text) == "65534 read-only 0"


@slow
async def test_each_instruction_means_what_it_does_to_docker(docker_sandbox):
    text = """ARG GREETING=hello
        FROM referee/base:latest AS tools
        ARG GREETING
        ENV WHO="the world"
        WORKDIR /work
        ADD --chown=7:7 *.txt ./
        SHELL ["/bin/bash", "-c"]
        RUN cat
        RUN [[ -O . ]] && useradd builder && echo $GREETING $WHO $(stat -c %u note.txt) >/tmp/made
        USER builder
        RUN ["sh", "-c", "echo $HOME $PWD >/tmp/as-user"]
        FROM referee/base
        CMD ["made", "as-user"]
        WORKDIR /bot
        COPY --from=0 /tmp/made .
        COPY --from=TOOLS /tmp/as-user .
        RUN true
        ENTRYPOINT ["cat"]"""
    assert await said_by(docker_sandbox, text, {"note.txt": ""}) == "hello the world 7\n/home/builder /work"


@slow
async def test_a_run_step_leaves_the_command_of_its_image_as_it_was(docker_sandbox):
    assert await said_by(docker_sandbox, "FROM referee/base AS a\nCMD echo kept\nFROM a\nRUN true") == "kept"
    with pytest.raises(Rejected, match="does not say what to run"):
        await said_by(docker_sandbox, "FROM scratch\nCOPY --from=referee/base / /\nRUN true")


@slow
async def test_an_image_with_no_shell_is_reached_by_attach(docker_sandbox):
    text = 'FROM referee/base\nRUN rm /usr/bin/sh\nCMD ["echo", "no shell"]'
    built = await build(docker_sandbox, never_built({"Dockerfile": text}))
    assert (built.fifos, await output_of(docker_sandbox, built)) == (False, "no shell")


@pytest.mark.parametrize(
    "line",
    [
        'COPY --from="b2" /bot /',
        "COPY --chown=1 \v--from=b2 /bot /",
        "ADD http://example.invalid/x /",
        "ADD $ADDRESS /",
        "ADD *.gz /",
        "ONBUILD COPY --from=b2 /bot /",
        "RUN --mount=from=b2,target=/x true",
        "ENV A=" + "$A" * 101,
        "USER 1\n" * 120,
    ],
    ids=lambda line: line[:20],
)
def test_a_line_that_could_reach_past_the_build_is_refused(line):
    with pytest.raises(Rejected, match="cannot have this line"):
        read_stages(f"FROM scratch\n{line}", ["tables.tar.gz"] if "gz" in line else [])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("FROM scratch\nCOPY --fr\\\nom=b2 /bot /", "b2"),
        ("FROM scratch\nCOPY --from=7 /bot /", "7"),
        ("FROM scratch AS b2\nCOPY --from=b2 /bot /", "b2"),
        ("ARG X=a1\nFROM $X", "$X"),
    ],
)
def test_whatever_is_no_earlier_stage_counts_as_an_image(text, named):
    assert images_named(read_stages(text, [])) == [named]


async def test_an_image_that_the_ladder_does_not_list_is_refused(docker_sandbox, engine, organisers_image):
    its_id = engine.api.inspect_image(organisers_image)["Id"]
    with serving() as registry:
        for name in (organisers_image, its_id, its_id[7:19], f"{registry.address}/x", "referee/language:1"):
            for text in (f"FROM {name}", f"FROM referee/base\nCOPY --from={name} /etc /loot"):
                with pytest.raises(Rejected, match=r"does not offer\.\n.*docker\.images.*referee/python"):
                    await build(docker_sandbox, {"Dockerfile": text})
    assert registry.asked == []


@slow
async def test_an_image_that_the_ladder_lists_can_be_used_until_it_is_taken_off(organisers_image):
    files = {"Dockerfile": f"FROM docker.io/{organisers_image}:latest\nCMD echo listed"}
    async with offering(organisers_image) as sandbox:
        assert await output_of(sandbox, await build(sandbox, files)) == "listed"
    async with offering() as sandbox:
        with pytest.raises(Rejected, match="does not offer"):
            await build(sandbox, files)


@slow
@pytest.mark.parametrize("status", [401, 429, None])
async def test_a_listed_image_that_cannot_be_pulled_is_the_hosts_error(engine, tmp_path, monkeypatch, status):
    (tmp_path / "config.json").write_text('{"credsStore": "uninstalled"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with serving() as registry:
        registry.pages["/v2/"], registry.status = "{}", status
        async with offering(name := f"{registry.address}/tools:1") as sandbox:
            with pytest.raises(NoImage, match="docker login"):
                await build(sandbox, {"Dockerfile": f"FROM {name}"})
    assert registry.asked


@slow
async def test_a_run_step_has_few_powers_and_a_cap_on_processes(docker_sandbox, monkeypatch):
    monkeypatch.setattr(building, "BUILD_PROCESSES", 20)
    text = """FROM referee/base
        RUN grep -E 'CapEff|NoNewPrivs' /proc/self/status >/said; mknod /node c 1 3 || echo no device >>/said
        RUN (for n in $(seq 40); do sleep 9 & echo $n >/started; done) || true
        CMD cat /said /started"""
    *powers, started = (await said_by(docker_sandbox, text)).split()
    assert powers == ["CapEff:", "00000000000000db", "NoNewPrivs:", "1", "no", "device"]
    assert 10 < int(started) <= 20


@slow
@pytest.mark.parametrize(
    "second", ["RUN head -c 3M /dev/zero >/b", "RUN truncate -s 3M /b", "FROM scratch\nCOPY --from=0 /a /b"]
)
async def test_the_steps_share_a_cap_on_disk_and_a_refused_build_leaves_nothing(
    docker_sandbox, engine, monkeypatch, second
):
    monkeypatch.setattr(steps, "KEPT_MB", 5)
    mark = secrets.token_hex(8)
    with pytest.raises(Rejected, match="wrote over 5 MiB"):
        await said_by(
            docker_sandbox, f"FROM referee/base\nENV M={mark}\nRUN head -c 3M /dev/zero >/a\n{second}"
        )
    assert containers_of(docker_sandbox) == []
    for image in engine.api.images(filters={"dangling": True}):
        assert mark not in str(engine.api.history(image["Id"]))


@slow
@pytest.mark.parametrize(("hiding", "error"), [("", Rejected), ("rm /big;", HostError)])
async def test_a_step_that_fills_the_disk_is_stopped_while_it_runs(
    docker_sandbox, monkeypatch, hiding, error
):
    monkeypatch.setattr(steps, "KEPT_MB", 5)
    monkeypatch.setattr(steps, "PASSING_MB", 100)
    with pytest.raises(error, match=r"over (5|100) MiB") as raised:
        await said_by(
            docker_sandbox,
            f"FROM referee/base\nRUN exec 3>/big; {hiding} head -c 300M /dev/zero >&3; sleep 100",
        )
    assert not isinstance(raised.value, HostBusy)  # for which a season would wait


@slow
@pytest.mark.parametrize("lines", ["RUN sleep 300", "RUN exec >&- 2>&-; sleep 300", "RUN sleep 1.2\n" * 3])
async def test_the_steps_share_a_limit_on_time(docker_sandbox, monkeypatch, lines):
    monkeypatch.setattr(building, "BUILD_SECONDS", 2)
    with pytest.raises(Rejected, match="took over 2 s"):
        await said_by(docker_sandbox, f"FROM referee/base\n{lines}")
    assert containers_of(docker_sandbox) == []


@slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("RUN printf 'it went %s' wrong; false", "it went wrong"),
        ("COPY absent /", "absent"),
        ('RUN ["absent"]', "absent"),
        ("USER absent\nRUN true", "absent"),
        ("ENV A=12345678\n" + f"ENV A={'$A' * 30}\n" * 3, "variables take over"),
    ],
    ids=lambda text: text[:12],
)
async def test_a_failed_step_is_a_verdict_with_its_output(docker_sandbox, line, words):
    with pytest.raises(Rejected, match=words):
        await said_by(docker_sandbox, f"FROM referee/base\n{line}")


@slow
async def test_an_engine_that_fails_once_or_always_gives_no_verdict(docker_sandbox, monkeypatch):
    failures = ["the layer store is locked"]
    monkeypatch.setattr(steps, "failure_in", lambda report: failures.pop() if failures else None)
    assert await said_by(docker_sandbox, "FROM referee/base\nCMD echo built") == "built"
    failures += ["the layer store is locked"] * 2
    with pytest.raises(HostBusy, match="cannot build any image"):
        await said_by(docker_sandbox, "FROM referee/base\nCMD echo built")


async def test_a_step_that_the_engine_never_ends_cannot_hold_up_a_season(docker_sandbox, monkeypatch):
    monkeypatch.setattr(building, "BUILD_SECONDS", 0.02)
    monkeypatch.setattr("docker.APIClient.build", lambda *_, **__: (over.wait(60), [])[1])
    over = threading.Event()
    with pytest.raises(Rejected, match="took over"):
        await said_by(docker_sandbox, "FROM referee/base\nCOPY . /")
    over.set()


def test_a_failure_is_seen_in_either_field_of_a_report():
    assert failure_in({"errorDetail": {"code": 1, "message": "no"}}) == failure_in({"error": "no"}) == "no"
    assert failure_in({"stream": "error"}) is None


@slow
@pytest.mark.parametrize("allowed", [False, True])
async def test_a_dockerfiles_build_has_a_network_only_if_the_ladder_says_so(engine, allowed):
    """The only server that it asks is this test's own, on the engine's bridge."""
    gateway = engine.api.inspect_network("bridge")["IPAM"]["Config"][0]["Subnet"]
    gateway = str(ipaddress.ip_network(gateway)[1])
    with socket.create_server((gateway, 0)) as server:
        ask = f"bash -c 'echo >/dev/tcp/{gateway}/{server.getsockname()[1]}'"
        text = f"FROM referee/base\nRUN {ask} && echo reached >/said || echo cut off >/said\nCMD cat /said"
        async with offering(build_network=allowed) as sandbox:
            assert await said_by(sandbox, text) == ("reached" if allowed else "cut off")
