import numpy as np
import pytest

from benchmarks.coverage import games_unlike_the_umpires


@pytest.mark.parametrize("players", [2, 4, 6])
def test_the_studys_bulk_games_end_as_the_umpires_do(players):
    assert games_unlike_the_umpires(np.random.default_rng(players), players, 40) == 0
