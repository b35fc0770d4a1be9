"""Rulings that reach beyond one match: a disqualification before a final, and a void freeze."""

import json
import subprocess

import pytest

from referee.ladder.file import load_ladder
from referee.tournament.deadlines import listed_seasons
from tests.contests import close_and_verify, digits_ladder, freeze, names, naming
from tests.ladders import COMMAND, exported, play, referee
from tests.web.server.servers import eventually, season

SEED = "9f2c4e81b7a6d035c8e1f49b27d3a6508e7c1b94f02da36b5c9e8174d0f3b2a6"


@pytest.mark.parametrize("final", ["frozen", "played", "closed"])
@pytest.mark.slow
def test_a_disqualification_reaches_the_final_and_the_next_best_moves_up(tmp_path, final):
    file = digits_ladder(
        tmp_path, [1, 2, 3, 4], extra=season("Heats", -2) + season("Final", -1, best=2), deals=1
    )
    play(file, "--season", "Heats")
    if final == "frozen":
        freeze(load_ladder(file), "Final")
    else:
        assert names(play(file, "--season", "Final")) == ["b4", "b3"]
    if final == "closed":
        referee("close", file, "--season", "Final")

    told = referee("rule", file, "disqualify", "b4", "--season", "Heats", "--reason", "Copied.").stderr
    if final == "closed":
        assert "also played in the season Final, which is closed" in told
        return
    assert "b4 is out of the season Final too." in told and "b2 moves up." in told
    if final == "played":
        assert "unfinished" in referee("close", file, "--season", "Final", status=1).stderr
    table = play(file, "--season", "Final")
    assert (names(table), table["excluded"]) == (
        ["b3", "b2"],
        [{"bot": "b4", "reason": "Disqualified: Copied."}],
    )
    assert "Verified" in close_and_verify(file, "Final")


@pytest.mark.slow
def test_a_void_freeze_starts_the_season_over_on_new_deals_and_stays_on_record(tmp_path):
    def configure(seconds, digits):
        return digits_ladder(tmp_path, digits, extra=season("Cup", seconds), deals=1, seed=SEED)

    file = configure(-86_400, [1, 2])
    mistaken, old_deals = play(file, "--season", "Cup"), {game["deal_key"] for game in exported(file)}
    corrected = load_ladder(configure(3600, [1, 2]))
    assert listed_seasons(corrected)[0].due < corrected.file.seasons[0].due, "the freeze still holds"

    referee("rule", file, "unfreeze", "--season", "Cup", "--reason", "The date was mistyped.")
    assert listed_seasons(corrected)[0].due == corrected.file.seasons[0].due
    assert "takes entries until" in referee("ladder", file, "--season", "Cup", status=2).stderr
    assert "There are no results" in referee("standings", file, status=1).stderr

    again = play(configure(0, [3]), "--season", "Cup")
    assert (names(again), again["played"]) == (["b3", "b2", "b1"], 6)
    assert again["secret_hash"] != mistaken["secret_hash"]
    assert old_deals.isdisjoint(game["deal_key"] for game in exported(file))
    assert "The date was mistyped." in close_and_verify(file, "Cup")
    assert (
        "is closed" in referee("rule", file, "unfreeze", "--season", "Cup", "--reason", "x", status=1).stderr
    )


@pytest.mark.slow
def test_a_ruling_takes_effect_in_a_run_that_is_under_way(tmp_path):
    file, reached = digits_ladder(tmp_path, [1, 2], deals=1), tmp_path / "reached"
    stalling = f"do\n    [[ $line == *legal* ]] && touch {reached} && sleep 600\n".encode()
    (tmp_path / "bots" / "stalls.sh").write_bytes(naming(9).replace(b"do\n", stalling))
    command = [*COMMAND, "ladder", file, "--season", "cup", "--sandbox", "process", "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            eventually(reached.exists)
            referee("rule", file, "disqualify", "stalls", "--reason", "Stalling.")
            output, notices = run.communicate(timeout=120)
        finally:
            run.kill()
    assert "planned again" in notices
    assert [(row["bot"], row["faults"]) for row in json.loads(output)["standings"]] == [
        ("b2", {}),
        ("b1", {}),
    ]


@pytest.mark.parametrize(
    ("words", "advice"),
    [(["rematch"], "rematch MATCH"), (["patch", "b1"], "patch --reason"), (["unfreeze"], "with --season")],
)
def test_a_ruling_with_the_wrong_words_says_how_to_write_it(tmp_path, words, advice):
    assert (
        advice in referee("rule", digits_ladder(tmp_path, [1, 2]), *words, "--reason", "x", status=2).stderr
    )
