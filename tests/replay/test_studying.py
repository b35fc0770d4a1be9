"""Listing and picking games, notes, training data, and files that are too large."""

import gzip
import json

import pytest

from referee.cli import referee as command
from referee.errors import InputError
from referee.games import load
from referee.play.umpire import Umpire
from referee.replay import find, lines
from tests.ladders import SHORT_GAME, referee
from tests.workbench.bots import PROCESS, refusal, terms

# Its note and its stderr name the request. It crashes in its third game.
BOT = """import json, sys
games = 0
for message in map(json.loads, sys.stdin):
    games += message["type"] == "game_over"
    if message["type"] == "act":
        print(f"thinking about {message['id']}", file=sys.stderr, flush=True)
        assert (games, message["view"]["round"]) != (2, 1)
    if "id" in message:
        note = f"\\x1b[2Jnote {message['id']}"
        print(json.dumps({"id": message["id"], "action": message.get("legal", [0])[0], "note": note}), flush=True)
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("match")
    (folder / "mine.py").write_text(BOT)
    options = (
        "--ladder",
        terms(folder, f"players = 3\n[limits]\nmove_ms = 9000\n{SHORT_GAME}"),
        "--deals",
        4,
    )
    more = ("--seed", "study", "--save", "games.jsonl", "--traffic", "traffic", *PROCESS)
    referee("match", "mine.py", "tips", "random", *options, *more, cwd=folder)
    return folder / "games.jsonl", [
        json.loads(line) for line in (folder / "games.jsonl").read_text().splitlines()
    ]


@pytest.fixture
def replay(saved, capsys):
    def printed(*options):
        command(["replay", str(saved[0]), *map(str, options)], standalone_mode=False)
        return capsys.readouterr().out.splitlines()

    return printed


def test_games_are_listed_and_picked_by_loss_margin_and_fault(saved, replay):
    def ids(*options):
        return [line.split()[0] for line in replay(*options)]

    def margin(game):
        own = game["bots"].index("tips")
        return game["scores"][own] - max(score for seat, score in enumerate(game["scores"]) if seat != own)

    games = saved[1]
    assert ids() == [game["id"] for game in games]
    lost = [game["id"] for game in games if game["ranks"][game["bots"].index("tips")] > 1]
    assert ids("--bot", "tips", "--losses") == lost and 0 < len(lost) < len(games)
    assert ids("--bot", "tips", "--worst", 3) == [game["id"] for game in sorted(games, key=margin)[:3]]
    faulted = [game["id"] for game in games if game["deal_number"] == 2]
    assert ids("--faults") == ids("--faults", "--bot", "mine") == faulted
    assert ids("--faults", "--bot", "tips") == []
    assert replay("--faults")[0].endswith("(crash)")
    assert replay("--faults", "--input", "mine") == replay(faulted[0], "--input", "mine")


def test_a_moves_note_time_and_stderr_are_told_as_text(saved, replay):
    story = replay(saved[1][0]["id"])
    first = next(at for at, line in enumerate(story) if line.startswith("  mine plays"))
    assert story[first + 1].startswith("    Time: ")
    assert story[first + 2 : first + 4] == ["    Note: \\x1b[2Jnote 1", "    Stderr: thinking about 1"]
    assert "    Stderr: AssertionError" in replay(saved[1][2]["id"])
    assert not any(b"note" in file.read_bytes() for file in saved[0].parent.glob("traffic/*.stdin"))


def test_notes_are_bounded_and_never_a_fault():
    umpire = Umpire(load("savanna"), b"any")
    for note in ["x" * 9999, {"odds": 0.5}, *[""] * 200]:
        umpire.note(0, json.dumps({"note": note}).encode(), 0.001, 100, b"\xff" * 9999)
    umpire.note(1, b"[", 0.001, 100, b"own share")
    long, other, *rest, rival = umpire.result().notes
    assert (len(long.note), other.note, rival.note, rival.stderr) == (500, '{"odds":0.5}', "", "own share")
    assert sum(note.stderr.count("\ufffd") for note in (long, other, *rest)) == 256 * 1024


def test_training_data_is_what_the_bot_was_sent_and_what_it_answered(saved, replay):
    def traffic(kind):
        files = sorted(saved[0].parent.glob(f"traffic/0-mine.*.{kind}"))
        return [[json.loads(line) for line in file.read_text().splitlines()] for file in files]

    real = []
    for requests, replies in zip(traffic("stdin"), traffic("stdout"), strict=True):
        acts = [request for request in requests if request["type"] == "act"]
        real += [act | reply for act, reply in zip(acts, replies[1:], strict=False)]
    rows, keys = (
        [json.loads(line) for line in replay("--moves", "--bot", "mine")],
        ("seat", "events", "view", "legal", "action"),
    )
    assert [[row[key] for key in keys] for row in rows] == [[move[key] for key in keys] for move in real]
    results = {game["id"]: (game["scores"], game["ranks"]) for game in saved[1]}
    assert all((row["scores"], row["ranks"]) == results[row["game"]] for row in rows)
    assert {json.loads(line)["bot"] for line in replay("--moves")} == {"mine", "tips", "random"}


@pytest.mark.parametrize(
    "content",
    [b"x" * 5000, gzip.compress(b"x" * 10**6), ("x" * 5000).encode("utf-16"), b"{\n" + b"1,\n" * 2000],
    ids=["plain", "gzip", "utf-16", "spread out"],
)
def test_an_oversize_line_is_refused_with_the_limit(content, tmp_path, monkeypatch):
    for module in (lines, find):
        monkeypatch.setattr(module, "MOST_LINE_BYTES", 4096)
    (tmp_path / "games").write_bytes(content)
    assert "longer than the limit" in refusal("replay", tmp_path / "games")


def test_an_endless_line_is_refused_by_replay_and_verify():
    for name in ("replay", "verify"):
        assert "line 1 is longer than the limit of 128 MiB" in refusal(name, "/dev/zero")


def test_an_oversize_leg_is_refused(saved, monkeypatch):
    monkeypatch.setattr(find, "_MOST_LEG_BYTES", 2000)
    with pytest.raises(InputError, match="pass the limit"):
        find.find_exported(saved[0], find.parse_game_id(saved[1][3]["id"]))
