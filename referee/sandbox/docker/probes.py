"""Tries the sandbox's limits in real containers. Every probe is bounded even where its limit is not."""

from collections.abc import Iterable

from attrs import frozen

from referee.errors import HostError, RefereeError
from referee.sandbox.building import run_to_end
from referee.sandbox.docker.containers.creation import Confinement, Containers
from referee.sandbox.spec import TMP_MB, Program
from referee.text import printable_lines

_MEMORY_MB = 64
_PROCESSES = 8
_SECONDS = 60
_CONTROLLERS = (
    "Enable the {0} cgroup controller. For a rootless engine, put `Delegate=cpu cpuset memory pids` under"
    " [Service] in /etc/systemd/system/user@.service.d/delegate.conf, and restart the machine."
)
_RUNTIME = "Use the engine's default runtime, or take out any setting of the engine's that changes {0}."


@frozen
class Probe:
    name: str
    promise: str
    remedy: str
    script: str  # succeeds only where the promise is kept


CPU = Probe("cpu", "a bot has one core", _CONTROLLERS.format("cpuset"), '[ "$(nproc)" = 1 ]')
MEMORY = Probe(
    "memory",
    "a bot cannot pass its memory limit",
    _CONTROLLERS.format("memory"),
    f"dd if=/dev/zero of=/dev/null bs=1M count=1 && ! dd if=/dev/zero of=/dev/null bs={2 * _MEMORY_MB}M count=1",
)
ALL = (
    MEMORY,
    CPU,
    Probe(
        "network",
        "a bot has no route out",
        _RUNTIME.format("a container's network"),
        '[ "$(grep -vc -e Iface -e ^lo /proc/net/route)" = 0 ]',
    ),
    Probe(
        "root",
        "the root file system is read-only",
        _RUNTIME.format("a container's mounts"),
        "grep -q '^[^ ]* / [^ ]* ro' /proc/mounts && ! touch /var/tmp/probe && ! touch /run/probe",
    ),
    Probe(
        "tmp",
        f"/tmp is writable and holds {TMP_MB} MiB",
        _RUNTIME.format("a container's mounts"),
        f"echo >/tmp/a && ! dd if=/dev/zero of=/tmp/b bs=64k count={16 * TMP_MB + 16}",
    ),
    Probe("user", "a bot is not root", _RUNTIME.format("a container's user"), '[ "$(id -u)" -gt 0 ]'),
    Probe(
        "privileges",
        "a bot has no capabilities and can gain none",
        _RUNTIME.format("a container's capabilities"),
        # gVisor has no NoNewPrivs line, and never grants any.
        "grep -q 'CapBnd:.00*$' /proc/self/status && ! grep -q 'NoNewPrivs:.0' /proc/self/status",
    ),
    # Last, since it leaves no room for another process.
    Probe(
        "processes",
        "a bot cannot pass its process limit",
        _CONTROLLERS.format("pids"),
        f"(sleep 0 &) && ! (for i in {' '.join(['x'] * 3 * _PROCESSES)}; do sleep 9 & done)",
    ),
)


def script_of(probes: Iterable[Probe]) -> str:
    return "\n".join(f"({probe.script}) >/dev/null 2>&1 && echo {probe.name}" for probe in probes)


def shell(program: Program, script: str, fifos: bool = False) -> Program:
    return Program(program.location, ("sh", "-c", script), "", "/", program.volumes, fifos)


def confinement(core: int | None) -> Confinement:
    return Confinement(_MEMORY_MB, _PROCESSES, core)


async def kept_promises(containers: Containers, base: Program, core: int) -> list[str]:
    """The names of the probes that hold."""
    held = await output_of(script_of(probe for probe in ALL if probe is not MEMORY), containers, base, core)
    # In a container of its own, since some runtimes kill a whole container that passes its limit.
    async with containers.run(shell(base, script_of([MEMORY])), confinement(core)) as running:
        run = await run_to_end(running, b"", _SECONDS, 100)
    return held.split() + [MEMORY.name] * (run.ending.out_of_memory or MEMORY.name.encode() in run.output)


async def output_of(script: str, containers: Containers, base: Program, core: int | None = None) -> str:
    """Raises an error that names the cause if the script cannot be run to its end."""
    async with containers.run(shell(base, f"{script}\necho finished"), confinement(core)) as running:
        run = await run_to_end(running, b"", _SECONDS, 10_000)
    output, finished, _ = run.output.decode(errors="replace").rpartition("finished\n")
    if finished:
        return output
    said = printable_lines(run.log or run.output.decode(errors="replace")).strip()
    if "exec" in said and "operation not permitted" in said.lower():
        raise RefereeError(
            f"This Docker engine cannot start a program under no-new-privileges: {said}\n"
            "Ubuntu's snap of Docker has that fault. Install Docker from docker.com, or Ubuntu's docker.io package."
        )
    how = f"did not end in {_SECONDS} s" if run.timed_out else f"ended with exit status {run.ending.status}"
    raise HostError(
        f"A trial container {how}. {said}\n"
        "Check that the base image has a shell and suits this machine's processor, and check docker.runtime."
    )
