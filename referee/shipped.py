"""The sample bots, the kits and the starter game: package data in a wheel, a top-level folder in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

SAMPLE_BOTS = _ROOT / "sample_bots"
KITS = SAMPLE_BOTS / "kits"
NEW_GAME = SAMPLE_BOTS / "new_game"


def house_bots() -> dict[str, Path]:
    return {script.parent.name: script.parent for script in sorted(SAMPLE_BOTS.glob("*/main.py"))}
