"""A served game's private files reach only their own season, and its extras can be mended at any time."""

import io
import json
import re
import tempfile
import zipfile
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import Request, urlopen

import pytest

from referee.web.site.addresses import slug
from tests.contests import close_and_verify
from tests.games.folders import write_files
from tests.ladders import exported, play, referee, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, eventually, season, serving
from tests.web.site.replay_pages import unpacked_text

pytestmark = pytest.mark.slow

# It shows everyone every private file that it can find.
BLABBING = """
from referee.games import Game, State

class Round(State):
    def __init__(self, told): self.told, self.moves = told, 0
    def to_act(self): return [self.moves] if self.moves < 2 else []
    def legal(self, seat): return ["go"]
    def view(self, seat): return self.told
    def play(self, seat, action): self.moves += 1
    def scores(self): return [0, 1]
    def board(self): return self.told

class Blab(Game):
    def start(self, deal): return Round([file.read_text() for file in self.folder.glob("private/**/*.*")])
"""
EXTRAS = {
    "rules.md": "Teh rules. ![A slip](private/final/map.svg)",
    "viewer.js": "referee.viewer({draw() { /* first */ }});",
    "kits/bash/main.sh": bot("first"),
    "house_bots/keeper/main.sh": bot("first"),
}
MENDED = {
    "rules.md": "The mended rules.",
    "viewer.js": "referee.viewer({draw() { /* mended */ }});",
    "kits/bash/main.sh": bot("mended"),
}
CUP = f"/seasons/{slug('cup')}"
MARKERS = {name: f"marker-of-the-{name}" for name in ("sprint", "final", "spare")}
# These write all that they are sent to their logs. The second then fails, so that its team is shown the game.
TELLING = bot().replace(b"do\n", b'do\n    echo "$line" >&2\n', 1)
FAILING = TELLING.replace(b'    echo "{', b'    [[ $action ]] && exit 1\n    echo "{')


def fetched(server, path, **headers):
    with urlopen(Request(server.url + path, headers=headers)) as answer:
        return answer.read()


