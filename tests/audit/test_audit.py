import hashlib
import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from referee.audit.file import parse_header
from referee.audit.verify import Verifier
from referee.games.loading.registry import load_game
from referee.report.tables import as_data
from tests.contests import close_and_verify, digits_ladder
from tests.ladders import SHORT_GAME, exported, play, referee, write_ladder
from tests.play.zoo.keeper import write_bot

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """A closed season with both kinds of ruling, and what was published along the way."""
    folder = tmp_path_factory.mktemp("season")
    file = write_ladder(
        folder, ["random", "tips", "hasty"], SHORT_GAME, bots=[write_bot(folder / "bad", "nul")]
    )
    first = play(file, "--season", "spring")
    early = referee("export", file).stdout
    (folder / "early.jsonl").write_text(early)
    protested = next(game for game in exported(file) if set(game["bots"]) == {"tips", "bad"})
    referee("rule", file, "rematch", protested["id"], "--reason", "The host was overloaded.")
    referee("rule", file, "disqualify", "hasty", "--reason", "Copied code.")
    refusal = referee("close", file, status=1).stderr
    final = play(file, "--season", "spring")
    public = early + json.dumps([first, final]) + referee("logs", file, "tips").stdout
    referee("close", file)
    lines = [json.loads(line) for line in (folder / "ladder-spring.audit.jsonl").read_text().splitlines()]
    return SimpleNamespace(
        folder=folder,
        file=file,
        first=first,
        final=final,
        protested=protested,
        refusal=refusal,
        public=public,
        lines=lines,
    )


def problems_in(season, tmp_path, change, *options):
    header, *games = json.loads(json.dumps(season.lines))
    change(header, games)
    audit = tmp_path / "audit.jsonl"
    audit.write_text("".join(json.dumps(line) + "\n" for line in [header, *games]))
    return referee("verify", audit, *options, status=1).stdout


def counting_game(games):
    return next(game for game in games if set(game["bots"]) == {"random", "tips"})


def test_an_honest_audit_verifies_from_the_file_alone(season, tmp_path):
    audit = shutil.copy(season.folder / "ladder-spring.audit.jsonl", tmp_path)
    early = season.folder / "early.jsonl"
    output = referee("verify", audit, "--hash", season.first["secret_hash"], "--export", early).stdout
    assert "Verified: 28 games" in output
    assert "the 12 that count" in output and "Copied code." in output
    assert "Set aside: 3 matches, since hasty was disqualified." in output


def test_the_hash_is_shown_from_the_start_and_the_secret_only_at_the_close(season):
    secret = season.lines[0]["secret"]
    assert hashlib.sha256(bytes.fromhex(secret)).hexdigest() == season.first["secret_hash"]
    assert secret not in season.public


def test_a_rematch_gets_new_deals_and_a_disqualified_bot_leaves_the_table(season):
    final, games = season.final, exported(season.file)
    assert (final["played"], final["games"]) == (4, 12)
    assert season.protested["deal_key"] not in {game["deal_key"] for game in games}
    assert final["excluded"] == [{"bot": "hasty", "reason": "Disqualified: Copied code."}]
    assert [ruling["reason"] for ruling in final["rulings"]] == ["The host was overloaded.", "Copied code."]


def test_an_unfinished_season_is_not_closed_by_accident(season):
    assert "--unfinished" in season.refusal


def test_a_closed_season_can_be_read_but_not_changed(season):
    assert "(closed)" in referee("standings", season.file, "--season", "spring").stdout
    assert (
        "is closed"
        in referee("ladder", season.file, "--season", "spring", "--sandbox", "process", status=2).stderr
    )
    assert "is closed" in referee("rule", season.file, "disqualify", "tips", "--reason", "x", status=1).stderr


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("scores", [40, 0], "does not replay: its scores differ"),
        ("actions", ["bid 99"], "does not replay: seat 0 has no legal action"),
        ("deal_key", "00" * 32, "does not follow from the secret and the plan in its deal_key"),
        ("seeds", [1, 2], "does not follow from the secret and the plan in its seeds"),
        ("match", "0" * 16, "belongs to no match"),
    ],
)
def test_a_changed_game_is_named(season, tmp_path, field, value, complaint):
    output = problems_in(season, tmp_path, lambda _, games: counting_game(games).update({field: value}))
    assert f"Game {counting_game(season.lines[1:])['id']} {complaint}" in output


def test_a_missing_or_repeated_game_is_named(season, tmp_path):
    def change(header, games):
        games[0] = games[1]

    output = problems_in(season, tmp_path, change)
    assert f"Game {season.lines[1]['id']} is missing" in output
    assert f"Game {season.lines[2]['id']} is there twice" in output


def test_a_match_cut_short_where_it_suits_is_found_out(season, tmp_path):
    def change(header, _):
        for holder in (header.get("terms", header["plan"]), *header["matches"]):
            holder["deals"] = 1

    assert "was played, but is cut from its match" in problems_in(season, tmp_path, change)


