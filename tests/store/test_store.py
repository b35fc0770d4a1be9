"""The results folder on other people's disks."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from referee.bots.entrant import take_in
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.needs import Pins
from referee.errors import RefereeError
from referee.ladder.file import load_ladder
from referee.play.match import MatchResult
from referee.sandbox.spec import SandboxSpec
from referee.store.database import sole_writer
from referee.store.results import open_store
from tests.conftest import missing
from tests.contests import digits_ladder, names, naming
from tests.ladders import COMMAND, exported, play, referee


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    file = digits_ladder(tmp_path_factory.mktemp("played"), [1, 2], deals=1)
    play(file, "--season", "cup")
    return file


@pytest.fixture
def file(played, tmp_path):
    return shutil.copytree(played.parent, tmp_path / "copy") / played.name


def test_a_store_cut_to_nothing_is_not_a_new_one(file):
    store = file.with_suffix(".results") / "results.sqlite"
    store.write_bytes(b"")
    for command in (["ladder", "--sandbox", "process"], ["standings"]):
        assert "cut to 0 bytes" in referee(*command, file, status=1).stderr
    assert store.read_bytes() == b""


def test_a_store_is_called_damaged_only_when_sqlite_says_so(file):
    with (
        pytest.raises(RefereeError, match=r"UNIQUE.*unharmed"),
        open_store(file.with_suffix(".results"), write=True) as store,
    ):
        store.add_season(store.season("cup"), seeded=False)


def test_a_ladder_keeps_out_the_practice_of_a_server_that_starts_later(file, tmp_path):
    practice = load_ladder(file).practice_lock
    shutil.rmtree(practice)
    probe = f"flock -n {practice}/lock true || touch {tmp_path}/held\nwhile".encode()
    (file.parent / "bots" / "b3.sh").write_bytes(naming(3).replace(b"while", probe, 1))
    play(file)
    assert (tmp_path / "held").exists()
    with sole_writer(practice):
        assert "Another run is writing" in referee("ladder", file, "--sandbox", "process", status=1).stderr


@pytest.mark.parametrize("stored", ["already", "not yet"])
def test_secrets_are_private_in_a_folder_that_is_open_to_all(file, stored):
    folder = file.with_suffix(".results")
    if stored == "not yet":
        shutil.rmtree(folder)
        folder.mkdir()
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)
    play(file)
    assert [(folder / name).stat().st_mode & 0o007 for name in ("results.sqlite", "sources")] == [0, 0]


def test_results_are_read_from_a_read_only_folder(file, tmp_path_factory):
    released = shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", file.parent / "released")
    script = f'mount --bind -o ro {file.parent} {file.parent} && ! touch {file} 2>/dev/null && exec "$@"'
    read_only = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*read_only, "true"]).returncode:
        missing("this user cannot mount a folder read-only")
    for arguments in (
        ["standings", file],
        ["status", file],
        ["standings", released / "cup.toml", "--data", released / "results"],
    ):
        done = subprocess.run([*read_only, *COMMAND, *arguments], capture_output=True, text=True)
        assert (done.returncode, done.stderr, "Games" in done.stdout) == (0, "", True)
    copy = tmp_path_factory.mktemp("elsewhere") / "copy"
    subprocess.run([*read_only, *COMMAND, "backup", file, "--out", copy], check=True)
    assert exported(copy / "ladder.toml") == exported(file) != []


@pytest.mark.parametrize("command", ["standings", "export"])
def test_results_are_read_with_stdout_closed(file, command):
    assert referee(command, file, preexec_fn=lambda: os.close(1)).stderr == ""


@pytest.mark.slow
def test_a_backup_runs_by_itself_elsewhere(file, tmp_path):
    text = file.read_text().replace("house_bots = []", 'house_bots = ["bots/b2.sh"]')
    file.write_text(text + '[versions]\ntwin = "bots/b1.sh --flag"\n')
    before, games = play(file), exported(file, "--season", "cup")
    referee("backup", file, "--out", tmp_path / "backup")
    shutil.rmtree(file.parent)
    restored = (tmp_path / "backup").rename(tmp_path / "moved") / "ladder.toml"
    assert play(restored) == before | {"played": 0}
    assert sorted(names(before)) == ["b1", "b2", "twin"]
    assert exported(restored, "--season", "cup") == games


def test_a_bots_package_versions_are_kept_once_none_is_missing(file, tmp_path):
    (tmp_path / "needy").mkdir()
    (tmp_path / "needy" / "main.py").write_text("import six")
    (tmp_path / "needy" / "requirements.txt").write_text("six")
    bot, sandbox = take_in(tmp_path / "needy", tmp_path, LANGUAGES), SandboxSpec("docker")
    lacking, first, newer = Pins(left_out=("six",)), Pins(wheels=("six=1.16",)), Pins(wheels=("six=1.17",))
    with open_store(file.with_suffix(".results"), write=True) as store:
        store.builds.save_pins(bot, sandbox, lacking)
        assert (store.builds.pins(bot, sandbox), store.builds.complete_pins(bot, sandbox)) == (lacking, None)
        for pins in (first, newer):
            store.builds.save_pins(bot, sandbox, pins)
        assert store.builds.pins(bot, sandbox) == first
        assert store.builds.pins(bot, SandboxSpec("docker", dependencies=False)) is None


def test_the_table_says_so_if_bots_were_not_kept_on_their_core(file):
    assert "could not keep" not in referee("standings", file).stdout
    with open_store(file.with_suffix(".results"), write=True) as store:
        season = store.season()
        (match,), ((part,),) = season.matches(), store.parts(season).values()
        roaming = MatchResult(
            store.games(part), part.ranks, part.scores, store.reports(part), 1.0, True, pinned=False
        )
        store.save_part(season, match, range(1, 2), roaming)
    assert "could not keep some bots on their table's core" in referee("standings", file).stdout
