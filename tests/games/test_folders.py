"""A game as a folder: what is part of it, how its modules load, and what contestants get."""

import hashlib
import io
import json
import os
import pickle
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from referee.errors import GameError, InputError
from referee.games import Deal, load
from referee.games.conformance.required import examine
from referee.games.loading import folder
from referee.games.loading.registry import GameSpec, game_spec_for, game_stamp, load_game
from referee.games.savanna import Savanna
from referee.play.umpire import Umpire
from referee.settings import restore, to_json
from referee.shipped import NEW_GAME
from referee.web.site.look import Look
from referee.web.site.replay_page import standalone_page
from tests.games.folders import PATIENT, ROOT, copy_of, hills, recorded, with_look, write_files
from tests.ladders import children_of, command_of, play, referee, write_ladder
from tests.workbench.bots import refusal

MODULAR = hills("from referee.games", "import maps.size\nfrom . import tools\nfrom referee.games").replace(
    "    def start(self, deal):\n",
    "    def facts(self):\n"
    "        from tools import WORD\n"
    "        return WORD, tools.WORD, maps.size.CELLS, (self.folder / 'maps/a.bin').read_bytes()\n\n"
    "    def start(self, deal):\n",
)


def modular(place, word="one", **more):
    files = {"game.py": MODULAR, "tools.py": f"WORD = {word!r}", "maps/a.bin": b"\xff\0\r\n"}
    return write_files(place, files | {"maps/size.py": "import tools\nCELLS = len(tools.WORD)"} | more)


def spec_of(place):
    return game_spec_for(place.name, 2, {}, place.parent)


def guide(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/game-folders.md").read_text(), re.DOTALL)[1]


def test_two_versions_in_one_process_keep_their_own_modules_and_need_no_disk(tmp_path):
    specs = [spec_of(modular(tmp_path / word / "game", word)) for word in ("one", "three")]
    (tmp_path / "one").rename(tmp_path / "gone")
    stored = [pickle.loads(pickle.dumps(restore(json.loads(to_json(spec)), GameSpec))) for spec in specs]
    assert stored == specs
    one, three = map(load_game, stored)
    assert (one.facts(), three.facts()) == (
        ("one", "one", 3, b"\xff\0\r\n"),
        ("three", "three", 5, b"\xff\0\r\n"),
    )
    assert "tools" not in sys.modules


def test_the_digest_and_the_stamp_follow_every_file_that_plays(tmp_path):
    place = modular(tmp_path / "game")
    seen = [(spec_of(place).digest, game_stamp("game", tmp_path))]
    write_files(
        place, {".git/HEAD": "x", "__pycache__/game.pyc": "x", "game.py~": "x", "maps/.DS_Store": "x"}
    )
    assert (spec_of(place).digest, game_stamp("game", tmp_path)) == seen[0]
    for path in ("notes.md", "maps/a.bin", "private/final.txt"):
        write_files(place, {path: "new"})
        digest, stamp = spec_of(place).digest, game_stamp("game", tmp_path)
        assert all(digest != old_digest and stamp != old_stamp for old_digest, old_stamp in seen)
        seen.append((digest, stamp))
    assert spec_of(place).published().digest == seen[2][0] == seen[3][0].partition("+")[0]


def test_a_single_file_keeps_its_digest_and_its_stored_form():
    spec = GameSpec("mine.py", 2, {}, "é")
    assert spec.digest == hashlib.sha256("é".encode()).hexdigest()
    assert to_json(spec).decode() == '{"name":"mine.py","players":2,"rules":{},"source":"é"}'


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda place: (place / "game.py").unlink(), "has no game.py"),
        (lambda place: (place / "hint.txt").symlink_to("tools.py"), "is a link"),
        (lambda place: (place / "up").symlink_to(".."), "is a link"),
        (lambda place: os.mkfifo(place / "pipe"), "special file"),
        (lambda place: (place / "a\nb").touch(), "unprintable name"),
        (lambda place: write_files(place, {"data/results.sqlite": ""}), "holds secrets"),
        (lambda place: os.truncate(place / "maps/a.bin", 33 << 20), "passes 32 MiB"),
    ],
)
def test_a_folder_that_cannot_be_a_game_is_refused_with_the_cause(spoil, words, tmp_path):
    spoil(place := modular(tmp_path / "game"))
    with pytest.raises(InputError, match=words):
        spec_of(place)


