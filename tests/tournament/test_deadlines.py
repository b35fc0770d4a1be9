"""Deadlines, freezes, teams and the practice queue, with no server."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from referee.errors import InputError, RefereeError
from referee.ladder.entrants import find_bots, read_field
from referee.ladder.file import load_ladder
from referee.season.plan import Table
from referee.season.progress import Owed
from referee.season.season import Match
from referee.store.results import open_store
from referee.store.teams import UploadState, open_teams
from referee.teams.roster import add_teams, reject_upload, team_rows
from referee.tournament import deadlines
from referee.tournament.freezing import ChecksPending
from referee.tournament.queue import FairQueue
from referee.upkeep.backup import back_up
from tests.contests import close_and_verify, freeze, ladder_with, names, upload
from tests.ladders import exported, play, referee
from tests.web.server.servers import season, tokens_of


def frozen(ladder, label):
    return {one.bot: one.digest for one in freeze(ladder, label).entries}


@pytest.mark.parametrize(
    "keys, utc",
    [
        ("deadline = 2030-07-01T18:00:00+05:30", "12:30"),
        ("deadline = 2030-07-01 18:00:00Z", "18:00"),
        ('deadline = 2030-07-01T18:00:00\nzone = "Europe/Berlin"', "16:00"),
        ('deadline = 2030-01-01T18:00:00\nzone = "Europe/Berlin"', "17:00"),
        ('deadline = 2030-10-27T02:30:00+01:00\nzone = "Europe/Berlin"', "01:30"),
    ],
)
def test_a_deadline_has_an_offset_or_a_zone(tmp_path, keys, utc):
    [listed] = ladder_with(tmp_path, f'[[seasons]]\nlabel = "One"\n{keys}\n').file.seasons
    assert f"{listed.due:%H:%M}" == utc


@pytest.mark.parametrize(
    "seasons, problem",
    [
        (season("A", at=datetime(2030, 1, 1)), r"seasons\[0\].deadline: has no time zone"),
        (season("A", at=datetime(2030, 1, 1).date()), "Use a date and time"),
        (season("A", at=datetime(2030, 1, 1), zone="Mars/Olympus"), "no zone called Mars/Olympus"),
        (season("A", at=datetime(2030, 1, 1), zone="../etc"), "no zone called"),
        (season("A", at=datetime(2030, 1, 1), zone="Europe"), "no zone called"),
        (season("A", at=datetime(2030, 3, 31, 2, 30), zone="Europe/Berlin"), "twice or never"),
        (season("A", at=datetime(2030, 10, 27, 2, 30), zone="Europe/Berlin"), "twice or never"),
        (season("A", at=datetime(2030, 1, 1, tzinfo=UTC), zone="Asia/Tokyo"), "not that of Asia/Tokyo"),
        (season("A", at=datetime(1, 1, 1, tzinfo=UTC)), "in the year 1"),
        (season("<A>"), r"seasons\[0\].label: use up to 64"),
        (season("A") + season("A", 7200), "listed twice"),
        (season("A", 7200) + season("B"), "List the seasons in order"),
        (season("A", best=4), "no earlier table"),
        ("[server]\nupload_mb = 0\n", "server.upload_mb: is 0"),
    ],
    ids=range(14),
)
def test_a_wrong_season_is_explained(tmp_path, seasons, problem):
    with pytest.raises(InputError, match=problem):
        ladder_with(tmp_path, seasons)


def test_a_deadline_freezes_the_last_passing_upload_before_it_for_good(tmp_path):
    ladder = ladder_with(tmp_path, season("One"))
    add_teams(ladder, ["ants", "bees", "gone", "late"])
    upload(ladder, "ants", "first")
    ants, bees = upload(ladder, "ants", "second"), upload(ladder, "bees", "bees", UploadState.WAITING)
    upload(ladder, "ants", "third", UploadState.FAILED)
    upload(ladder, "gone", "passed")
    upload(ladder, "gone", "unchecked", UploadState.WAITING)
    with pytest.raises(InputError, match="takes entries until"):
        frozen(ladder, "One")

    late = upload(ladder, "late", "on the stroke")
    upload(ladder, "ants", "too late to wait for", UploadState.WAITING)
    ladder = ladder_with(tmp_path, season("One", at=late.received), season("Two", 0))
    with open_teams(ladder.folder, write=True) as teams:
        teams.revoke("gone")
        with pytest.raises(ChecksPending, match="waits for the checks"):
            frozen(ladder, "One")
        teams.advance(bees, UploadState.PASSED, bees.digest, [])
    assert frozen(ladder, "One") == {"ants": ants.digest, "bees": bees.digest}

    reject_upload(ladder, "ANTS", 4, "Its check never ends")
    assert frozen(ladder, "Two") == {"ants": ants.digest, "bees": bees.digest, "late": late.digest}
    moved = ladder_with(tmp_path, season("One"), house=["random"])
    assert frozen(moved, "One") == {"ants": ants.digest, "bees": bees.digest}
    assert deadlines.season_after(moved, datetime.now(UTC)) is None


@pytest.mark.parametrize("clock", [1798192598.6028378, 1798192598.6028383])
def test_an_upload_is_judged_by_the_time_on_its_receipt(tmp_path, monkeypatch, clock):
    ladder = ladder_with(tmp_path)
    add_teams(ladder, ["ants"])
    monkeypatch.setattr("time.time", lambda: clock)
    received = upload(ladder, "ants", "on the stroke").received
    with open_teams(ladder.folder) as teams:
        assert list(teams.current(received)) == []
        assert list(teams.current(received + timedelta(microseconds=1))) == ["ants"]


@pytest.mark.slow
def test_the_ladder_command_plays_uploads_and_a_hidden_season_stays_hidden(tmp_path):
    ladder = ladder_with(tmp_path, deals=1)
    add_teams(ladder, ["ants", "bees", "cats"])
    for team in ("ants", "bees", "cats"):
        upload(ladder, team, team)
    seasons = season("Heats", 0, hidden=True), season("Final", 0, best=2)
    upload(ladder, "ants", "after the deadlines")
    ladder = ladder_with(tmp_path, *seasons, deals=1, duplicate=True)

    def public():
        with open_store(ladder.folder) as store:
            return [one.label for one in deadlines.public_seasons(ladder, store)]

    with pytest.raises(RefereeError, match="Play that first"):
        frozen(ladder, "Final")
    with pytest.raises(RefereeError, match="not played to its end"):
        deadlines.release(ladder, "Heats")
    assert [play(ladder.path, *label)["played"] for label in ([], ["--season", "Heats"])] == [6, 6]
    # The three play alike, and so tie for the last place.
    assert len(play(ladder.path, "--season", "Final")["standings"]) == 3
    with open_store(ladder.folder) as store:
        differing = set(store.season("Heats").entries) ^ set(next(store.open_ladders(None)).entries)
    assert {entry.bot for entry in differing} == {"ants"}
    assert public() == [None]
    ladder = ladder_with(tmp_path, season("Final", 0))
    assert public() == [None], "the final stays hidden, though its source is no longer listed"
    deadlines.release(ladder, "Heats")
    assert public() == ["Final", "Heats", None]
    with pytest.raises(InputError, match="is not hidden"):
        deadlines.release(ladder, "Heats")


def test_no_team_takes_a_house_bots_name(tmp_path):
    add_teams(ladder_with(tmp_path), ["tips"])
    ladder = ladder_with(tmp_path, house=["random", "tips"])
    with pytest.raises(InputError, match="a bot of the ladder file"):
        add_teams(ladder, ["Random"])
    upload(ladder, "tips", "an impostor")
    field = read_field(ladder, find_bots(ladder, print), ladder.shelf)
    assert [(one.name, one.house) for one in field.entrants] == [("random", True), ("tips", True)]
    assert [left.bot for left in field.excluded] == ["tips"]


@pytest.mark.parametrize("bad", ["ANTS", "old", " ", "a\u202eb", "\udcff", "x" * 101], ids=ascii)
def test_teams_are_added_all_or_none(tmp_path, bad):
    ladder = ladder_with(tmp_path)
    add_teams(ladder, ["old"])
    with pytest.raises(InputError, match="No team was added"):
        add_teams(ladder, ["ants", bad])
    assert [row.team for row in team_rows(ladder)] == ["old"]


@pytest.mark.slow
def test_many_teams_come_from_a_list_as_windows_saves_it(tmp_path):
    ladder, names = ladder_with(tmp_path), ["Zoë, Inc.", *(f"team {number}" for number in range(200))]
    (tmp_path / "list").write_text("\r\n".join([*names, "", " =1+1 "]), "utf-16")
    tokens = tokens_of(referee("teams", "add", ladder.path, "--from", tmp_path / "list"))
    assert list(tokens) == [*names, "'=1+1"]
    assert len(set(tokens.values())) == 202
    missing = referee("teams", "list", ladder.path, "--missing", "--format", "json")
    assert len(json.loads(missing.stdout)) == 202


def test_an_upload_that_cannot_be_saved_is_refused_and_holds_up_no_deadline(tmp_path):
    ladder = ladder_with(tmp_path)
    add_teams(ladder, ["ants"])
    ladder.shelf.touch()
    with pytest.raises(RefereeError, match="Cannot save"):
        upload(ladder, "ants", "lost")
    assert [(row.state, row.unchecked) for row in team_rows(ladder)] == [(None, 0)]


def test_a_backup_holds_what_is_only_in_the_log_so_far(tmp_path):
    ladder = ladder_with(tmp_path)
    with open_teams(ladder.folder, write=True):  # keeps the write-ahead log from being folded in
        [token] = add_teams(ladder, ["ants"]).values()
        taken = upload(ladder, "ants", "saved")
        back_up(ladder, tmp_path / "copy")
    restored = load_ladder(ladder.path, tmp_path / "copy")
    assert [one.source().digest for one in read_field(restored, {}, restored.shelf).entrants] == [
        taken.digest
    ]
    with open_teams(restored.folder) as teams:
        assert teams.with_token(token) == "ants"
    with pytest.raises(InputError, match="exists already"):
        back_up(ladder, tmp_path / "copy")


def owed(team, count, version=1):
    tables = [Table((team, f"house{number}"), 0) for number in range(count)]
    return [Owed(Match(f"{table}{version}", table, ("", ""), 0, b""), range(1)) for table in tables]


def play_from(queue, matches, seconds):
    played = []
    while len(played) < matches and (debt := next(queue.lane(), None)):
        played.append(debt.match.table.bots[0])
        queue.finish(debt, seconds.get(played[-1], 1))
    return played


def test_practice_time_is_shared_equally_however_slow_a_bot_is():
    queue = FairQueue()
    queue.refill(owed("slow", 50) + owed("quick", 50), ["slow", "quick"])
    assert play_from(queue, 22, {"slow": 10}).count("slow") == 2


def test_uploading_again_cancels_the_old_matches_and_gains_no_turn():
    queue, patient, played = FairQueue(), owed("patient", 50), []
    for version in range(20):
        queue.refill(owed("eager", 50, version) + patient[played.count("patient") :], ["patient", "eager"])
        played += play_from(queue, 1, {})
    assert played.count("eager") == 10
    queue.replaced = {"eager"}
    assert play_from(queue, 100, {}) == ["patient"] * 40
    assert not queue


def test_a_newcomer_shares_the_tables():
    queue, old = FairQueue(), owed("old", 50)
    queue.refill(old, ["old"])
    play_from(queue, 20, {})
    running = next(queue.lane(), None)
    queue.refill([*old[21:], *owed("new", 50)], ["old", "new"])
    queue.finish(running, 1)
    assert play_from(queue, 11, {}).count("new") == 6
    assert play_from(queue, 100, {}).count("old") == 24


@pytest.mark.slow
def test_a_teams_queue_holds_up_only_itself(tmp_path):
    ladder = ladder_with(tmp_path, house=["random"], deals=1)
    add_teams(ladder, ["ants", "hasty", "slow"])
    upload(ladder, "ants", "ants")
    upload(ladder, "hasty", "never needs a check", UploadState.WAITING)
    upload(ladder, "hasty", "supersedes it")
    good = upload(ladder, "slow", "still in the queue", UploadState.WAITING)
    upload(ladder, "slow", "checked first", UploadState.FAILED)
    ladder = ladder_with(tmp_path, season("One", 0), house=["random"], deals=1)

    begun = referee(
        "ladder", ladder.path, "--season", "One", "--sandbox", "process", "--format", "json", status=1
    )
    assert "waits for the checks of slow" in begun.stderr
    assert (json.loads(begun.stdout)["games"], json.loads(begun.stdout)["unfinished"]) == (6, True)
    assert "unfinished" in referee("close", ladder.path, status=1).stderr

    with open_teams(ladder.folder, write=True) as teams:
        teams.advance(good, UploadState.PASSED, good.digest, [])
    referee("teams", "rename", ladder.path, "slow", "steady")
    ended = play(ladder.path, "--season", "One")
    assert (sorted(names(ended)), ended["played"]) == (["ants", "hasty", "random", "slow"], 6)
    assert f"slow enters version {good.digest[:8]}" in close_and_verify(ladder.path, "One")


@pytest.mark.slow
def test_a_listed_season_has_its_own_settings_and_keeps_them_once_begun(tmp_path):
    house, own = ["random", "tips", "hasty"], "rules = { hand_size = 2 }\nlimits = { memory_mb = 99 }\n"
    ladder = ladder_with(tmp_path, season("One", 0, players=3, deals=1), own, house=house, meetings=1)
    play(ladder.path, "--season", "One"), play(ladder.path)

    def seen(label):
        games = exported(ladder.path, "--season", label)
        limits = games[0]["limits"]
        return (
            len(games),
            len(games[0]["bots"]),
            games[0]["rules"]["hand_size"],
            limits["memory_mb"],
            limits["move_ms"],
        )

    assert (seen("One"), seen("")) == ((3, 3, 2, 99, 30_000), (12, 2, 3, 256, 30_000))
    ladder_with(tmp_path, season("One", 0, deals=2), deals=9)
    assert play(ladder.path, "--season", "One")["played"] == 3
    assert seen("One") == (6, 3, 2, 99, 30_000)
    assert "deals becomes 2" in close_and_verify(ladder.path, "One")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("limits = { move = 5 }", r"seasons\[0\]: limits.move: unknown key. Did you mean move_ms"),
        ("rules = { hand_size = 0 }", r"seasons\[0\]: .*hand_size: is 0"),
        ('budget = "soon"', r"seasons\[0\].budget: is 'soon'. Use a number of games"),
    ],
)
def test_a_seasons_own_settings_are_checked_when_the_file_is_read(tmp_path, keys, problem):
    with pytest.raises(InputError, match=problem):
        ladder_with(tmp_path, season("One"), keys)
