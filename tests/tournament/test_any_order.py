"""Random sequences of all that can happen to a chain of seasons. After each step, the promises must hold."""

import json
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from referee.store.teams import UploadState, open_teams
from tests.desk import Desk

LABELS = ("By hand", "Heats", "Final", "Cup")
TEAMS, FOLDERS = ("Ants", "Bees", "Cats"), ("x", "y", "z")
FAR = datetime(2100, 1, 1, tzinfo=UTC)
labels, digits, picks = st.sampled_from(LABELS), st.integers(0, 9), st.integers(0, 99)


class Contest(RuleBasedStateMachine):
    """A season run by hand; heats and a final with deadlines; and a knock-out drawn from the final."""

    closed_in_all_runs = 0

    def __init__(self):
        super().__init__()
        self.desk = Desk(Path(tempfile.mkdtemp()))
        self.deadlines = {"Heats": FAR, "Final": FAR}
        self.settings, self.deals = {"rules": {"die": 4}}, 1
        self.unchecked, self.seen, self.audits = [], {}, {}

    def teardown(self):
        shutil.rmtree(self.desk.folder)

    def write(self):
        self.desk.write(
            {"label": "Heats", "deadline": self.deadlines["Heats"]},
            {
                "label": "Final",
                "deadline": self.deadlines["Final"],
                "best": 4,
                "deals": self.deals,
                "hidden": True,
            },
            {"label": "Cup", "best": 3, "format": "double-knockout"},
            **self.settings,
        )

    @initialize(budget=st.booleans(), played=st.integers(0, 4))
    def begin(self, budget, played):
        self.settings |= {"budget": 40} if budget else {}
        self.desk.bots(x=2, y=4, z=6)
        self.desk.upload("Ants", 3), self.desk.upload("Bees", 5)
        self.write()
        for label in LABELS[:played]:
            self.pass_a_deadline() if label in self.deadlines else None
            self.desk.play(label)

    @rule(folder=st.sampled_from(FOLDERS), digit=digits, how=st.sampled_from(["edit", "break", "remove"]))
    def change_a_bot(self, folder, digit, how):
        shutil.rmtree(path := self.desk.folder / "bots" / folder, ignore_errors=True)
        if how != "remove":
            self.desk.bots(**{folder: digit})
        if how == "break":
            (path / "bot.toml").write_text("language = ")

    @rule(
        setting=st.sampled_from(
            [
                *({"deals": deals} for deals in (1, 2)),
                *({"meetings": meetings} for meetings in (1, 2)),
                *({"budget": games} for games in (40, 60)),
                *({"rank_by": measure} for measure in ("elo", "score")),
                {"anchor": {"bot": "Ants", "elo": 1000}},
                {"guests": ["Bees"]},
            ]
        ),
        deals=st.integers(1, 2),
    )
    def edit_the_file(self, setting, deals):
        self.settings, self.deals = self.settings | setting, deals
        self.write()

    @rule(team=st.sampled_from(TEAMS), digit=digits, verdict=st.sampled_from(["passed", "failed", "waiting"]))
    def upload(self, team, digit, verdict):
        taken = self.desk.upload(team, digit, UploadState(verdict))
        self.unchecked += [taken] * (verdict == "waiting")

    @rule(verdict=st.sampled_from([UploadState.PASSED, UploadState.FAILED]))
    def end_the_checks(self, verdict):
        with open_teams(self.desk.ladder.folder, write=True) as teams:
            while self.unchecked:
                teams.advance(upload := self.unchecked.pop(), verdict, upload.digest, [])

    @rule()
    def pass_a_deadline(self):
        if label := next((label for label, deadline in self.deadlines.items() if deadline == FAR), None):
            self.deadlines[label] = datetime.now(UTC)
            self.write()

    @rule(
        label=labels,
        matches=st.sampled_from([0, 1, 3, sys.maxsize, sys.maxsize]),
        failing=st.sets(st.just("x")),
    )
    def play(self, label, matches, failing):
        self.desk.runner.matches_left, self.desk.runner.failing = matches, failing
        before = self.desk.states().get(label)
        done = self.desk.attempt("ladder", self.desk.file, "--season", label, "--format", "json")
        self.desk.runner.matches_left = sys.maxsize
        if done.out:
            table, state = json.loads(done.out), self.desk.states()[label]
            assert (done.status == 0) == (state == "played") == (not table["unfinished"])
            assert state != "unfinished", "a whole run leaves nothing that it could have played"
            if before == "played" and table["rulings"] == self.seen[label][0]["rulings"]:
                assert table["played"] == 0

    @rule(
        label=labels,
        kind=st.sampled_from(["void", "rematch", "disqualify", "enter"]),
        pick=picks,
        dry=st.booleans(),
    )
    def make_a_ruling(self, label, kind, pick, dry):
        if games := self.seen.get(label, (None, []))[1]:
            game = games[pick % len(games)]
            subjects = {"disqualify": game["bots"][:1], "enter": [TEAMS[pick % 3], 1 + pick % 2]}
            words = [kind, *subjects.get(kind, [game["match"]]), "--season", label, "--reason", "Because."]
            done = self.desk.attempt("rule", self.desk.file, *words, *["--dry-run"] * dry)
            if dry or done.status:
                assert {one: self.desk.table(one) for one in self.seen} == {
                    one: self.seen[one][0] for one in self.seen
                }

    @rule(label=labels, pick=picks)
    def follow_a_remedy(self, label, pick):
        if remedies := [one for one in self.desk.remedies(label) if " rule " in one]:
            self.desk.follow(remedies[pick % len(remedies)])
            assert self.desk.states()[label] != "blocked"

    @rule(label=labels)
    def close(self, label):
        state, audit = self.desk.states().get(label), self.desk.folder / "audit"
        done = self.desk.attempt("close", self.desk.file, "--season", label, "--out", audit)
        assert (done.status == 0) == (state in ("played", "closed")), done.said
        if done.status == 0:
            self.desk.verify(audit)
            assert self.audits.setdefault(label, audit.read_bytes()) == audit.read_bytes()
            audit.unlink()
            Contest.closed_in_all_runs += 1

    @invariant()
    def all_agree_and_nothing_changes_in_silence(self):
        for season in self.desk.status()["seasons"]:
            if (label := season["label"]) is None or season["state"] in ("taking entries", "due"):
                continue
            table, games = self.desk.table(label), self.desk.games(label)
            assert table["games"] == season["games"] == len(games)
            assert table["unfinished"] == (season["state"] not in ("played", "closed"))
            assert bool(table["closed"]) == (season["state"] == "closed")
            before, earlier_games = self.seen.get(label, (table, games))
            assert table["rulings"][: len(before["rulings"])] == before["rulings"]
            if before["closed"] or table["rulings"] == before["rulings"]:
                assert all(game in games for game in earlier_games)
                if not before["unfinished"]:
                    assert (games, rows_of(table)) == (earlier_games, rows_of(before))
            if before["closed"]:
                assert table | {"standings": 0} == before | {"standings": 0}
            self.seen[label] = table, games

    @invariant()
    def a_played_knock_out_has_those_who_qualify_now(self):
        cup = self.seen.get("Cup", [None])[0]
        if cup and not (
            cup["unfinished"] or cup["closed"] or "keep" in [one["kind"] for one in cup["rulings"]]
        ):
            final = self.desk.table("Final")
            qualified = {row["bot"] for row in final["standings"] if row["rank"] and row["rank"] <= 3}
            assert not final["unfinished"]
            assert {row["bot"] for row in cup["standings"]} == qualified - {
                left["bot"] for left in cup["excluded"]
            }


def rows_of(table):
    """The change since the season before is that season's doing."""
    return [row | {"change": None} for row in table["standings"]]


@pytest.mark.parametrize("runs", [8, pytest.param(40, marks=pytest.mark.slow)])
def test_whatever_happens_in_any_order_the_promises_hold(runs):
    chosen = settings(
        max_examples=runs,
        stateful_step_count=25,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    Contest.closed_in_all_runs = 0
    run_state_machine_as_test(Contest, settings=chosen)
    assert Contest.closed_in_all_runs