def test_a_ladder_file_inside_the_folder_is_refused(tmp_path):
    place = modular(tmp_path / "game")
    for name, base in ((".", place), ("..", place / "maps")):
        with pytest.raises(InputError, match="would be published"):
            game_spec_for(name, 2, {}, base)


@pytest.mark.parametrize("path", ["../x.py", "/tmp/x", "a//b", "", "a/\0"])
def test_a_stored_path_cannot_leave_the_folder(path):
    with pytest.raises(InputError, match="not a plain path"):
        restore({"name": "g", "players": 2, "files": [{"path": path, "text": ""}]}, GameSpec)


@pytest.mark.parametrize(
    ("text", "words"),
    [("\nWORD = 1 / 0", r"load: tools.py, line 2: Zero"), ("(", "load: tools.py, line 1: Syntax")],
)
def test_an_error_names_the_file_as_its_author_knows_it(text, words, tmp_path):
    with pytest.raises(GameError, match=words):
        load(modular(tmp_path / "game", **{"tools.py": text}))


@pytest.mark.slow
def test_the_copy_of_a_killed_process_is_cleared_away_and_a_live_one_is_not(tmp_path):
    (tmp_path / "tmp").mkdir()
    start = f"import os, referee.games as g; print(g.load({str(NEW_GAME)!r}).folder, flush=True); input(); os._exit(0)"

    def loading():
        pipe, environment = subprocess.PIPE, os.environ | {"TMPDIR": str(tmp_path / "tmp")}
        process = subprocess.Popen([sys.executable, "-c", start], stdin=pipe, stdout=pipe, env=environment)
        return process, process.stdout.readline().decode().strip()

    (dead, abandoned), (live, kept) = loading(), loading()
    dead.communicate(b"\n")
    assert os.path.isdir(abandoned)
    loading()[0].communicate(b"\n")
    assert (os.path.isdir(abandoned), os.path.isdir(kept)) == (False, True)
    live.communicate(b"\n")


def test_savanna_uses_only_the_public_interface_and_a_copy_of_it_plays_the_same(tmp_path):
    for file in Savanna.folder.glob("*.py"):
        assert set(re.findall(r"(?:from|import) (referee\S*)", file.read_text())) <= {"referee.games"}
    built_in, look = with_look("savanna", 3)
    copied, copied_look = with_look(copy_of(Savanna.folder, tmp_path / "mine"), 3)
    assert type(copied) is not Savanna
    assert recorded(copied) == recorded(built_in)
    assert copied_look == look and look.has_viewer


def test_the_site_gets_only_the_public_pictures_that_are_named(tmp_path):
    files = {
        "rules.md": "# Café\n<script>x</script> ![a](art/a%20b.png) ![b](private/map.png) ![c](../up.png)".encode(
            "cp1252"
        ),
        "viewer.css": "a { background: url('./c.svg'), url(art/Private/d.png), url(game.py) }".encode(
            "utf-16"
        ),
        **dict.fromkeys(
            ["art/a b.png", "c.svg", "unused.png", "private/map.png", "art/Private/d.png"], "picture"
        ),
    }
    game, look = with_look(copy_of(NEW_GAME, tmp_path / "game", files))
    assert look.files.keys() == {"viewer.js", "viewer.css", "art/a b.png", "c.svg"}
    for html in ("<h2>Café</h2>", "&lt;script&gt;", f'src="{look.folder}art/a%20b.png"'):
        assert html in look.rules
    assert look.embedded("viewer.css").encode() in standalone_page(game, look, recorded(game)).html