def opened(content):
    """As text, with an archive or a replay unpacked."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return unpacked_text(content.decode(errors="replace"))


def crawl(server, token, guesses=()):
    """By path, all that a team can reach by links, through the API, or with these guesses."""
    headers = {"Cookie": server.sign_in(token), "Authorization": f"Bearer {token}"}
    found, queue = {}, ["/index.html", "/team", "/api/v1/team", "/api/v1/games", "/api/v1/logs", *guesses]
    for path in queue:
        try:
            found[path] = text = opened(fetched(server, path, **headers))
        except HTTPError as refusal:
            assert refusal.code < 500, path
            found[path] = text = refusal.read().decode()
        for link in re.findall(r' (?:href|src)="([^"#]+)', text) if text.startswith("<!doctype") else ():
            if (target := urljoin(path, unescape(link))).startswith("/") and target not in queue:
                queue.append(target)
    return found


def test_each_marker_shows_only_in_its_own_season_and_only_once_that_is_public(tmp_path):
    private = {f"private/{name}/map.svg": marker for name, marker in MARKERS.items()}
    write_files(tmp_path / "blab", {"game.py": BLABBING} | EXTRAS | private)
    deadlines = {
        "sprint": datetime.now(UTC) + timedelta(hours=1),
        "final": datetime.now(UTC) + timedelta(hours=2),
    }

    def write(*due):
        deadlines.update(dict.fromkeys(due, datetime.now(UTC)))
        listed = (
            season(name, at=at, hidden=True, private=[f"private/{name}"]) for name, at in deadlines.items()
        )
        return write_ladder(
            tmp_path, (), PATIENT + "".join(listed), game="blab", house_bots=["keeper"], deals=1
        )

    guesses = [f"/api/v1/uploads/{version}{part}" for version in (1, 2) for part in ("", "/games")]
    for name in deadlines:
        guesses += [f"/seasons/{slug(name)}/{page}" for page in ("index.html", "audit.jsonl", "game.zip")]
        guesses += [f"/team/seasons/{slug(name)}/{page}" for page in ("", "games", "games.jsonl")]
        guesses += [f"/api/v1/{what}?season={name}" for what in ("games", "logs")]

    def shown():
        """For each marker that is anywhere, whether it is in replays and in an audit."""
        pages = crawl(server, token, guesses)
        referee("site", file, "--out", site := tmp_path / "site")
        pages |= {f"/{f.relative_to(site)}": opened(f.read_bytes()) for f in site.rglob("*") if f.is_file()}
        assert any("replay" in path for path in pages) and "blab/game.py" in pages["/game.zip"]
        places = {name: [path for path, text in pages.items() if MARKERS[name] in text] for name in MARKERS}
        for name, paths in places.items():
            for path in paths:  # the top of the site shows the latest public season
                assert re.search(f"/seasons/{slug(name)}/|season={name}|^/api/v1/(games|logs)$", path), (
                    name,
                    path,
                )
                assert not path.endswith(".zip")
        return {
            name: {kind for kind in ("replay", "audit") if any(kind in path for path in paths)}
            for name, paths in places.items()
            if paths
        }

    def make_public(name):
        referee("release", file, "--season", name)
        eventually(lambda: server.ask(f"/seasons/{slug(name)}/index.html").status == 200)

    def close(name):
        assert "Verified" in close_and_verify(file, name)
        assert [one for one in MARKERS if MARKERS[one] in file.with_name(f"{name}.audit").read_text()] == [
            name
        ]
        eventually(lambda: server.ask(f"/seasons/{slug(name)}/audit.jsonl").status == 200)

    with serving(file := write()) as server:
        token = add_teams(file, "moths")["moths"]
        assert [server.enter(token, one)["state"] for one in (FAILING, TELLING)] == ["failed", "passed"]
        server.table(["moths", "keeper"])
        assert shown() == {}
        write("sprint")
        eventually(lambda: "Season sprint is played" in server.log)
        assert shown() == {}
        make_public("sprint")
        assert shown() == {"sprint": {"replay"}}
        close("sprint")
        write("final")
        eventually(lambda: "Season final is played" in server.log)
        assert shown() == {"sprint": {"replay", "audit"}}
        make_public("final")
        close("final")
        assert shown() == {"sprint": {"replay", "audit"}, "final": {"replay", "audit"}}


def test_extras_are_mended_in_mid_season_and_every_version_of_the_game_can_be_downloaded(tmp_path):
    game = write_files(tmp_path / "blab", {"game.py": BLABBING} | EXTRAS)
    write_files(tmp_path, {"bots/b1.sh": bot(1), "bots/b2.sh": bot(2)})

    def write(deals):
        return write_ladder(
            tmp_path, (), PATIENT, game="blab", house_bots=["keeper"], bots=["bots/*"], deals=deals
        )

    def viewer_of_a_replay():
        page = f"{CUP}/replays/{half[0]['id']}.html"
        script = re.search(r'src="([^"]+/games/\w+/viewer.js)"', server.ask(page).text)[1]
        return server.ask(urljoin(page, script)).text

    def replays_with(download, games):
        home = Path(tempfile.mkdtemp(dir=tmp_path))
        zipfile.ZipFile(io.BytesIO(fetched(server, download))).extractall(home)
        (home / "games.jsonl").write_text("".join(json.dumps(one) + "\n" for one in games))
        return referee("replay", "games.jsonl", "--moves", "--game", "settings.toml", cwd=home).stdout

    play(file := write(1), "--season", "cup")
    half = exported(file, "--season", "cup")
    with serving(file) as server:
        server.table(["b1", "b2", "keeper"])
        practice = exported(file)
        assert "first" in viewer_of_a_replay()
        write_files(game, MENDED)
        # The server may look between two writes, so this waits for the last of them.
        eventually(lambda: "'mended'" in opened(fetched(server, "/game.zip")))
        assert "mended" in viewer_of_a_replay() and "The mended rules" in server.ask("/rules.html").text
        assert exported(file) == practice and replays_with("/game.zip", practice + half)

    play(write(2), "--season", "cup")
    whole = exported(file, "--season", "cup")
    assert len(whole) == 2 * len(half)
    assert all(one in whole for one in half)

    write_files(game, {"game.py": BLABBING + "# patched", "viewer.js": "/* for the patched game */"})
    with serving(file) as server:
        assert "for the patched" not in viewer_of_a_replay() and replays_with(f"{CUP}/game.zip", half)
        referee("rule", file, "patch", "--season", "cup", "--reason", "A comment.")
        eventually(lambda: "before-patch-1/game.zip" in server.ask(f"{CUP}/index.html").text)
        assert replays_with(f"{CUP}/before-patch-1/game.zip", half)
        assert replays_with(f"{CUP}/game.zip", exported(file, "--season", "cup"))
    assert "Verified" in close_and_verify(file, "cup")
