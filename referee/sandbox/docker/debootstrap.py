"""Makes the base image from Debian's packages, where no registry answers."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import trio

from referee.errors import HostError
from referee.sandbox.log import Log
from referee.tasks import task_group

SUITE = "trixie"
# Bots can read the image, so it keeps nothing of the host's. A mirror's address can hold a password.
_HOST_TRACES = ["./etc/hostname", "./etc/resolv.conf", "./var/log/*", "./var/lib/apt/lists/*_*"]


async def host_mirror() -> str | None:
    """The Debian mirror in the host's apt settings."""
    targets = await _ask("apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)")
    mirrors = [line.split()[1] for line in targets.splitlines() if line.startswith("Debian http")]
    return mirrors[0] if mirrors else None


async def host_proxy() -> dict[str, str]:
    """The environment that gives apt in a container the host's way to that mirror."""
    proxy = {
        name: os.environ[name] for name in ("http_proxy", "https_proxy", "no_proxy") if name in os.environ
    }
    configured = (await _ask("apt-config", "dump", "--format", "%v", "Acquire::http::Proxy")).strip()
    return proxy | ({"http_proxy": configured} if configured.startswith("http") else {})


async def write_root_archive(scratch: Path, log: Log) -> Path:
    program = shutil.which("debootstrap") or shutil.which("debootstrap", path="/usr/sbin")
    if program is None or os.geteuid() != 0:
        raise HostError("making it here needs debootstrap and root. Install debootstrap and run once as root")
    root, archive, mirror = scratch / "root", scratch / "root.tar", await host_mirror()
    skipped = [
        *_HOST_TRACES,
        "./var/cache/apt/archives/*.deb",
        *(["./etc/apt/sources.list"] if mirror else []),
    ]
    try:
        await _run(log, program, "--variant=minbase", SUITE, str(root), *([mirror] if mirror else []))
        await _run(
            log, "tar", "-C", str(root), *(f"--exclude={path}" for path in skipped), "-cf", str(archive), "."
        )
    finally:
        # An interrupted debootstrap may have left /proc mounted in there.
        subprocess.run(["rm", "-rf", "--one-file-system", root], check=False)
    return archive


async def _run(log: Log, *command: str) -> None:
    environment = os.environ | await host_proxy()
    run = partial(
        trio.run_process,
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
        env=environment,
    )
    async with task_group() as tasks:
        process = await tasks.start(run)
        async for output in process.stdout:
            log.add(output)
    if process.returncode:
        raise HostError(f"{command[0]} failed: {log.text()[-600:]}\nCheck the host's apt settings")


async def _ask(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return (
        await trio.run_process(command, capture_stdout=True, capture_stderr=True, check=False)
    ).stdout.decode()
