"""Whole small contests, which `scripts/machines` also runs on other engines."""

import pytest

from referee.wire.limits import Limits
from tests.ladders import SHORT_GAME, play, row_of, write_ladder
from tests.play.zoo.keeper import write_bot

pytestmark = pytest.mark.slow

BUILT = 'language = "python"\nbuild = "cp bots.py built.py"\nrun = ["python3", "built.py", "honest"]\n'
LIMITS = "[limits]\nmemory_mb = 128\nmove_ms = 1000\nbank_ms = 30000\n"
# These need only the base image, and so are light enough for a machine that is emulated.
SHELL_BOT = r"""
while read -r line; do
    id=${line#*\"id\":} legal=${line##*\"legal\":\[}
    case $line in
    *'"type":"hello"'*) echo '{"id":0}' ;;
    *'"type":"act"'*) THINK; echo "{\"id\":${id%%,*},\"action\":${legal%%[],]*}}" ;;
    esac
done
"""
HOG = "dd if=/dev/zero of=/dev/null bs=100M count=1"


def test_a_built_bot_beats_hostile_ones_which_get_their_own_faults(engine, tmp_path):
    bots = [write_bot(tmp_path / name, name) for name in ("honest", "fills_memory", "leaves_children")]
    (tmp_path / "honest/bot.toml").write_text(BUILT)
    standings = play(write_ladder(tmp_path, (), SHORT_GAME + LIMITS, bots=bots, deals=1), sandbox="docker")
    assert standings["excluded"] == [] and standings["standings"][0]["bot"] == "honest"
    assert row_of(standings, "honest")["faults"] == {}
    assert row_of(standings, "fills_memory")["faults"] == {"memory": 4}
    assert row_of(standings, "leaves_children")["faults"] == {"crash": 4}


def test_a_bot_that_passes_its_memory_limit_gets_that_verdict(engine, tmp_path):
    for name, thought in {"modest": ":", "hog": f"{HOG}; exit 1"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "bot.sh").write_text(SHELL_BOT.replace("THINK", thought))
        (tmp_path / name / "Dockerfile").write_text('FROM referee/base\nCOPY . /\nCMD ["sh", "/bot.sh"]\n')
    limits = "[limits]\nmemory_mb = 32\nstart_ms = 60000\nbank_ms = 60000\n"
    ladder = write_ladder(tmp_path, (), SHORT_GAME + limits, bots=["modest", "hog"], deals=1)
    standings = play(ladder, sandbox="docker")["standings"]
    assert [(row["bot"], row["faults"]) for row in standings] == [("modest", {}), ("hog", {"memory": 2})]


async def test_the_memory_that_a_bot_is_said_to_use_is_its_peak(docker_sandbox):
    once_large = await docker_sandbox.base_program(f"{HOG} && echo done && read _")
    async with docker_sandbox.launch(once_large, Limits(), 0) as running:
        assert await running.pipes.receive(120) == b"done\n"
        assert 100 < await running.memory_mb() < 140
