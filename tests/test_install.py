"""The package works away from its checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from referee.shipped import SAMPLE_BOTS

pytestmark = pytest.mark.slow

CHECKOUT = SAMPLE_BOTS.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_init_and_ladder_work_once_installed(tmp_path, route):
    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "*.results"))
    if route == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for step in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            run("git", *step.split(), cwd=source)
        package = f"git+{source.as_uri()}"
    # The dependencies are borrowed from this environment, so that the test needs no package index.
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    next(venv.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = venv / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package)
    shutil.rmtree(source)

    options = {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path)}}
    assert run(python, "-c", "import referee; print(referee.__file__)", **options).startswith(str(venv))
    run(venv / "bin" / "referee", "init", "contest", **options)
    ladder = tmp_path / "contest" / "ladder.toml"
    ladder.write_text(ladder.read_text().replace("deals = 50", "deals = 1"))
    output = run(
        venv / "bin" / "referee", "ladder", ladder, "--format", "json", "--sandbox", "process", **options
    )
    assert (len(json.loads(output)["standings"]), json.loads(output)["games"]) == (8, 56)
