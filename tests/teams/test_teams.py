"""Teams' names, lists of teams, renaming and removing, with no server."""

import csv
import re
import shutil
from pathlib import Path

import pytest

from referee.errors import InputError
from referee.ladder.file import load_ladder
from referee.store.teams import UploadState, open_teams
from referee.teams.roster import SignUpRefused, add_teams, remove_teams, rename_team, sign_up, team_rows
from referee.teams.team_list import read_team_list
from tests.contests import freeze, ladder_with, run_as_printed, upload
from tests.ladders import referee, write_ladder
from tests.web.server.servers import season


@pytest.fixture
def ladder(tmp_path):
    return load_ladder(write_ladder(tmp_path, ["random"], "[server]\nmax_teams = 3\nsign_ups_per_hour = 2\n"))


def names(ladder):
    return [row.team for row in team_rows(ladder)]


@pytest.mark.parametrize(
    "name",
    ["Li\u043ens", "L\u0456ons", "Iions", "1ions", "LIONS", "Li0ns", "\uff2cions", "Lions\u3164", "randorn"],
    ids=ascii,
)
def test_a_name_that_looks_like_anothers_is_refused(ladder, name):
    add_teams(ladder, ["Lions"])
    with pytest.raises(InputError, match="the name of a"):
        add_teams(ladder, [name])


@pytest.mark.parametrize(
    "name", ["\u3164", "\u2800 \u2800", "\u0301", "\ufe0f", "\u200b", "a" + "\u0301" * 9], ids=ascii
)
def test_a_name_that_looks_blank_or_smeared_is_refused(ladder, name):
    with pytest.raises(InputError, match="cannot be a name"):
        add_teams(ladder, [name])


def test_names_that_only_resemble_each_other_are_allowed(ladder):
    honest = [
        "Lions",
        "Lion",
        "Líons",
        "Team 1",
        "Team 11",
        "Львы",
        "獅子",
        "शेरों",
        "أسود",
        "🦁",
        "❤️",
        "C++",
        "C#",
    ]
    assert list(add_teams(ladder, honest)) == honest


def test_a_team_cannot_take_the_name_of_a_version(tmp_path):
    ladder = load_ladder(write_ladder(tmp_path, [], '[versions]\ndeep = "random --depth 5"\n'))
    with pytest.raises(InputError, match="Deep is the name of a bot of the ladder file"):
        add_teams(ladder, ["Deep"])


@pytest.mark.parametrize("name", ["--help", "-1", "--", "it's $HOME"])
def test_the_commands_that_status_suggests_work_for_any_teams_name(tmp_path, name):
    ladder = ladder_with(tmp_path, season("One"))
    add_teams(ladder, [name])
    upload(ladder, name, "unchecked", UploadState.WAITING)
    ladder_with(tmp_path, season("One", 0))
    run_as_printed(re.search("referee teams reject .*", referee("status", ladder.path).stdout)[0])
    assert [(row.team, row.state) for row in team_rows(ladder)] == [(name, UploadState.FAILED)]


@pytest.mark.slow
def test_adding_a_revoked_team_points_to_reissue(ladder):
    add_teams(ladder, ["ants"])
    referee("teams", "revoke", ladder.path, "ants")
    with pytest.raises(InputError, match="referee teams reissue"):
        add_teams(ladder, ["Ants"])


