"""How long `referee fairplay` takes beside the ladder that it looks at, with instant bots in Docker.

Run `python -m benchmarks.fairplay_time`. The ladders have a fifth of the default `deals`, which is enough to
give every bot all its questions.
"""

import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.command import RANDOM_BOT, build, timed, write_ladder

FIELDS = (25, 100)


def seconds(bots: int) -> tuple[int, float, float]:
    versions = "".join(f'bot{number} = "bots/bot0.py {number}"\n' for number in range(1, bots))
    with tempfile.TemporaryDirectory() as folder:
        build(ladder := write_ladder(Path(folder), [RANDOM_BOT], f"deals = 10\n[versions]\n{versions}"))
        return bots, timed("ladder", ladder).seconds, timed("fairplay", ladder).seconds


def main() -> int:
    rows = [seconds(bots) for bots in FIELDS]
    print(tabulate(rows, ("bots", "ladder, s", "report, s"), floatfmt=".0f"))
    return 0 if rows[-1][2] < rows[-1][1] else 1


if __name__ == "__main__":
    sys.exit(main())
