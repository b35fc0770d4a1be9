"""What this engine really does."""

from functools import partial

from attrs import frozen

from referee.notices import Notify
from referee.sandbox import home
from referee.sandbox.docker import probes
from referee.sandbox.docker.container import Confinement
from referee.sandbox.docker.sandbox import open_docker
from referee.sandbox.spec import SandboxSpec
from referee.tasks import gather
from referee.text import printable


@frozen
class Report:
    facts: dict[str, str]
    limits: list[tuple[probes.Probe, bool]]


async def examine_engine(spec: SandboxSpec, notify: Notify) -> Report:
    with home.lease() as scratch:
        async with open_docker(spec, scratch, notify) as sandbox:
            await sandbox.sweep()
            info = await sandbox.engine.call("describe itself", lambda api: api.info())
            cores, idler = await sandbox.cores(), await sandbox.base_program("read line")
            async with sandbox.containers.run(idler, Confinement(64, 8, cores[0])) as container:
                metered, quick_freezer = container.meter is not None, container.freezes_by_cgroup
            held = await gather(partial(sandbox.holds, core=cores[0]), probes.ALL, len(cores))
    runtime = spec.docker.runtime or info.get("DefaultRuntime")
    facts = {
        "Engine": printable(
            f"Docker {info['ServerVersion']} on {info['OperatingSystem']}, runtime {runtime}"
        ),
        "Cores": str(len(cores)),
        "Transport": "FIFOs" if idler.fifos else "attach, which is slower than FIFOs",
        "Clock": "the container's cgroup: waiting for a core is not charged"
        if metered
        else "wall time alone: the kernel's figures cannot be read, so keep the host idle",
        "Freezing": "the cgroup's freezer" if quick_freezer else "docker pause",
    }
    return Report(facts, list(zip(probes.ALL, held, strict=True)))