def test_a_ruling_is_never_made_on_a_season_that_may_not_be_meant(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME)
    play(file, "--season", "spring"), play(file)
    ruling = ("rule", file, "disqualify", "tips", "--reason", "Late.")
    assert "--season: spring" in referee(*ruling, status=2).stderr
    referee(*ruling, "--season", "")
    assert "Late." in referee("standings", file).stdout
    assert "Late." not in referee("standings", file, "--season", "spring").stdout


def test_a_changed_rating_is_named(season, tmp_path):
    output = problems_in(season, tmp_path, lambda header, _: header["standings"][0].update(elo=2900.0))
    assert f"The standings give {season.lines[0]['standings'][0]['bot']} elo 2900.0" in output


def test_another_secret_is_found_out(season, tmp_path):
    def change(header, _):
        header.update(secret="11" * 32, secret_hash=hashlib.sha256(b"\x11" * 32).hexdigest())

    output = problems_in(season, tmp_path, change, "--hash", season.first["secret_hash"])
    assert "not the published" in output
    assert "does not follow from the secret" in output


def test_a_table_dropped_from_the_plan_or_a_ruling_from_the_record_is_found_out(season, tmp_path):
    def change(header, _):
        header["plan"]["tables"] = [
            table for table in header["plan"]["tables"] if set(table["bots"]) != {"random", "tips"}
        ]
        del header["rulings"][0]

    output = problems_in(season, tmp_path, change)
    assert "random and tips meet fewer than 1 time" in output
    assert "does not count, and no ruling says why" in output


def test_an_earlier_export_exposes_a_rewrite_that_is_consistent_in_itself(season, tmp_path):
    def change(_, games):
        counting_game(games)["time_left"] = [[0, 2, 500]]

    output = problems_in(season, tmp_path, change, "--export", season.folder / "early.jsonl")
    assert output.splitlines() == [
        f"Game {counting_game(season.lines[1:])['id']} has changed since the earlier export.",
        "Not verified: 1 problem.",
    ]


def test_code_in_an_audit_runs_only_when_allowed(season, tmp_path):
    header = json.loads(json.dumps(season.lines[0]))
    header["conditions"]["game"].update(name="game.py", source=f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "audit").write_text(json.dumps(header))
    assert "--run-game-code" in referee("verify", tmp_path / "audit", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_other_files_are_refused(season):
    assert "not an audit file" in referee("verify", season.folder / "early.jsonl", status=2).stderr


def cut_to_one_deal(lines):
    """A forgery that is consistent in itself, down to the standings."""
    header, *games = json.loads(json.dumps(lines))
    for holder in (header.get("terms", header["plan"]), *header["matches"]):
        holder["deals"] = 1
    games = [game for game in games if game["deal_number"] == 0]
    parsed = parse_header(json.dumps(header).encode())
    verifier = Verifier(parsed, load_game(parsed.conditions.game))
    assert list(verifier.check_games(json.dumps(game).encode() for game in games)) == []
    list(verifier.check_results())
    return header | {"standings": as_data(verifier.standings)["standings"]}, games


def write_audit(folder, *lines):
    (folder / "audit").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder / "audit"


@pytest.mark.parametrize("disguise", ["none", "as format 1", "without terms"])
def test_games_cut_out_by_lowering_the_plans_deals_break_the_published_hash(season, tmp_path, disguise):
    header, games = cut_to_one_deal(season.lines)
    if disguise != "none":
        older = header["terms"] | header["terms"]["lineup"] | {"meetings": 1}
        header |= {"format": 1, "anchor": None, "plan": older | {"tables": header["plan"]["tables"]}}
    if disguise == "without terms":
        header["secret"] = header["secret"][:64]
    audit = write_audit(tmp_path, header, *games)
    output = referee("verify", audit, "--hash", season.first["secret_hash"], status=1).stdout
    assert (
        "not the published" if disguise == "without terms" else "committed to deals = 2, but has 1"
    ) in output


def test_an_audit_with_no_commitment_has_its_terms_printed_with_a_warning(tmp_path):
    released = Path(__file__).parents[1] / "stored" / "format-1" / "audit.jsonl"
    header, games = cut_to_one_deal(list(map(json.loads, released.read_text().splitlines())))
    output = referee("verify", write_audit(tmp_path, header, *games)).stdout
    assert "Compare them with those announced: 3 entrants, 1 meeting of 1 deal" in output


def test_changed_terms_become_rulings_and_matches_of_unequal_length_are_pointed_out(tmp_path):
    play(write_ladder(tmp_path, ["random", "tips"], SHORT_GAME), "--season", "cup")
    file = write_ladder(tmp_path, ["random", "tips", "hasty"], SHORT_GAME, deals=1)
    assert [ruling["kind"] for ruling in play(file, "--season", "cup")["rulings"]] == ["terms"]
    output = close_and_verify(file, "cup")
    assert re.search(r"hasty enters version \w{8}; deals becomes 1", output)
    assert "of unequal length, from 1 to 2 deals" in output


def entries_of(header):
    return header["terms"]["lineup"]["entries"]


def leave_out_a_bot(header, _):
    plan = header["plan"]
    plan["left_out"] = [{"bot": "tips", "reason": ""}]
    plan["tables"] = [table for table in plan["tables"] if "tips" not in table["bots"]]


def drop_a_bot(header, games):
    plan, lineup = header["plan"], header["terms"]["lineup"]
    lineup["entries"] = [entry for entry in lineup["entries"] if entry["bot"] != "tips"]
    plan["tables"] = [table for table in plan["tables"] if "tips" not in table["bots"]]
    header["matches"] = [match for match in header["matches"] if "tips" not in match["table"]["bots"]]
    games[:] = [game for game in games if "tips" not in game["bots"]]


FORGERIES = {
    "committed to house status of bad": lambda header, _: entries_of(header)[0].update(house=True),
    "The standings list bad,": lambda header, _: header["standings"].insert(0, header["standings"][-1]),
    "The standings are in the order": lambda header, _: header["standings"].reverse(),
    "beats_next 0.1234": lambda header, _: header["standings"][0].update(beats_next=0.1234),
    "beats_next None": lambda header, _: header["standings"][0].pop("beats_next"),
    "lists the entry bad twice": lambda header, _: entries_of(header).append(entries_of(header)[0]),
    "A match is listed twice": lambda header, _: header["matches"].append(header["matches"][0]),
    "names the match 0000": lambda header, _: header["rulings"].insert(
        0, header["rulings"][0] | {"subject": "0000"}
    ),
    "tips has games, but is left out": leave_out_a_bot,
    "committed to anchor": lambda header, _: header["terms"].update(anchor={"bot": "tips", "elo": 0}),
    "committed to bot tips": drop_a_bot,
    "rulings that patch it": lambda header, _: header["conditions"].update(first_version="1"),
    "missing many of its 2000000 games": lambda header, _: header["terms"].update(deals=1_000_000),
}


@pytest.mark.parametrize("complaint", FORGERIES)
def test_a_forged_first_line_is_named(season, tmp_path, complaint):
    assert complaint in problems_in(season, tmp_path, FORGERIES[complaint])


def test_an_audit_quotes_nothing_of_a_bot_that_was_left_out(tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "bot.toml").write_text('language = "my secret opening"')
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME, bots=["odd"], deals=1)
    assert "my secret opening" in play(file, "--season", "cup")["excluded"][0]["reason"]
    assert "Left out: odd" in close_and_verify(file, "cup")
    assert "my secret opening" not in (tmp_path / "cup.audit").read_text()


