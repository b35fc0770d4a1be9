"""What this engine really does."""

import platform
from typing import Any

from attrs import frozen

import referee
from referee.sandbox import home
from referee.sandbox.docker import probes
from referee.sandbox.docker.containers.kept import Tenant
from referee.sandbox.docker.sandbox import DockerSandbox, open_docker
from referee.sandbox.spec import SandboxSpec
from referee.text import Notify, printable
from referee.wire.limits import Limits

_FOR_BUG_REPORTS = (
    *("ServerVersion", "OperatingSystem", "KernelVersion", "Architecture", "NCPU", "Driver"),
    *("DefaultRuntime", "CgroupDriver", "CgroupVersion", "SecurityOptions", "Warnings"),
)


@frozen
class Report:
    facts: dict[str, str]
    limits: list[tuple[probes.Probe, bool]]
    engine: dict[str, Any]  # in its own words


def about_this_machine() -> dict[str, str]:
    return {
        "referee": referee.__version__,
        "python": platform.python_version(),
        "system": platform.platform(),
    }


async def examine_engine(spec: SandboxSpec, notify: Notify) -> Report:
    """Tries everything afresh, whatever earlier runs have remembered."""
    with home.lease() as scratch:
        async with open_docker(spec, scratch, notify) as sandbox:
            sandbox.notebook.forget()
            await sandbox.sweep()
            broken, facts = await sandbox.broken_promises(), await _facts(sandbox)
    limits = [(probe, probe not in broken) for probe in probes.ALL]
    return Report(facts, limits, {name: sandbox.engine.info.get(name) for name in _FOR_BUG_REPORTS})


async def _facts(sandbox: DockerSandbox) -> dict[str, str]:
    info, cores = sandbox.engine.info, await sandbox.cores()
    idler = await sandbox.base_program("read line")
    async with sandbox.launch(idler, Limits(), cores[0]) as running:
        quick_freezer = isinstance(running, Tenant) and running.container.freezes_by_cgroup
    maker = "Podman" if sandbox.engine.is_podman else "Docker"
    runtime = sandbox.spec.docker.runtime or info.get("DefaultRuntime")
    return {
        "Engine": printable(
            f"{maker} {info['ServerVersion']} on {info['OperatingSystem']}, runtime {runtime}"
        ),
        "Cores": str(len(cores)),
        "Transport": "FIFOs" if idler.fifos else "attach, which is slower than FIFOs",
        "Clock": "the container's cgroup: waiting for a core is not charged"
        if running.meter
        else "wall time alone: the kernel's figures cannot be read, so keep the host idle",
        "Freezing": "the cgroup's freezer" if quick_freezer else "docker pause",
    }