@pytest.mark.parametrize(
    "text, column",
    [
        ("Foxes\nHerons, Inc.\nOwls\n", None),
        ("```text\nFoxes\nHerons, Inc.\nOwls\n```\n", None),
        ('Team\nFoxes\n"Herons, Inc."\nOwls\n', None),
        ('Team,Email\nFoxes,f@example.org\n"Herons, Inc.",h@example.org\nOwls,\n', None),
        ("Entries 2030;;\n;;\nName;Team name:;Year\nAda;Foxes;1\nBo;Herons, Inc.;2\n;;\nCy;Owls;3\n", None),
        (
            "E-mail\tteam_name\r\nf@example.org\t Foxes \r\nh@example.org\tHerons, Inc.\r\no@example.org\tOwls",
            None,
        ),
        ("Mannschaft;Ort\nFoxes;Ulm\nHerons, Inc.;Köln\nOwls;Hof\n", "mannschaft"),
        ("f@example.org;Foxes\nh@example.org;Herons, Inc.\no@example.org;Owls\n", "2"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_names_are_found_in_a_list_or_a_spreadsheets_export(text, column, encoding):
    assert read_team_list(text.encode(encoding), column).names == ["Foxes", "Herons, Inc.", "Owls"]


@pytest.mark.parametrize(
    "text, column, problem",
    [
        ("Mannschaft;Ort\nFoxes;Ulm\n", None, 'which column .* "Mannschaft", "Ort". Give --column'),
        ("Foxes,f@example.org\nHerons,h@example.org\n", None, "which column"),
        ("Team,Email\nFoxes,f@example.org\n", "Squad", 'no column is called "Squad"'),
        ("Squad,Email\nFoxes,f@example.org\n", "1", "seems to have a header"),
        ("Team,Email\nFoxes,f@example.org\n", "Email", "line 2: .* e-mail address"),
        ("Foxes\nOwls\nHerons h@example.org\n", None, "line 3: .* e-mail address"),
        ("Team,Email\nFoxes,f@example.org\n,h@example.org\n", None, "line 3 has no team's name"),
        ("Team,Email\nHerons, Inc.,h@example.org\n", None, "line 2: there are 3 cells"),
        ("Team,Team\nFoxes,Owls\n", None, "two columns"),
        ('Team,Town\nFoxes,"Ulm\nHerons,Hof\n', None, "line 2: a quote is never closed"),
        ("Name,Gruppe,Email\nAda Ek,Foxes,a@example.org\n", None, "which column .* Give --column"),
        ("PK\x03\x04", None, "workbook"),
    ],
    ids=range(12),
)
def test_a_doubtful_list_is_never_guessed_at(text, column, problem):
    with pytest.raises(InputError, match=problem):
        read_team_list(text.encode(), column)


def test_other_columns_come_back_beside_the_tokens_and_are_not_stored(ladder):
    sheet = "Email,Team,Note\nfoxes@example.org,Foxes,=1+1\nherons@example.org,Herons,\n"
    done = referee("teams", "add", ladder.path, "--from", "-", input=sheet)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["team"], row["Email"], row["Note"]) for row in rows] == [
        ("Foxes", "foxes@example.org", "'=1+1"),
        ("Herons", "herons@example.org", ""),
    ]
    with open_teams(ladder.folder) as teams:
        assert [teams.with_token(row["token"]) for row in rows] == ["Foxes", "Herons"]
    stored = b"".join(path.read_bytes() for path in ladder.folder.rglob("*") if path.is_file())
    assert b"Foxes" in stored and b"example.org" not in stored


def test_sign_ups_have_a_rate_and_a_cap(ladder):
    with open_teams(ladder.folder, write=True) as teams:
        for name in ("ants", "bees"):
            assert teams.with_token(sign_up(ladder, teams, f" {name} ")[1]) == name
        with pytest.raises(SignUpRefused, match="this hour") as refusal:
            sign_up(ladder, teams, "cats")
        assert 3000 < refusal.value.wait <= 3600
        add_teams(ladder, ["dogs"])
        with pytest.raises(SignUpRefused, match="full, with 3 teams"):
            sign_up(ladder, teams, "cats")


def test_a_renamed_team_keeps_its_token_its_uploads_and_its_old_name(ladder):
    token = add_teams(ladder, ["Foxs", "Owls"])["Foxs"]
    with open_teams(ladder.folder, write=True) as teams:
        sent, session = teams.receive("Foxs"), teams.sign_in(token)
        referee("teams", "rename", ladder.path, "foxs", "Foxes")
        assert teams.advance(sent, UploadState.PASSED, "digest", []), "a check under way still counts"
        assert teams.with_token(token) == teams.with_session(session) == "Foxes"
        assert list(teams.current()) == ["Foxes"]
        for team, name in (("Owls", "Foxs"), ("Owls", "foxes"), ("Foxes", "random")):
            with pytest.raises(InputError, match="is the name of"):
                rename_team(ladder, team, name)
        rename_team(ladder, "Foxes", "Vixens")
        assert teams.renamed() == {"Foxs": "Vixens", "Foxes": "Vixens"}
        rename_team(ladder, "Vixens", "Foxs")
        assert teams.names_of("Foxs") == ["Foxs", "Foxes", "Vixens"]


def test_only_a_team_that_entered_no_season_can_be_removed(ladder):
    token = add_teams(ladder, ["ants", "slip"])["slip"]
    upload(ladder, "ants", "ants")
    freeze(ladder_with(ladder.path.parent, season("One", 0)), "One")
    with open_teams(ladder.folder, write=True) as teams:
        sent = teams.receive("slip")
        rename_team(ladder, "ants", "bees")
        with pytest.raises(InputError, match="bees has entered the season One"):
            remove_teams(ladder, ["slip", "bees"])
        assert names(ladder) == ["bees", "slip"]
        referee("teams", "remove", ladder.path, "slip")
        add_teams(ladder, ["slip"])
        assert teams.with_token(token) is None
        assert teams.receive("slip").version == 1
        assert not teams.advance(sent, UploadState.PASSED, "the removed team's", [])


def test_a_released_teams_database_can_be_changed(tmp_path):
    old = shutil.copytree(Path(__file__).parent.parent / "stored" / "format-1", tmp_path / "old")
    ladder = load_ladder(old / "cup.toml", old / "results")
    rename_team(ladder, "Okapi", "Oryx")
    with open_teams(ladder.folder, write=True) as teams:
        assert teams.current()["Oryx"].version == 1
        assert teams.receive("Oryx").version == 2
