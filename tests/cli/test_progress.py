from referee.cli import progress


def test_a_terminal_gets_a_bar_with_the_time_left_and_one_last_line(capsys, monkeypatch):
    moments = iter([100, 110, 140, 141])
    monkeypatch.setattr(progress, "time", type("Time", (), {"monotonic": moments.__next__}))
    monkeypatch.setattr(progress.sys.stderr, "isatty", lambda: True)
    bar = progress.ProgressBar()
    for done in (0, 25, 100, 100):
        bar(done, 100)
    assert capsys.readouterr().err.split("\r\x1b[K")[2:] == [
        "[#######.......................] 25/100 games, 30 s left",
        "Played 100 games in 40 s.\n",
    ]
