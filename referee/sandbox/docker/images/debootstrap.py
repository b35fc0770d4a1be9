"""Makes the base image from Debian's packages, where no registry answers."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import trio
from docker.utils.config import load_general_config

from referee.errors import HostError
from referee.sandbox.log import Log
from referee.tasks import task_group

SUITE = "trixie"
_RELEASES = "bullseye|bookworm|trixie|forky|duke"
# Bots can read the image, so it keeps nothing of the host's. A mirror's address can hold a password.
_HOST_TRACES = ["./etc/hostname", "./etc/resolv.conf", "./var/log/*", "./var/lib/apt/lists/*_*"]


async def host_mirrors() -> tuple[str | None, str | None]:
    """Debian's mirror in the host's apt settings, and that of its security updates."""
    targets = partial(ask_tool, "apt-get", "indextargets", "--format")
    if labelled := await targets("$(ORIGIN) $(LABEL) $(REPO_URI)"):  # as each source describes itself
        patterns = [rf"(?m)^Debian {label} (http\S+)$" for label in ("Debian", "Debian-Security")]
    else:  # apt's lists are not there. A vendor's source is for "stable", or has no suite of updates.
        labelled = await targets("$(COMPONENT) $(RELEASE) $(REPO_URI)", "--no-release-info")
        suite = "-updates" if re.search(rf"main ({_RELEASES})-updates", labelled) else ""
        patterns = [
            rf"(?m)^main (?:{_RELEASES}){suite} (http\S+{'' if suite else '/debian/?'})$",
            rf"(?m)^main (?:{_RELEASES})-security (http\S+)$",
        ]
    first, second = (next(iter(re.findall(pattern, labelled)), None) for pattern in patterns)
    return first, second


async def host_proxy() -> dict[str, str]:
    """The host's proxies, as an environment: apt's own, else the user's, else those set for Docker."""
    for_docker = load_general_config().get("proxies", {}).get("default", {})
    proxy = {}
    for kind in ("http", "https", "no"):
        name = f"{kind}_proxy"
        if value := os.environ.get(name) or os.environ.get(name.upper()) or for_docker.get(f"{kind}Proxy"):
            proxy[name] = value
    configured = (await ask_tool("apt-config", "dump", "--format", "%v", "Acquire::http::Proxy")).strip()
    return proxy | ({"http_proxy": configured} if configured.startswith("http") else {})


def _first_run_command(has_debootstrap: bool) -> str:
    """Makes the base image as root, on the engine that this user talks to."""
    engine = [f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith("DOCKER_")]
    doctor = shlex.join(
        [*(["env", *engine] if engine else []), sys.executable, "-B", "-m", "referee", "doctor"]
    )
    installer = "dnf" if shutil.which("dnf") else "apt-get"
    steps = [doctor] if has_debootstrap else [f"{installer} install -y debootstrap", doctor]
    return " && ".join(f"sudo {step}" if os.geteuid() else step for step in steps)


async def write_root_archive(scratch: Path, log: Log) -> Path:
    program = shutil.which("debootstrap") or shutil.which("debootstrap", path="/usr/sbin")
    if program is None or os.geteuid() != 0:
        raise HostError(
            f"Making it here needs debootstrap and root. Run this once:\n  {_first_run_command(bool(program))}"
        )
    root, archive, (mirror, _) = scratch / "root", scratch / "root.tar", await host_mirrors()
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
        raise HostError(f"{command[0]} failed: {log.text()[-600:]}\nCheck the host's apt settings.")


async def ask_tool(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return (
        await trio.run_process(command, capture_stdout=True, capture_stderr=True, check=False)
    ).stdout.decode()
