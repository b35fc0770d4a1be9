"""`python -m benchmarks [NAME...]` runs these, or all of them. Use an idle machine."""

import subprocess
import sys

NAMES = (
    "speed",
    "growth",
    "clock",
    "scale",
    "coverage",
    "precision",
    "fairplay",
    "fairplay_time",
    "site",
    "uploads",
    "budget",
    "server_load",
    "scores",
    "tuning",
    "league",
    "games",
)

if unknown := [name for name in sys.argv[1:] if name not in NAMES]:
    sys.exit(f"There is no benchmark called {unknown[0]}. The choices are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    if status := subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        sys.exit(status)
