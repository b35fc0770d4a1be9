"""What it costs to add an instant bot to a league of ten, in Docker: the house bots and the earlier versions.

Run `python -m benchmarks.league`.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.command import RANDOM_BOT, timed

MOST_SECONDS = 15
BOTS, TRIALS = 10, 3


def main() -> int:
    seconds: list[float] = []
    with tempfile.TemporaryDirectory() as scratch:
        bot, options, version = (
            Path(scratch, "main.py"),
            ("--folder", Path(scratch, "league"), "--format", "json"),
            0,
        )
        while len(seconds) < TRIALS:
            bot.write_text(f"{RANDOM_BOT}\n# {(version := version + 1)}\n")
            run = timed("league", "add", bot, "--as", f"v{version}", *options)
            size = len(json.loads(run.output)["standings"])
            print(f"Bot {size}: {run.games:,} games in {run.seconds:.1f} s, {run.rate:.0f} a second")
            if size > BOTS:
                seconds.append(run.seconds)
                timed("league", "drop", f"v{version}", *options)
    verdict = "ok    " if median(seconds) < MOST_SECONDS else "MISSED"
    print(f"{verdict} adding to a league of {BOTS}: median {median(seconds):.1f} s of {TRIALS}")
    return 0 if median(seconds) < MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
