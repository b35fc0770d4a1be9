"""What one trial of a tuner costs: a match of 100 games in Docker, for a built C bot with new arguments.

Run `python -m benchmarks.tuning`.
"""

import json
import shlex
import sys
from statistics import median

from benchmarks.command import timed
from referee.shipped import KITS

MOST_SECONDS = 2.5
TRIALS = 7


def main() -> int:
    seconds = []
    for trial in range(1 + TRIALS):  # the first builds the bot
        bot = f"{shlex.quote(str(KITS / 'c'))} --depth {trial}"
        run = timed("match", bot, "random", "--deals", 50, "--format", "json", "--sandbox", "docker")
        result = json.loads(run.output)
        if result["games"] != 100 or any(row["faults"] for row in result["bots"]):
            raise RuntimeError(f"a forfeit would make this look faster than it is: {run.output}")
        seconds.append(run.seconds)
    typical = median(seconds[1:])
    verdict = "ok    " if typical < MOST_SECONDS else "MISSED"
    print(
        f"{verdict} a match of 100 games: median {typical:.2f} s, slowest {max(seconds[1:]):.2f} s of {TRIALS}"
    )
    return 0 if typical < MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
