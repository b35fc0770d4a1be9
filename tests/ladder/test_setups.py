"""Which of a game's files each season gets, and which of them make it another game."""

import json
import shutil

import attrs
import pytest

from referee.errors import GameError, InputError
from referee.games.loading.folder import read_folder
from referee.ladder.file import load_ladder
from referee.season.conditions import conditions_of
from referee.settings import to_json
from referee.shipped import NEW_GAME
from tests.contests import close_and_verify
from tests.games.folders import ROOT, copy_of, hills, write_files
from tests.ladders import exported, play, referee, write_ladder

PRIVATE = ["private/a.txt", "private/final/maps/b.txt", "private/sprint/c.txt", "maps/Private/d.txt"]


def listed(label, day, private=None):
    key = "" if private is None else f"private = {private}\n"
    return f'[[seasons]]\nlabel = "{label}"\ndeadline = 2099-01-0{day}T00:00:00Z\n{key}'


def ladder_in(folder, extra="", **settings):
    if not (folder / "hills").exists():
        copy_of(NEW_GAME, folder / "hills", dict.fromkeys(PRIVATE, "secret"))
    return load_ladder(write_ladder(folder, (), extra, game="hills", **settings))


def readable(setup):
    """The private files that the game's own code can find."""
    return "".join(sorted(file.stem for file in setup.game.folder.rglob("*.txt")))


def test_a_season_has_the_private_files_that_it_names_or_else_those_at_the_top(tmp_path):
    seasons = listed("Warm-up", 1) + listed("Sprint", 2, []) + listed("Final", 3, ["private/final/*"])
    ladder = ladder_in(tmp_path, seasons, private=["private/a.txt"])
    found = [readable(ladder.setup_of(label)) for label in (None, "Unlisted", "Warm-up", "Sprint", "Final")]
    assert found == ["a", "a", "a", "", "b"]
    assert readable(ladder.setup_of("Final").published()) == ""
    assert readable(ladder_in(tmp_path, seasons).setup) == ""


@pytest.mark.parametrize(
    ("patterns", "files"),
    [
        (["**"], "abcd"),
        (["private/*.txt"], "a"),
        (["./private/final/", "maps"], "bd"),
        (["private/**/[bc].txt"], "bc"),
    ],
)
def test_patterns_match_as_in_a_shell_and_a_folder_stands_for_its_files(patterns, files, tmp_path):
    assert readable(ladder_in(tmp_path, private=patterns).setup) == files


def test_private_files_that_nothing_speaks_of_are_refused_with_both_remedies(tmp_path):
    with pytest.raises(InputError, match=r'private/final/\*"\] to that season.*\["\*\*"\] at the top'):
        ladder_in(tmp_path, listed("Final", 1))


@pytest.mark.parametrize("pattern", ["private/finale/*", "hills/private/*", "game.py", "", "../*", "a\0"])
def test_a_pattern_that_matches_no_private_file_is_refused(pattern, tmp_path):
    with pytest.raises(InputError, match=r"private: .*matches no private file"):
        ladder_in(tmp_path, private=["private/a.txt", pattern])


def test_a_wrong_pattern_names_its_season_and_a_game_with_no_folder_has_nothing_to_match(tmp_path):
    with pytest.raises(InputError, match=r"seasons\[0\]: private: x matches no"):
        ladder_in(tmp_path, listed("Final", 1, ["x"]))
    with pytest.raises(InputError, match="matches no private file"):
        load_ladder(write_ladder(tmp_path, private=["*"]))


def test_only_what_plays_in_a_season_makes_its_conditions(tmp_path):
    def conditions():
        return conditions_of(ladder_in(tmp_path, private=["private/a.txt"]).setup, "process")

    first = conditions()
    others = ["rules.md", "viewer.js", "viewer.css", "pictures/a.png", "kits/c/a.c", "house_bots/new/a.py"]
    write_files(tmp_path / "hills", dict.fromkeys([*others, "private/final/maps/b.txt"], "edited"))
    assert (conditions().fingerprint, conditions().differences(first)) == (first.fingerprint, [])
    for path in ("private/a.txt", "maps/kits/new"):
        before = conditions()
        write_files(tmp_path / "hills", {path: "edited"})
        assert conditions().differences(before) == ["game"]


def test_a_season_whose_digest_covers_its_extras_is_still_of_the_same_game(tmp_path):
    now = conditions_of(ladder_in(tmp_path, private=["**"]).setup, "process")
    stored = attrs.evolve(now, game=attrs.evolve(now.game, files=read_folder(tmp_path / "hills"), extras=()))
    assert stored.game_digest != now.game_digest
    assert stored.differences(now) == []


def test_a_house_bot_keeps_its_own_private_files_which_are_never_stored(tmp_path):
    copy_of(NEW_GAME, tmp_path / "hills", {"house_bots/boss/private/weights": "secret-weights"})
    setup = ladder_in(tmp_path).setup
    assert (setup.house_bots()["boss"] / "private/weights").read_text() == "secret-weights"
    assert b"secret-weights" not in to_json(conditions_of(setup, "process"))


def test_a_game_that_reads_an_extra_is_told_why_it_is_not_there(tmp_path):
    reading = hills(
        "        super().__init__(players, rules)", "        (self.folder / 'rules.md').read_text()"
    )
    copy_of(NEW_GAME, tmp_path / "hills", {"game.py": reading})
    with pytest.raises(
        GameError, match=r"game.py, line \d+: it reads rules.md, which is no part of what plays"
    ):
        ladder_in(tmp_path)


def test_a_season_of_format_2_keeps_the_private_files_and_the_extras_that_it_began_with(tmp_path):
    file = shutil.copytree(ROOT / "tests/stored/private-2", tmp_path / "old") / "ladder.toml"
    bonus, before = (file.parent / "digits/private/bonus.txt").read_text(), exported(file, "--season", "cup")
    assert 'private = ["**"]' in referee("ladder", file, "--season", "cup", status=2).stderr
    file.write_text("private = []\n" + file.read_text().replace("deals = 1", "deals = 2"))
    write_files(file.parent / "digits", {"rules.md": "Mended.", "private/bonus.txt": "99"})
    play(file, "--season", "cup")
    after = exported(file, "--season", "cup")
    assert {game["game_digest"] for game in after} == {before[0]["game_digest"]}
    assert len(after) == 12
    assert all(game["scores"] == [int(bot[1]) + int(bonus) for bot in game["bots"]] for game in after)
    assert "Verified" in close_and_verify(file, "cup")
    assert f'"private/bonus.txt","text":{json.dumps(bonus)}' in file.with_name("cup.audit").read_text()
