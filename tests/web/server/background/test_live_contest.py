"""What a running server makes of edits to its files."""

import os

import pytest

from referee.ladder.file import load_ladder
from referee.web.server.live_contest import open_contest
from tests.contests import digits_ladder, run_as_printed, write_game
from tests.ladders import play
from tests.web.server.servers import season


def test_a_deadline_mistyped_into_the_past_is_refused_aloud_also_after_a_restart(tmp_path):
    notices, file = [], digits_ladder(tmp_path, [1, 2], extra=season("Cup"))
    with open_contest(load_ladder(file), notices.append) as contest:
        due = contest.ladder().file.seasons[0].due
        digits_ladder(tmp_path, [], extra=season("Cup", -86_400))
        assert contest.ladder().file.seasons[0].due == due
    with open_contest(load_ladder(file), notices.append) as contest:
        assert contest.ladder().file.seasons[0].due == due
        digits_ladder(tmp_path, [], extra=season("Cup", 7200))
        assert (contest.ladder().file.seasons[0].due > due, contest.refusal) == (True, None)
    assert ["would be frozen and played at once" in notice for notice in notices] == [True, True, False]


def test_a_deadline_that_passed_while_the_server_was_down_is_taken(tmp_path):
    file = digits_ladder(tmp_path, [1, 2], extra=season("Cup"))
    with open_contest(load_ladder(file), print):
        pass
    edited = load_ladder(digits_ladder(tmp_path, [], extra=season("Cup", -3600)))
    os.utime(file, (saved := edited.file.seasons[0].due.timestamp() - 3600, saved))
    with open_contest(edited, print) as contest:
        assert contest.ladder().file.seasons == edited.file.seasons


@pytest.mark.slow
def test_moving_a_frozen_deadline_is_answered_with_the_ruling_that_voids_the_freeze(tmp_path):
    notices, file = [], digits_ladder(tmp_path, [1, 2], extra=season("Cup", -86_400))
    play(file, "--season", "Cup")
    with open_contest(load_ladder(file), notices.append) as contest:
        digits_ladder(tmp_path, [], extra=season("Cup"))
        contest.ladder()
        run_as_printed(notices[0].partition("at the new one: ")[2])
        assert contest.store.labelled("Cup") is None


def test_an_edit_to_the_game_is_taken_up(tmp_path):
    with open_contest(load_ladder(digits_ladder(tmp_path, [1, 2])), print) as contest:
        before = contest.ladder()
        assert contest.ladder() is before
        write_game(tmp_path, "'changed'")
        assert "'changed'" in contest.ladder().setup.game_spec.source
