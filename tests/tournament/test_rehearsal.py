"""What a dry run promises, on a runner whose costs are known."""

import re
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from attrs import evolve

from referee.errors import GameError
from referee.play.match import MatchResult
from referee.play.packing import RANK_TYPE
from referee.season.formats import next_plan
from referee.season.plan import Table
from referee.season.progress import still_owed
from referee.season.standings import season_standings
from referee.season.terms import Budget
from referee.tournament.rehearsal import rehearse
from tests.ladders import SHORT_GAME, referee, write_ladder
from tests.rating.seasons import play_owed, season_of

BOTS = tuple("abcdefgh")


class KnownCosts:
    slots = cores = 2

    def __init__(self, match, deal, luck=0, luck_is_known=False):
        self.match, self.deal, self.rng = match, deal, np.random.default_rng(1)
        self.luck, self.luck_is_known = luck, luck_is_known

    async def build(self, entrant):
        pass

    async def play(self, spec, entrants, _):
        if self.deal is None:
            raise GameError("The game failed.")
        seconds = self.match + self.deal * len(spec.deals)
        luck = self.rng.normal(size=(2 * len(spec.deals), 2))
        strengths = [BOTS.index(bot.name) / 5 for bot in entrants]
        seated = np.repeat([strengths, strengths[::-1]], len(spec.deals), axis=0)
        scores = seated + self.rng.gumbel(size=luck.shape) + self.luck * luck
        ranks = (1 + (-scores).argsort().argsort()).astype(RANK_TYPE).tobytes()
        known = luck.tobytes() if self.luck_is_known else b""
        return MatchResult(b"", ranks, scores.tobytes(), [], seconds, True, luck=known)


async def promised(season, runner):
    said, owed = [], still_owed(season, {})
    await rehearse(season, owed, [SimpleNamespace(name=bot) for bot in BOTS], runner, said.append)
    return "\n".join(said)


def round_robin(**terms):
    return season_of(BOTS, tables=tuple(Table(pair, 0) for pair in combinations(BOTS, 2)), deals=100, **terms)


@pytest.mark.parametrize(
    ("match", "deal", "time"), [(0.5, 0.01, "21 s"), (0, 5, "117 min"), (0, 20, "8 h"), (0, 60, "23 h")]
)
async def test_the_time_follows_from_the_costs_of_a_match_and_of_a_deal(match, deal, time):
    assert f"Time: about {time} on 2 cores" in await promised(round_robin(), KnownCosts(match, deal))


@pytest.mark.parametrize("rank_by", ["elo", "score"])
async def test_the_precision_is_near_what_the_ladder_then_gives(rank_by):
    season = round_robin(rank_by=rank_by)
    margin = float(re.search(r"roughly ±(\S+)", await promised(season, KnownCosts(0.5, 0.01)))[1])
    parts = play_owed(
        season, {}, lambda bots, _, rng: rng.gumbel(size=2) + [BOTS.index(bot) / 5 for bot in bots]
    )
    rows = season_standings("", season, parts, None).rows
    assert margin == pytest.approx(np.median([row.figure.high - row.figure.value for row in rows]), rel=0.2)


async def test_the_precision_follows_the_games_own_scatter_less_the_luck_that_is_allowed_for():
    async def margin(**luck):
        said = await promised(round_robin(rank_by="score"), KnownCosts(0.5, 0.01, **luck))
        return float(re.search(r"roughly ±(\S+)", said)[1])

    calm, lucky, allowed_for = (
        await margin(),
        await margin(luck=10),
        await margin(luck=10, luck_is_known=True),
    )
    assert lucky == pytest.approx(calm * (1 + 100 / (np.pi**2 / 6)) ** 0.5, rel=0.15)
    assert allowed_for < 0.75 * lucky


async def test_one_deal_at_each_table_promises_no_precision():
    assert "too slow for a short trial" in await promised(round_robin(), KnownCosts(0, 60))


@pytest.mark.parametrize("format", [Budget(games=12_000, places=1), Budget(seconds=600, places=1)])
async def test_a_budget_counts_the_stages_to_come(format):
    season = season_of(BOTS, deals=5, format=format)
    said = await promised(evolve(season, plan=next_plan(season, {}, (), 2)), KnownCosts(0.375, 0.125))
    assert "about 10 min on 2 cores for 12,000 games" in said and "near the top" in said


async def test_a_failing_game_is_reported_and_stops_nothing():
    said = await promised(round_robin(), KnownCosts(0, None))
    assert "The game failed." in said and "Precision" not in said and "Time" not in said


def test_a_dry_run_measures_real_bots(tmp_path):
    file = write_ladder(tmp_path, ("random", "tips"), SHORT_GAME)
    said = referee("ladder", file, "--dry-run", "--sandbox", "process").stderr
    assert re.search(r"Time: about \d+ s on 1 core, .* 1 table.\nPrecision: .* Elo", said)
