import sys

import pytest

from referee.cli.progress import ProgressBar


@pytest.fixture
def show(monkeypatch):
    """Tells one bar of the games that have been played by some second."""
    bar, now = ProgressBar(), [0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])

    def tell(*moments):
        for now[0], done in moments:
            bar(done, 100)

    return tell


def test_a_terminal_gets_a_bar_with_the_time_left_and_one_last_line(capsys, monkeypatch, show):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    show((100, 0), (110, 25), (140, 100), (141, 100))
    shown = capsys.readouterr().err
    assert "| 25/100 games, 00:30 left" in shown
    assert shown.endswith("\r\x1b[KPlayed 100 games in 40 s.\n") and shown.count("\n") == 1


def test_a_log_gets_a_plain_line_now_and_then_and_a_new_plan_starts_anew(capsys, show):
    show((0, 0), (5, 10), (20, 50), (21, 51), (22, 100), (30, 0), (33, 100))
    line, *endings = capsys.readouterr().err.split("\n")
    assert line.startswith("50% |#") and line.endswith("| 50/100 games, 00:20 left")
    assert endings == ["Played 100 games in 22 s.", "Played 100 games in 3 s.", ""]
