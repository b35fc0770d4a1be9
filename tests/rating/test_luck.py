"""The allowances for a deal's luck and for a bot that learns, from a match's stored arrays to the table."""

from itertools import combinations, permutations
from types import SimpleNamespace

import attrs
import numpy as np
import pytest
from scipy import stats

from referee.games import Deal
from referee.games.savanna import Savanna
from referee.play.packing import RANK_TYPE, SCORE_TYPE
from referee.play.rotation import seating
from referee.rating import METHOD
from referee.rating.elo import rate
from referee.rating.outcomes import Outcomes
from referee.rating.scores import mean_scores, means_against
from referee.report.tables import table_notes
from referee.season.game_arrays import game_arrays
from referee.season.plan import Table
from referee.season.results import Part
from referee.season.standings import season_standings
from referee.season.terms import RoundRobin
from tests.rating.seasons import play_owed, season_of

NAMES = tuple("abcdef")
SKILLS = np.linspace(0.5, -0.5, len(NAMES))


def ladder(seed, told=lambda cards, rng: cards, players=2, deals=50, margin=False, whim=0.0):
    """A score is skill, cards and noise. The first bot's skill differs by about `whim` from leg to leg."""
    rng, other, played = np.random.default_rng(seed), np.random.default_rng([seed, 1]), []
    for number, table in enumerate(combinations(range(len(NAMES)), players)):
        bots = np.array(table)[[seating(players, leg) for leg in range(players)]][:, None]
        cards, noise = rng.normal(size=(2, players, deals, players))
        scores = SKILLS[bots] + cards + noise / 2 + (bots == 0) * rng.normal(0, whim, (players, 1, 1))
        ranks = 1 + (-scores).argsort().argsort()
        luck = b"" if (luck := told(cards, other)) is None else luck.astype(SCORE_TYPE).tobytes()
        packed = ranks.astype(RANK_TYPE).tobytes(), scores.astype(SCORE_TYPE).tobytes()
        match = SimpleNamespace(id=str(number), table=SimpleNamespace(bots=[NAMES[bot] for bot in table]))
        played.append((match, Part(0, range(deals), 1.0, True, *packed, (), luck=luck)))
    return game_arrays(NAMES, played, players, margin, hosted=False)


def table(arrays, method=METHOD):
    """By Elo and mean score, then by bot: the figure and its interval."""
    rows = rate(Outcomes(NAMES, (arrays.rated,)), method=method, widening=arrays.widening(len(NAMES))).rows
    fit = mean_scores(arrays.games, arrays.scores, len(NAMES), method)
    elos = [(row.elo, row.low, row.high) for row in sorted(rows, key=lambda row: row.bot)]
    return np.array([elos, [(mean.value, mean.low, mean.high) for mean in map(fit.of, range(len(NAMES)))]])


def untold(cards, rng):
    return None


def widths(figures):
    return figures[..., 2] - figures[..., 1]


@pytest.mark.parametrize(("players", "margin"), [(2, False), (2, True), (4, False)])
def test_luck_narrows_the_intervals_and_keeps_the_scale(players, margin):
    plain, allowed = (
        np.mean([table(ladder(seed, told, players, 200, margin)) for seed in range(8)], axis=0)
        for told in (untold, lambda cards, rng: cards)
    )
    assert (widths(allowed).mean(axis=1) < 0.85 * widths(plain).mean(axis=1)).all()
    assert (np.abs(allowed - plain)[..., 0] < widths(plain) / 4).all()


@pytest.mark.parametrize(
    "told", [lambda cards, rng: rng.normal(size=cards.shape), lambda cards, rng: np.add(0 * cards, [7, 3])]
)
def test_a_useless_luck_changes_nothing(told):
    assert table(ladder(1, told)) == pytest.approx(table(ladder(1, untold)))


@pytest.mark.parametrize(
    "told",
    [lambda cards, rng: -cards, lambda cards, rng: cards * 1e300, lambda cards, rng: np.add(cards, [50, 0])],
)
def test_the_sign_the_scale_and_a_seats_own_edge_do_not_matter(told):
    assert table(ladder(1, told)) == pytest.approx(table(ladder(1)), abs=1e-4)


@pytest.mark.parametrize(
    "told", [lambda cards, rng: np.exp(4 * cards), lambda cards, rng: cards if rng.random() < 0.5 else None]
)
def test_a_wild_or_patchy_luck_does_no_harm(told):
    plain, allowed = table(ladder(1, untold)), table(ladder(1, told))
    assert (np.median(widths(allowed) / widths(plain), axis=1) < 1.02).all()
    assert (np.abs(allowed - plain)[..., 0] < widths(plain) / 2).all()


def test_a_bot_whose_legs_differ_has_an_interval_that_holds():
    ladders = [ladder(seed, whim=0.5) for seed in range(60)]

    def covered(method):
        _, low, high = np.array([table(arrays, method)[1, 0] for arrays in ladders]).T
        return np.mean((low <= SKILLS[0]) & (SKILLS[0] <= high))

    assert covered(2) < 0.6 and covered(3) >= 0.88
    assert widths(table(ladders[0]))[0, 0] > 1.5 * widths(table(ladders[0], 2))[0, 0]


@pytest.mark.parametrize("meetings", [1, 2])
def test_a_second_meeting_tells_unequal_seats_from_learning_and_the_table_says_so(meetings):
    edges = dict(zip(permutations("abcdef", 2), np.random.default_rng(0).normal(size=30), strict=True))
    tables = tuple(Table(pair, meeting) for pair in combinations("abcdef", 2) for meeting in range(meetings))
    season = season_of("abcdef", tables=tables, deals=100 // meetings, format=RoundRobin(meetings))
    parts = play_owed(season, {}, lambda bots, _, rng: [edges[*bots] + rng.normal(), 0])
    standings = season_standings("", season, parts)
    width = np.median([row.mean_score.high - row.mean_score.value for row in standings.rows])
    assert (width > 0.1) == ("meetings = 2" in " ".join(table_notes(standings))) == (meetings == 1)


@pytest.mark.parametrize("players", [2, 4])
def test_the_mean_against_one_opponent_has_students_interval(players):
    arrays = ladder(2, untold, players)
    games = attrs.evolve(arrays.games, matches=None)
    own = (games.bots == 3) & (games.bots == 1).any(axis=1, keepdims=True)
    clusters = games.clusters[own.any(axis=1)]
    units = [arrays.scores[own][clusters == unit].mean() for unit in set(clusters)]
    found = means_against(games, arrays.scores, len(NAMES))[3, 1]
    expected = stats.ttest_1samp(units, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("players", "rules"), [(2, {}), (9, {}), (3, {"hand_size": 5}), (2, {"hand_size": 23})]
)
def test_savannas_luck_sums_the_squares_of_the_cards_that_a_seat_gets_to_bid(players, rules):
    game, deal, bid = Savanna(players, rules), Deal.from_seed(players), [0] * players
    state = game.start(deal)
    while seats := state.to_act():
        action = state.legal(seats[0])[0]
        bid[seats[0]] += int(action[4:]) ** 2 if action.startswith("bid") else 0
        state.play(seats[0], action)
    assert game.luck(deal) == bid
