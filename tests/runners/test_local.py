"""The runner for this machine."""

import shutil

import pytest

from referee.bots.entrant import take_in
from referee.bots.recipes.languages import LANGUAGES
from referee.errors import HostError
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchSpec
from referee.runners.interface import Fixture
from referee.runners.local import local_runner
from referee.sandbox.spec import SandboxSpec
from referee.shipped import house_bots
from referee.wire.limits import Limits


async def test_a_build_that_vanishes_is_made_again_for_the_next_try(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bots = [take_in(house_bots()["random"], tmp_path / "shelf", LANGUAGES)] * 2
    spec = MatchSpec(GameSpec("savanna", 2), Limits(), b"key", range(1))
    async with local_runner(SandboxSpec("process"), "process", bots, 1, print) as runner:
        shutil.rmtree((await runner.build(bots[0])).location)
        with pytest.raises(HostError):
            await runner.play(spec, bots, print)
        assert [bot.forfeits for bot in (await runner.play(spec, bots, print)).bots] == [{}, {}]


async def test_each_result_of_a_batch_is_handed_over_as_its_match_ends(tmp_path):
    bots = [take_in(house_bots()["random"], tmp_path / "shelf", LANGUAGES)] * 2
    fixtures = [
        Fixture(MatchSpec(GameSpec("savanna", 2), Limits(), key, range(1)), bots) for key in (b"a", b"b")
    ]
    played, handed = [], []
    async with local_runner(SandboxSpec("process"), "process", bots, 1, print) as runner:
        await runner.play_batch(
            fixtures, played.append, lambda n, result: handed.append((n, played[-1], result.games))
        )
        first, second = await runner.play_batch(fixtures, print)
    assert handed == [(0, 3, first.games), (1, 4, second.games)]
