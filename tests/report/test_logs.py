import pytest

from tests.ladders import SHORT_GAME, play, referee, write_ladder
from tests.workbench.bots import choosing


@pytest.mark.slow
def test_a_disqualified_bot_keeps_its_logs_after_the_plan_has_dropped_it(tmp_path):
    choosing(tmp_path, "print('my last words', file=sys.stderr)", "return 'no'")
    file = write_ladder(tmp_path, ("random", "tips"), SHORT_GAME, bots=["mine"], deals=1)
    play(file, "--season", "cup")
    referee("rule", file, "--season", "cup", "disqualify", "mine", "--reason", "It cheated.")
    play(file, "--season", "cup")
    shown = referee("logs", file, "mine").stdout
    assert "mine is disqualified. It cheated." in shown
    assert "my last words" in shown
    assert "mine forfeited 4 games in 2 matches." in shown
