"""A whole small contest, which `scripts/machines` also runs on other engines."""

import pytest

from tests.ladders import SHORT_GAME, play, row_of, write_ladder
from tests.play.zoo.keeper import write_bot

pytestmark = pytest.mark.slow

BUILT = 'language = "python"\nbuild = "cp bots.py built.py"\nrun = ["python3", "built.py", "honest"]\n'
LIMITS = "[limits]\nmemory_mb = 128\nmove_ms = 1000\nbank_ms = 30000\n"


def test_a_built_bot_beats_hostile_ones_which_get_their_own_faults(engine, tmp_path):
    bots = [write_bot(tmp_path / name, name) for name in ("honest", "fills_memory", "leaves_children")]
    (tmp_path / "honest/bot.toml").write_text(BUILT)
    standings = play(write_ladder(tmp_path, (), SHORT_GAME + LIMITS, bots=bots, deals=1), sandbox="docker")
    assert standings["excluded"] == [] and standings["standings"][0]["bot"] == "honest"
    assert row_of(standings, "honest")["faults"] == {}
    assert row_of(standings, "fills_memory")["faults"] == {"memory": 4}
    assert row_of(standings, "leaves_children")["faults"] == {"crash": 4}
