"""Fixtures that give a test a real sandbox."""

import os
from functools import cache

import docker
import pytest
import trio

from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import DockerSettings, SandboxSpec
from tests.desk import Desk

SPECS = {
    "fifo": SandboxSpec("docker"),
    "attach": SandboxSpec("docker", DockerSettings(transport="attach")),
    "process": SandboxSpec("process"),
}


def missing(reason):
    """Skips the test, except in CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@cache
def _docker_problem():
    async def get_base_image():
        async with open_sandbox(SPECS["fifo"], print) as sandbox:
            await sandbox.prepare([])

    try:
        trio.run(get_base_image)
    except Exception as error:
        return str(error)
    return None


@pytest.fixture
def engine():
    """A Docker client. Ask for it in any test that needs Docker."""
    if problem := _docker_problem():
        missing(problem)
    client = docker.from_env()
    yield client
    client.close()


@pytest.fixture(params=SPECS)
def sandbox_spec(request):
    if request.param != "process":
        request.getfixturevalue("engine")
    return SPECS[request.param]


@pytest.fixture
async def sandbox(sandbox_spec):
    """Each sandbox and transport in turn."""
    async with open_sandbox(sandbox_spec, print) as opened:
        yield opened


@pytest.fixture
async def docker_sandbox(engine):
    async with open_sandbox(SPECS["fifo"], print) as opened:
        yield opened


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
