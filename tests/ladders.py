"""Writes ladder files and runs the real command on them."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from referee.shipped import house_bots

COMMAND = [sys.executable, "-m", "referee"]
# Three rounds, for tests that are not about the game.
SHORT_GAME = "[rules]\nhand_size = 3\nanimals = { boar = 1, hyena = 1, lion = 1 }\n"


def referee(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=1800, **options
    )
    assert "Traceback (most recent call last):\n  File" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def write_ladder(folder, house=("random", "tips", "counter"), extra="", **settings):
    """`settings` are top-level keys, and `extra` is TOML for the end of the file."""
    settings = {
        "game": "savanna",
        "house_bots": [str(house_bots()[bot]) for bot in house],
        "deals": 2,
    } | settings
    file = folder / "ladder.toml"
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
    file.write_text("".join(lines) + extra)
    return file


def play(file, *options, sandbox="process"):
    """The standings as data."""
    return json.loads(referee("ladder", file, "--format", "json", "--sandbox", sandbox, *options).stdout)


def exported(file, *options):
    return [json.loads(line) for line in referee("export", file, *options).stdout.splitlines()]


def row_of(standings, bot):
    return next(row for row in standings["standings"] if row["bot"] == bot)


def children_of(pid):
    children = []
    with suppress(OSError):  # the process has ended
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):  # the thread has ended
                children += map(int, (task / "children").read_text().split())
    return children


def command_of(pid):
    """Empty once it has exited."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    return b""
