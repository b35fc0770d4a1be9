import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from referee.ladder.file import load_ladder
from referee.shipped import house_bots
from referee.store.teams import open_teams
from referee.workbench.human_player import actions_meant
from tests.contests import digits_ladder, naming, upload
from tests.ladders import COMMAND, SHORT_GAME, exported, play, referee, write_ladder
from tests.workbench.bots import PROCESS, changed_kit, choosing, refusal, terms


def saved_games(folder, *arguments):
    done = referee("match", *arguments, *PROCESS, "--save", folder / "games.jsonl")
    return done, [json.loads(line) for line in (folder / "games.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_the_table_sums_up_the_games_and_a_bot_may_come_twice(tmp_path):
    done, games = saved_games(tmp_path, "tips", "tips", "gentle", "--deals", 3)
    assert len(games) == 9
    for bot in ("tips", "tips#2", "gentle"):
        places = [(game["ranks"], game["ranks"][game["bots"].index(bot)]) for game in games]
        wins = sum(own == 1 == ranks.count(1) for ranks, own in places)
        score = sum((other > own) + (other >= own) for ranks, own in places for other in ranks) - 9
        assert re.search(rf"(?m)^{bot} +{wins} +{score / 36:.1%}", done.stdout)


def matched(*arguments, **options):
    return json.loads(referee("match", *arguments, "--format", "json", *PROCESS, **options).stdout)


def test_json_has_the_bots_as_given_with_intervals_and_players_repeats_the_opponents(tmp_path):
    result = matched("hasty", "tips", "gentle", "--players", 4, "--deals", 5, "--save", tmp_path / "games")
    assert [row["bot"] for row in result["bots"]] == ["hasty", "tips", "gentle", "tips#2"]
    assert (result["deals"], result["games"]) == (5, 20)
    games = [json.loads(line) for line in (tmp_path / "games").read_text().splitlines()]
    for row in result["bots"]:
        points = np.reshape([game["scores"][game["bots"].index(row["bot"])] for game in games], (4, 5))
        interval = stats.ttest_1samp(points.mean(axis=0), 0).confidence_interval()
        assert [row["mean_score_low"], row["mean_score_high"]] == pytest.approx([*interval], abs=1e-3)
        assert 0 <= row["score_low"] < row["score"] < row["score_high"] <= 1


@pytest.mark.slow
def test_move_times_follow_each_bot_round_the_table(tmp_path):
    file = terms(tmp_path, f"[limits]\nmove_ms = 10_000\nbank_ms = 0\n{SHORT_GAME}")
    bot = choosing(tmp_path, "time.sleep(0.3 if choose.calls == 1 else 0.05)")
    rows = matched("random", bot, "--ladder", file, "--deals", 1, "--save", tmp_path / "games")["bots"]
    games = [json.loads(line) for line in (tmp_path / "games").read_text().splitlines()]
    for row in rows:
        times = [
            n["used_ms"] for game in games for n in game["notes"] if game["bots"][n["seat"]] == row["bot"]
        ]
        assert [row["median_ms"], row["worst_ms"]] == pytest.approx([np.median(times), max(times)], abs=0.06)
        assert row["nearest_limit"] == pytest.approx(max(times) / 10_000, abs=1e-4)
    assert row["bot"] == "mine" and min(times) >= 50 and max(times) >= 300


@pytest.mark.parametrize("command", ["match --deals 45 --jobs 4", "compare --max-games 90"])
def test_saved_games_replay_and_each_deal_is_played_from_both_seats(command, tmp_path):
    file, saved = terms(tmp_path, SHORT_GAME), tmp_path / "games.jsonl"
    arguments = [*command.split(), "random", "random", "--ladder", file, "--save", saved, "--seed", "a"]
    subprocess.run([*COMMAND, *arguments, *PROCESS], capture_output=True, check=False)
    games = [json.loads(line) for line in saved.read_text().splitlines()]
    assert len(games) == 90 and set(Counter(game["deal_key"] for game in games).values()) == {2}
    # The last game's bots were started in the middle of the leg, and their seeds must show it.
    last = games[-1]
    sent = referee("replay", saved, last["id"], "--input", 0).stdout
    replies = subprocess.check_output(
        [sys.executable, house_bots()["random"] / "main.py"], input=sent.encode()
    )
    assert last["started_at"][0] > 0
    moves = [last["actions"][note["move"]] for note in last["notes"] if note["seat"] == 0]
    assert [json.loads(line)["action"] for line in replies.splitlines()[-len(moves) :]] == moves


@pytest.mark.slow
def test_a_match_plays_on_as_many_cores_as_it_is_given(tmp_path):
    (gate := tmp_path / "gate").mkdir()
    bot = choosing(
        tmp_path,
        f"import os, pathlib; gate = pathlib.Path({str(gate)!r}); (gate / str(os.getppid())).touch()",
        "while len([*gate.iterdir()]) < 4: time.sleep(0.02)",
    )
    file = terms(tmp_path, f"[limits]\nbank_ms = 60_000\n{SHORT_GAME}")
    result = matched(bot, "random", "--ladder", file, "--deals", 40, "--jobs", 4)
    assert result["games"] == 80 and [row["faults"] for row in result["bots"]] == [{}, {}]


@pytest.mark.slow
def test_words_after_a_bot_are_its_arguments_but_a_path_that_exists_wins(tmp_path):
    for name in ("my bot", "mine", "mine -x"):
        changed_kit(
            tmp_path, "    main()", f"    print({name!r}, sys.argv[1:], file=sys.stderr); main()", name=name
        )
    bots = ("mine --depth 'a b'", "mine -x", "'my bot' 3", "mine")
    done = referee("match", *bots, "--stderr", "--deals", 1, *PROCESS, cwd=tmp_path)
    assert set(re.findall(r"(?m)^\[.*", done.stderr)) == {
        "[mine --depth 'a b'] mine ['--depth', 'a b']",
        "[mine -x] mine -x []",
        "[my bot 3] my bot ['3']",
        "[mine] mine []",
    }


def test_entrants_are_taken_by_name_as_they_are_now_or_as_they_entered_a_season(tmp_path):
    file = digits_ladder(tmp_path, [1, 5])
    team = "Les Renards' XI"
    ladder = load_ladder(file)
    with open_teams(ladder.folder, write=True) as teams:
        teams.add(team)
    upload(ladder, team, "first")
    play(file, "--season", "cup")
    upload(ladder, team, "second")
    (tmp_path / "bots/b1.sh").write_bytes(naming(9))

    def played(*options):
        game = saved_games(tmp_path, *options, "--ladder", file, "--deals", 1)[1][0]
        return game["bots"], game["scores"], game["digests"][0]

    assert played("b1", "b5")[:2] == (["b1", "b5"], [9, 5])
    assert played("b1", "b1", "--season", "cup")[:2] == (["b1", "b1#2"], [1, 1])
    (entered,) = {game["digests"][0] for game in exported(file) if game["bots"][0] == team}
    assert played(team, "b5", "--season", "cup")[2] == entered != played(team, "b5")[2]
    assert "Did you mean b5?" in refusal("match", "b1", "B5", "--ladder", file)
    assert "Did you mean cup?" in refusal("match", "b1", "b5", "--ladder", file, "--season", "cupp")


@pytest.mark.slow
def test_an_audit_is_never_overwritten(tmp_path):
    file = write_ladder(tmp_path, ("random", "tips"), SHORT_GAME, deals=1)
    play(file, "--season", "cup")
    referee("close", file, "--season", "cup", "--out", audit := tmp_path / "audit.jsonl")
    for command in ("match", "compare"):
        assert "is a season's audit" in refusal(command, "tips", "random", "--save", audit)


@pytest.mark.slow
def test_a_seed_keeps_the_deals_when_a_bot_changes(tmp_path):
    def deals(*arguments):
        return [game["deal_key"] for game in saved_games(tmp_path, *arguments, "--deals", 1)[1]]

    first = deals("tips", "random", "--seed", "a")
    assert first == deals("hasty", "random", "--seed", "a")
    assert first != deals("tips", "random", "--seed", "b")


@pytest.mark.slow
def test_live_stderr_is_escaped_and_every_line_names_its_bot(tmp_path):
    bot = changed_kit(
        tmp_path, "    main()", r"    sys.stderr.write('a\x1b[2J\nb\n'); main(); sys.stderr.write('c')"
    )
    shown = referee("match", bot, "random", "--stderr", "--deals", 1, *PROCESS).stderr
    assert re.findall(r"(?m)^\[mine\] (.*)", shown) == [r"a\x1b[2J", "b", "c"] * 2


@pytest.mark.slow
def test_no_clock_waits_for_a_bot_that_would_time_out(tmp_path):
    file = terms(tmp_path, f"[limits]\nmove_ms = 10\nbank_ms = 0\n{SHORT_GAME}")
    match = (
        choosing(tmp_path, "time.sleep(0.1 * (choose.calls == 1))"),
        "random",
        "--ladder",
        file,
        "--deals",
        1,
    )
    assert re.search(r"mine forfeited game \S+ at move 0: timeout", saved_games(tmp_path, *match)[0].stdout)
    done, games = saved_games(tmp_path, *match, "--no-clock")
    assert [game["forfeited"] for game in games] == [[], []]
    assert re.search(r"mine is process \d+", done.stderr)


@pytest.mark.slow
def test_a_bot_that_cannot_start_is_named_once(tmp_path):
    bot = changed_kit(tmp_path, "import json", "import nowhere")
    for command in ("match", "compare", "play"):
        shown = referee(command, bot, "random", *PROCESS, status=1).stderr
        assert shown.count("mine cannot play. It did not answer hello: crash") == 1


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("match tips", "two bots or more"),
        ("match tips tipz", "house bot's name: counter"),
        ("match tips tips tips --ladder terms.toml", "has 2 seats"),
        ("match tips tips tips --players 2", "With --players, the game has 2 seats"),
        ("match tips tips --season cup", "Give its file with --ladder"),
        ("match tips tips'", "close the quote"),
        ("match tips tips --save terms.toml", "holds no games"),
        ("match tips tips --save none/games", "cannot write"),
        ("match tips tips --traffic .", "not empty"),
        ("play tips --seat 2", "Use 0 to 1"),
        ("compare tips tips --margin nan", "must be numbers"),
        ("compare tips tips --max-games 1", "takes 2 games"),
    ],
)
def test_a_wrong_command_says_what_to_do_and_loses_nothing(command, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = terms(tmp_path).read_text()
    assert words in refusal(*command.split(), *PROCESS)
    assert (tmp_path / "terms.toml").read_text() == before


@pytest.mark.slow
def test_a_person_sees_their_own_events_and_view_only(tmp_path):
    file = terms(tmp_path, game="dice.py")
    shown = referee("play", "random", "--ladder", file, "--seat", 1, *PROCESS, input="what\nKEEP").stdout
    die = re.search(r"seat 1 rolls (\d)", shown)[1]
    assert "seat 0 rolls" not in shown
    assert re.findall(r'"die": (\d)', shown) == [die]
    assert shown.count("Type one of: keep, fold") == 1
    assert f"Human scores {die}" in shown


def test_a_bots_fault_which_quotes_its_hand_is_explained_after_the_game(tmp_path):
    moves = "".join(f"{word}\n" for word in [*range(1, 11), "pass"]) * 6
    bot, file = choosing(tmp_path, "return 'no'"), terms(tmp_path, f"players = 3\n{SHORT_GAME}")
    shown = referee("play", bot, "tips", "--ladder", file, *PROCESS, input=moves).stdout
    assert shown.index("Round 2") < shown.index("Result:") < shown.index("Last request")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1", ["bid 1"]),
        (" BID  10\r", ["bid 10"]),
        ("0", []),
        ("boar", ["eat 1 boar", "eat 2 boar"]),
        ("bid", ["bid 1", "bid 10"]),
        ("eat 2", ["eat 2 boar"]),
    ],
)
def test_a_move_is_known_by_its_last_or_first_words(typed, meant):
    assert actions_meant(typed, ["bid 1", "bid 10", "eat 1 boar", "eat 2 boar"]) == meant


@pytest.mark.parametrize(("interrupt", "status"), [(True, 130), (False, 0)])
@pytest.mark.slow
def test_leaving_a_game_leaves_no_container_and_no_files(interrupt, status, engine, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "play", "random"], env=environment, text=True, **pipes) as game:
        assert any(line.startswith("Moves:") for line in game.stdout)
        runs = [run.name for run in (tmp_path / "referee/runs").iterdir()]

        def containers():
            return [found for run in runs for found in engine.api.containers(all=True, filters={"name": run})]

        assert len(containers()) == 1
        game.send_signal(signal.SIGINT) if interrupt else game.stdin.close()
        assert game.wait(60) == status
        assert game.stderr.read().endswith("You left the game.\n")
    assert containers() == []
    assert list((tmp_path / "referee/runs").iterdir()) == []