def test_test_game_fails_a_game_that_needs_its_private_files_or_has_a_bad_board(tmp_path, monkeypatch):
    monkeypatch.setattr("referee.games.conformance.required._TESTS", {})
    source = hills(
        "        return Battle(", "        (self.folder / 'private/x').read_text()\n        return Battle("
    )
    files = {"game.py": source.replace('"armies": [],', '"armies": set(),'), "private/x": ""}
    results = examine(spec_of(copy_of(NEW_GAME, tmp_path / "game", files)), 1)
    assert [result.claim[:16] for result in results if result.failure] == [
        "board() is JSON",
        "it plays without",
    ]


@pytest.mark.slow
def test_the_guides_engine_plays_and_never_outlives_its_game(tmp_path):
    write_files(tmp_path / "nim", {"engine.c": guide("c"), "game.py": guide("python")})
    build, test = map(shlex.split, guide("sh").splitlines())
    subprocess.run(build, cwd=tmp_path, check=True)
    referee(*test[1:], "--games", 2, cwd=tmp_path)
    (tmp_path / "nim/engine").chmod(0o644)
    game = load(tmp_path / "nim")

    def engines():
        return [child for child in children_of(os.getpid()) if command_of(child).endswith(b"/engine\0")]

    umpire = Umpire(game, b"any")
    assert len(engines()) == 1
    umpire.close()
    assert engines() == []
    standalone_page(game, Look(), recorded(game))
    assert engines() == []

    referee("new", "python", tmp_path / "kit")
    file = write_ladder(tmp_path, ("random",), PATIENT, game="nim", bots=["kit"])
    assert play(file, "--season", "one")["games"] == 4
    referee("close", file, "--season", "one", "--out", tmp_path / "audit")
    assert "--run-game-code" in referee("verify", tmp_path / "audit", status=2).stderr
    assert "Verified" in referee("verify", tmp_path / "audit", "--run-game-code").stdout


@pytest.mark.slow
def test_an_organiser_and_then_a_contestant_follow_the_guides(tmp_path):
    def run(lines, place):
        for line in lines:
            sandbox = ["--sandbox", "process"] * (line.split()[1] in ("ladder", "check", "match"))
            referee(*line.replace("warden", "greedy --deals 2").split()[1:], *sandbox, cwd=place)

    run(
        re.search(r"```console\n(.*?)```", (ROOT / "docs/games.md").read_text(), re.S)[1].splitlines(),
        tmp_path,
    )
    run(["referee test-game . --games 2"], tmp_path / "hills")
    run(["referee site contest/ladder.toml --out site"], tmp_path)
    assert "spreads their <code>troops</code>" in (tmp_path / "site/rules.html").read_text()
    zipfile.ZipFile(io.BytesIO((tmp_path / "site/game.zip").read_bytes())).extractall(
        home := tmp_path / "home"
    )
    run(guide("console").splitlines(), home)
    assert (home / "mybot/main.py").read_text() == (NEW_GAME / "kits/python/main.py").read_text()
    assert (home / "worst.html").exists()

    (home / "hills/rules.md").write_text("My notes")
    run(guide("console").splitlines()[-1:], home)
    (home / "hills/board.py").write_text("")
    assert "is not the file or folder" in refusal(
        "replay", home / "games.jsonl", "--moves", "--game", home / "hills"
    )


@pytest.mark.slow
def test_new_copies_a_house_bot_and_init_refuses_to_start_inside_the_game(tmp_path):
    referee("new", "scholar", tmp_path / "mine")
    assert {file.name for file in (tmp_path / "mine").iterdir()} == {"main.py", "weights.json"}
    place = copy_of(NEW_GAME, tmp_path / "game")
    assert "inside the game's folder" in refusal("init", place / "contest", "--game", place)
    assert "exists already" in refusal("new", "game", place)


def test_the_copy_that_runs_is_for_this_user_alone(tmp_path):
    game = load(modular(tmp_path / "game", **{"run.sh": "#!/bin/sh\n"}))
    assert game.folder == folder.unpacked(spec_of(tmp_path / "game").files)
    assert game.folder.parent.stat().st_mode & 0o077 == 0
    assert [file.name for file in game.folder.glob("*.*") if file.stat().st_mode & 0o100] == ["run.sh"]
    assert game.start(Deal.from_seed(0)).to_act()