def test_an_unfinished_season_is_closed_on_request_and_its_audit_shows_the_gap(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME, deals=1)
    play(file, "--season", "cup")
    referee("rule", file, "rematch", exported(file)[0]["match"], "--reason", "The host stalled.")
    referee("close", file, "--unfinished", "--out", tmp_path / "audit")
    assert "(closed)" in referee("standings", file).stdout
    assert referee("verify", tmp_path / "audit", status=1).stdout.count("is missing") == 2


def test_a_season_under_a_budget_resumes_and_every_stage_is_derived_again(tmp_path):
    def configure(budget):
        return digits_ladder(
            tmp_path, [1, 2, 3, 4, 5], "self.named[-1] %= 4", budget=budget, places=2, deals=1
        )

    first = play(configure(40), "--season", "cup")
    assert (first["games"], first["unfinished"]) == (40, False)
    assert play(configure(40), "--season", "cup")["played"] == 0
    file = configure(80)
    assert 0 < play(file, "--season", "cup")["played"] <= 40
    assert "budget becomes 80" in close_and_verify(file, "cup")

    header, *games = map(json.loads, (tmp_path / "cup.audit").read_text().splitlines())
    header["plan"]["stages"][1]["tables"].reverse()
    forged = referee("verify", write_audit(tmp_path, header, *games), "--run-game-code", status=1).stdout
    assert "Stage 2 of the budget does not follow" in forged

    header, *games = map(json.loads, (tmp_path / "cup.audit").read_text().splitlines())
    header["plan"]["stages"][-1]["missing"] = [match["id"] for match in header["matches"]]
    forged = referee("verify", write_audit(tmp_path, header, *games), "--run-game-code", status=1).stdout
    assert "stop for want of results that the audit has" in forged


def test_a_season_left_with_too_few_bots_for_a_table_verifies(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips", "hasty"], SHORT_GAME, players=3, meetings=1, deals=1)
    play(file, "--season", "cup")
    referee("rule", file, "disqualify", "hasty", "--reason", "Copied.")
    play(file, "--season", "cup")
    assert "the 0 that count" in close_and_verify(file, "cup")
