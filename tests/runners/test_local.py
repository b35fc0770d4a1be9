"""The runner for this machine."""

import shutil

import pytest
from attrs import evolve

from referee.bots.entrant import take_in
from referee.bots.recipes.languages import LANGUAGES
from referee.errors import HostError
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchSpec
from referee.runners.local import local_runner
from referee.sandbox.spec import SandboxSpec
from referee.shipped import house_bots
from referee.wire.limits import Limits
from tests.play.zoo.keeper import SHORT_RULES


async def test_a_build_that_vanishes_is_made_again_for_the_next_try(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bots = [take_in(house_bots()["random"], tmp_path / "shelf", LANGUAGES)] * 2
    spec = MatchSpec(GameSpec("savanna", 2), Limits(), b"key", range(1))
    async with local_runner(SandboxSpec("process"), "process", bots, 1, print) as runner:
        shutil.rmtree((await runner.build(bots[0])).location)
        with pytest.raises(HostError):
            await runner.play(spec, bots, print)
        assert [bot.forfeits for bot in (await runner.play(spec, bots, print)).bots] == [{}, {}]


# Plays at random, and writes down which container it is in.
TELLER = """import os, sys
print(f"{os.stat('/proc/1/ns/pid').st_ino}@{open('/proc/1/stat').read().split()[21]}", file=sys.stderr)
""" + (house_bots()["random"] / "main.py").read_text()


@pytest.fixture
def twins(tmp_path):
    """Two entries with the very same files."""
    (tmp_path / "teller.py").write_text(TELLER)
    one = take_in(tmp_path / "teller.py", tmp_path / "shelf", LANGUAGES)
    return [one, evolve(one, name="copy")]


@pytest.fixture
async def runner(engine):
    async with local_runner(SandboxSpec("docker"), "docker", [], 1, print) as opened:
        yield opened


async def containers_in(runner, bots, key, duplicate=False, rules=SHORT_RULES, **terms):
    """For each bot, those in which it played the match's two legs."""
    spec = MatchSpec(GameSpec("savanna", 2, rules), Limits(), key, range(1), duplicate=duplicate, **terms)
    result = await runner.play(spec, bots, print)
    assert [len(report.log.split()) for report in result.bots] == [2, 2]
    return [set(report.log.split()) for report in result.bots]


async def test_an_entry_keeps_its_own_container_from_match_to_match(runner, twins):
    own, other = await containers_in(runner, twins, b"a")
    assert len(own) == len(other) == 1 and own != other
    assert await containers_in(runner, twins[::-1], b"b") == [other, own]


@pytest.mark.slow
async def test_no_container_meets_a_deal_twice_or_plays_two_games(runner, twins):
    first = await containers_in(runner, twins, b"a")
    again = await containers_in(runner, twins, b"a")
    other_game = await containers_in(runner, twins, b"b", rules=SHORT_RULES | {"hand_size": 4})
    assert len(set().union(*first, *again, *other_game)) == 6


@pytest.mark.slow
async def test_under_duplicate_deals_only_a_trusted_bot_keeps_its_container(runner, twins):
    table = [twins[0], evolve(twins[1], house=True)]
    assert list(map(len, await containers_in(runner, table, b"a", duplicate=True))) == [2, 1]
    assert list(map(len, await containers_in(runner, table, b"b", duplicate=True, trusted=True))) == [1, 1]
