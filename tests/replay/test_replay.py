import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from referee.errors import InputError
from referee.replay import find
from referee.replay.narration import narrate
from referee.replay.seat_input import seat_input
from tests.ladders import COMMAND, SHORT_GAME, exported, play, referee, write_ladder
from tests.workbench.bots import DICE, PROCESS, changed_kit, choosing, refusal, terms


def opened(file, game_id=None):
    wanted = game_id and find.parse_game_id(game_id)
    found = find.find_exported(file, wanted) if wanted else find.Found(next(find.exported_records(file)), {})
    return find.game_of(found.record, find.exported_spec(found.record, None)), found


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    """Three seats. `mine` uses its bank in each game, and crashes in the second game of each process."""
    folder = tmp_path_factory.mktemp("match")
    choosing(
        folder,
        "if view['round'] == 0 and view['phase'] == 'bid':",
        "    choose.games = getattr(choose, 'games', 0) + 1",
        "    time.sleep(0.08)",
        "assert (choose.games, view['round']) != (2, 2), f'no luck with {random.random()}'",
    )
    file = terms(folder, f"players = 3\n[limits]\nmove_ms = 20\n{SHORT_GAME}")
    options = ("--ladder", file, "--deals", 4, "--save", "games.jsonl", "--traffic", "traffic", *PROCESS)
    shown = referee("match", "mine", "tips", "random", *options, cwd=folder).stdout
    return folder, shown, [json.loads(line) for line in (folder / "games.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_rebuilt_input_is_the_real_traffic_after_restarts_and_with_the_bank_used(match):
    folder, _, games = match
    rebuilt = {}
    for record in games:
        game, found = opened(folder / "games.jsonl", record["id"])
        for seat, bot in enumerate(record["bots"]):
            process = record["leg"], record["started_at"][seat]
            rebuilt.setdefault(bot, {})[process] = b"".join(seat_input(game, found, seat))
    for bot, processes in rebuilt.items():
        real = [file.read_bytes() for file in sorted(folder.glob(f"traffic/?-{bot}.*.stdin"))]
        assert list(processes.values()) == real
    assert [len(rebuilt[bot]) for bot in ("mine", "tips", "random")] == [6, 3, 3]
    assert len(set(re.findall(rb'"time_ms":(\d+)', rebuilt["mine"][0, 2]))) > 1


def test_piping_the_suggested_command_into_the_bot_reproduces_its_fault(match):
    folder, shown, _ = match
    arguments = re.search(r"first fault: referee (.*)", shown)[1].split()
    given = subprocess.check_output([*COMMAND, *arguments], cwd=folder)
    again = subprocess.run([sys.executable, "mine/main.py"], input=given, capture_output=True, cwd=folder)
    assert re.search(r"AssertionError: no luck with 0\.\d+", shown)[0] in again.stderr.decode()
    assert again.stdout == (folder / "traffic/0-mine.1.stdout").read_bytes()


def test_the_story_has_every_move_the_fault_and_the_result(match):
    folder, _, games = match
    shown = referee("replay", folder / "games.jsonl", f"{games[1]['match'][:3]}-1-0").stdout
    assert re.findall(r"plays: ([\w ]*\w)", shown) == games[1]["actions"]
    assert len(re.findall(r"Round \d: .* and gets", shown)) == 3
    assert re.search(r"mine forfeits at move \d+: crash.\n  mine plays: .*random move", shown)
    assert re.search(r"3\. mine scores -?\d+ and forfeits", shown)


def test_a_failed_hello_got_only_hello_and_an_abandoned_game_nothing(tmp_path):
    bot, file = changed_kit(tmp_path, "import json", "import nowhere"), tmp_path / "games.jsonl"
    options = ("--no-clock", "--deals", 4, "--save", file, "--traffic", tmp_path / "traffic", *PROCESS)
    match = referee("match", bot, "random", *options).stdout.split()[1].rstrip(":")
    for deal, seat, name in ((1, 0, "0-mine.2"), (3, 1, "1-random.1")):
        real = (tmp_path / f"traffic/{name}.stdin").read_bytes()
        assert b"".join(seat_input(*opened(file, f"{match}-{deal}-0"), seat)) == real
    with pytest.raises(InputError, match="was not started"):
        seat_input(*opened(file, f"{match}-3-0"), 0)


@pytest.mark.slow
def test_a_stored_game_reads_as_its_export_does(tmp_path):
    file, data = write_ladder(tmp_path, ("random", "tips"), SHORT_GAME), ("--data", tmp_path / "elsewhere")
    play(file, *data, "--season", "one")
    record = exported(file, *data)[2]
    play(file, *data, "--season", "two")
    (tmp_path / "game.json").write_text(json.dumps(record))
    for options in ((), ("--input", "tips")):
        stored = referee("replay", file, record["id"], *data, "--season", "one", *options).stdout
        assert stored == referee("replay", tmp_path / "game.json", *options).stdout != ""
    assert "No match has" in refusal("replay", file, record["id"], *data)


def test_an_exported_file_game_runs_only_from_a_file_with_its_digest(tmp_path):
    file, games = terms(tmp_path, game="dice.py"), tmp_path / "games.jsonl"
    shown = referee("match", "random", "random", "--ladder", file, "--save", games, *PROCESS).stdout
    *replay, option, game_file = shown.partition("The first game: referee ")[2].split()
    assert (option, game_file) == ("--game", str(file))
    assert "--game" in refusal(*replay)
    (tmp_path / "other.py").write_text(f"open('ran', 'w')\n{DICE}")
    assert "is not the file" in referee(*replay, "--game", "other.py", status=2, cwd=tmp_path).stderr
    assert not (tmp_path / "ran").exists()
    assert "Only to random#2: seat 1 rolls" in referee(*replay, "--game", tmp_path / "dice.py").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_game_may_be_reformatted_and_its_names_stay_text(encoding, match, tmp_path):
    record = match[2][0] | {"bots": ["\x1b[2J", "b\nc", "\u202ed"], "id": "\x07"}
    (tmp_path / "game").write_text(json.dumps(record, indent=2), encoding, newline="\r\n")
    game, found = opened(tmp_path / "game")
    story = narrate(game, found.record)
    assert story.replace("\n", "").isprintable()
    assert r"b\nc in seat 1" in story


@pytest.mark.parametrize(
    ("changes", "arguments", "words"),
    [
        ([], [], "it has no games"),
        ([{}, {}], ["--input", "0"], "several games"),
        ([{}], ["--losses"], "Add --bot"),
        ([{}], ["--bot", "mien"], "Did you mean mine"),
        ([{}], ["--html", "games"], "ends in .html"),
        ([{}], ["--moves", "--input", "0"], "only one of"),
        ([{"scores": [99, 0, 0]}], ["--moves"], "damaged or was edited"),
        ([{}], ["12"], "MATCH-DEAL-LEG"),
        ([{"match": "ab"}], ["a-9-0"], "no deal 9"),
        ([{"match": "ab"}, {"match": "ac"}], ["a-1-0"], "Give more of"),
        ([{"format": None}], [], "line 1: not a game"),
        ([{"scores": [99, 0, 0]}], [], "damaged or was edited"),
        ([{"game_version": "0"}], [], "under version 0"),
        ([{}], ["--input", "3"], "0 (mine)"),
        ([{}], ["--input", "0"], "export of the whole match"),
    ],
)
def test_a_wrong_file_or_id_is_explained(changes, arguments, words, match, tmp_path, capsys):
    (tmp_path / "games").write_text("".join(json.dumps(match[2][1] | change) + "\n" for change in changes))
    assert words in refusal("replay", tmp_path / "games", *arguments)
    assert capsys.readouterr().out == ""


STORED = Path(__file__).parent.parent / "stored"


def test_an_audit_is_read_like_an_export():
    audit, export = (STORED / "format-1" / name for name in ("audit.jsonl", "export.jsonl"))
    game = json.loads(export.read_text().splitlines()[0])["id"]
    assert game in referee("replay", audit).stdout
    assert referee("replay", audit, game).stdout == referee("replay", export, game).stdout


def test_the_game_in_an_audit_runs_only_when_allowed():
    audit = STORED / "final-2" / "Sprint.audit.jsonl"
    game = json.loads(audit.read_text().splitlines()[1])
    assert "--run-game-code" in referee("replay", audit, game["id"], status=2).stderr
    assert f"{game['bots'][0]} scores" in referee("replay", audit, game["id"], "--run-game-code").stdout


@pytest.mark.parametrize(("command", "status"), [("replay", 2), ("verify", 1)])
def test_an_action_nested_too_deeply_is_refused_with_its_line(tmp_path, command, status):
    lines = (STORED / "format-1" / "audit.jsonl").read_text().splitlines(keepends=True)
    lines[2] = lines[2].replace('"actions":[', f'"actions":[{"[" * 255}{"]" * 255},')
    (tmp_path / "audit.jsonl").write_text("".join(lines))
    done = referee(command, tmp_path / "audit.jsonl", status=status)
    assert re.search("(?i)line 3.* nested more deeply", done.stdout + done.stderr)
