"""Organisers' own games, starting from the very code in the guide."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from referee.errors import GameError, InputError
from referee.games.loading.registry import GameSpec, load_game
from referee.shipped import house_bots
from tests.ladders import exported, play, referee, write_ladder
from tests.web.site.replay_pages import unpacked_text

ROOT = Path(__file__).parents[2]


def from_guide(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/games.md").read_text(), re.DOTALL)[1]


AUCTION = from_guide("python")


def changed(old, new):
    assert old in AUCTION
    return AUCTION.replace(old, new)


def add_any_game_bots(folder):
    shutil.copytree(house_bots()["random"], folder / "bots/random")
    shutil.copytree(ROOT / "sample_bots/kits/python", folder / "bots/kit")


def ladder_of(folder, game, **settings):
    add_any_game_bots(folder)
    return write_ladder(folder, house=(), game=game, house_bots=["bots/*"], **settings)


def load(source, players=2, **rules):
    return load_game(GameSpec("mine.py", players, rules, source))


@pytest.mark.slow
def test_the_guide_runs_as_written_in_docker(tmp_path, engine):
    (tmp_path / "auction.py").write_text(AUCTION)
    (tmp_path / "auction.toml").write_text(from_guide("toml"))
    add_any_game_bots(tmp_path)
    for line in from_guide("sh").splitlines():
        referee(*shlex.split(line)[1:], cwd=tmp_path)
    standings = play(tmp_path / "auction.toml", sandbox="docker")
    assert (standings["games"], standings["played"]) == (40, 0)
    assert [row["faults"] for row in standings["standings"]] == [{}, {}]
    assert {len(game["actions"]) for game in exported(tmp_path / "auction.toml")} == {8}


@pytest.mark.parametrize(
    ("game", "typed", "view"),
    [("auction.py", "bid 0", "purses"), ("openspiel:kuhn_poker", "Bet", "Information state")],
)
@pytest.mark.slow
def test_the_other_commands_work_for_any_game(game, typed, view, tmp_path):
    (tmp_path / "auction.py").write_text(AUCTION)
    file, kit, saved = ladder_of(tmp_path, game, deals=1), tmp_path / "bots/kit", tmp_path / "games.jsonl"
    options = ("--ladder", file, "--sandbox", "process")
    assert "fit to enter" in referee("check", kit, *options).stdout
    assert "Human scores" in referee("play", kit, *options, input=f"{typed}\n" * 5).stdout
    referee("match", kit, "random", "--deals", 1, "--save", saved, *options)
    first = json.loads(saved.read_text().splitlines()[0])["id"]
    source = ("--game", tmp_path / game) if game.endswith(".py") else ()
    assert view in referee("replay", saved, first, *source).stdout
    play(file)
    referee("site", file, "--out", tmp_path / "site")
    assert view in unpacked_text(next((tmp_path / "site").rglob("replays/*.html")).read_text())


@pytest.mark.slow
def test_a_changed_game_file_keeps_no_results(tmp_path):
    file, game = ladder_of(tmp_path, "auction.py"), tmp_path / "auction.py"
    played = []
    for source in (AUCTION, changed("+= prize", "+= 1"), AUCTION):
        game.write_text(source)
        standings = play(file)
        played.append((standings["played"], standings["games"]))
    assert played == [(4, 4), (4, 4), (0, 4)]


@pytest.mark.slow
def test_an_exception_during_a_match_is_an_error_and_no_fault(tmp_path):
    # Only a bot is sent views, so the estimate before the run does not meet this.
    source = changed("prize = self.prizes[0] if", "prize = self.prizes[99] if")
    (tmp_path / "auction.py").write_text(source)
    file = ladder_of(tmp_path, "auction.py")
    error = referee("ladder", file, "--sandbox", "process", status=1).stderr
    line = source[: source.index("[99]")].count("\n") + 1
    assert f"auction.py, line {line}: IndexError" in error
    assert "No bot is blamed" in error
    assert exported(file) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef (", "mine.py, line 2: SyntaxError"),
        ("\n\nimport no_such_module", "mine.py, line 3: ModuleNotFoundError"),
        ("import json\njson.loads('{')", "mine.py, line 2: JSONDecodeError"),
        ("raise SystemExit(0)", "line 1: SystemExit"),
        ("x = '\0'", "load: SyntaxError: .*null bytes"),
        ("from referee.games import Game", "It defines: none"),
        (AUCTION + "class Other(Game): ...", "It defines: Auction, Other"),
        (changed("def start", "def begin"), "abstract method"),
        (changed('self.rules["coins"] < 0', 'self.rules["cons"] < 0'), "KeyError: 'cons'"),
        (changed("super().__init__(players, rules)", "return"), "must call super"),
        (changed('name = "auction"', "version = 2"), "version must be text"),
        (changed('name = "auction"', 'name = "\\x1b[2J"'), "name must be"),
        (changed('name = "auction"', 'worst_score = float("-inf")'), "finite number"),
        (changed('"coins": 10', '"coins": 10, "suits": {1, 2}'), "rules must be JSON"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_game_that_cannot_load_is_a_game_error(source, message):
    with pytest.raises(GameError, match=message):
        load(source)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rounds": 11}, "use 1 to 10 rounds"),
        ({"round": 3}, "rules.round: unknown key"),
        ({"rounds": "3"}, "Use a value like 5"),
        ({"players": 5}, "Use 2 or 3 or 4"),
    ],
)
def test_wrong_settings_are_an_input_error(settings, message):
    with pytest.raises(InputError, match=message):
        load(AUCTION, **settings)


def test_a_file_runs_once_and_prints_nothing_among_the_results(capsys):
    source = f"from __future__ import annotations\nprint('loading')\n{AUCTION}"
    assert type(load(source)) is type(load(source, players=3))
    assert capsys.readouterr() == ("", "loading\n")


def test_a_game_may_extend_a_base_and_is_named_after_its_file():
    game = load(changed('name = "auction"', "") + "class Short(Auction): ...")
    assert (type(game).__name__, game.name) == ("Short", "mine")


def install(site, target="our_games.auction:Auction"):
    """What pip leaves behind. Returns an environment in which it is found."""
    for path, text in {
        "our_games/__init__.py": "",
        "our_games/auction.py": AUCTION,
        "our_games-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: our-games\nVersion: 1.0\n",
        "our_games-1.0.dist-info/entry_points.txt": f"[referee.games]\nauction = {target}\n",
    }.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)
    return {**os.environ, "PYTHONPATH": str(site)}


@pytest.mark.slow
def test_an_installed_game_plays_and_any_change_to_its_package_keeps_no_results(tmp_path):
    environment, file = install(tmp_path / "site"), ladder_of(tmp_path, "auction")

    def notices():
        return referee("ladder", file, "--sandbox", "process", env=environment).stderr

    assert "To play: 4 games" in notices()
    assert "Keeping 4 games" in notices()
    (tmp_path / "site/our_games/__init__.py").write_text("BONUS = 1\n")
    assert "Keeping 0 games" in notices()


@pytest.mark.slow
def test_a_wrong_entry_point_or_name_is_explained(tmp_path):
    environment = install(tmp_path, "our_games.auction:Table")
    assert "must name a subclass" in referee("test-game", "auction", env=environment, status=1).stderr
    assert "Did you mean auction?" in referee("test-game", "auktion", env=environment, status=2).stderr


def without_extras(*arguments):
    hide = "import sys; sys.modules.update(dict.fromkeys(['pyspiel', 'open_spiel', 'dask', 'distributed']))"
    command = [sys.executable, "-c", f"{hide}; from referee.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_a_missing_extra_is_named_and_nothing_else_needs_it(tmp_path):
    file = write_ladder(tmp_path, house=("random", "tips"), deals=1)
    assert without_extras("ladder", file, "--sandbox", "process").returncode == 0
    for extra, arguments in {
        "openspiel": ("test-game", "openspiel:kuhn_poker"),
        "cluster": ("ladder", file, "--cluster", "tcp://127.0.0.1:0"),
    }.items():
        done = without_extras(*arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert f"pip install '.[{extra}]'" in done.stderr


def test_only_the_adapters_import_the_extras():
    importers = {
        file.relative_to(ROOT / "referee").as_posix()
        for file in (ROOT / "referee").rglob("*.py")
        if re.search(r"^\s*(import|from) (pyspiel|open_spiel|dask|distributed)\b", file.read_text(), re.M)
    }
    assert importers == {"games/openspiel.py", "runners/cluster/dask_client.py", "runners/cluster/remote.py"}
