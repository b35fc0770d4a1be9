"""Tries the sandbox's limits in real containers. Every probe is bounded even where its limit is not."""

from attrs import frozen

from referee.sandbox.building import Finished, run_to_end
from referee.sandbox.docker.container import Confinement, Containers
from referee.sandbox.spec import TMP_MB, Program

_MEMORY_MB = 24
_PROCESSES = 8


@frozen
class Probe:
    name: str
    promise: str
    script: str  # succeeds only where the promise is kept


MEMORY = Probe(
    "memory",
    "a bot cannot pass its memory limit",
    f"dd if=/dev/zero of=/dev/null bs=1M count=1 && ! dd if=/dev/zero of=/dev/null bs={3 * _MEMORY_MB}M count=1",
)
PROCESSES = Probe(
    "processes",
    "a bot cannot pass its process limit",
    f"(sleep 0 &) && ! (for i in {' '.join(['x'] * 3 * _PROCESSES)}; do sleep 9 >&- 2>&- & done)",
)
ALL = (
    MEMORY,
    PROCESSES,
    Probe("cpu", "a bot has one core", '[ "$(nproc)" = 1 ]'),
    Probe("network", "a bot has no route out", '[ "$(grep -vc -e Iface -e ^lo /proc/net/route)" = 0 ]'),
    Probe("root", "the root file system is read-only", "[ -d /var/tmp ] && ! touch /var/tmp/probe"),
    Probe(
        "tmp",
        f"/tmp is writable and holds {TMP_MB} MiB",
        f"echo >/tmp/a && ! dd if=/dev/zero of=/tmp/b bs=64k count={16 * TMP_MB + 16}",
    ),
    Probe("user", "a bot is not root", '[ "$(id -u)" -gt 0 ]'),
    Probe(
        "privileges",
        "a bot has no capabilities and can gain none",
        "grep -q 'CapBnd:.00*$' /proc/self/status && grep -q 'NoNewPrivs:.1' /proc/self/status",
    ),
)


def shell(program: Program, script: str, fifos: bool = False) -> Program:
    return Program(program.location, ("sh", "-c", script), "", "/", program.volumes, fifos)


async def run_briefly(
    containers: Containers, program: Program, core: int | None, given: bytes = b""
) -> Finished:
    async with containers.run(program, Confinement(_MEMORY_MB, _PROCESSES, core)) as running:
        return await run_to_end(running, given, 30, 1000)


async def holds(probe: Probe, containers: Containers, base: Program, core: int | None) -> bool:
    return (await run_briefly(containers, shell(base, probe.script), core)).ending.status == 0
