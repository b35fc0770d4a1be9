"""Whole competitions, and what a crash leaves of them."""

import os
import re
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest

from referee.ladder.file import load_ladder
from referee.store.results import open_store
from referee.web.site.addresses import season_folder
from referee.web.site.pages import Site
from tests.contests import RARE_BUG, close_and_verify, digits_ladder, standings_of, write_game
from tests.ladders import SHORT_GAME, children_of, command_of, exported, play, referee, write_ladder
from tests.web.server.servers import BROKEN, PATIENT, add_teams, bot, eventually, season, serving

pytestmark = pytest.mark.slow


def configure(folder, *seasons, house=(), **settings):
    return write_ladder(folder, house, SHORT_GAME + PATIENT + "".join(seasons), **settings)


def digests(file, *options):
    return {
        pair for game in exported(file, *options) for pair in zip(game["bots"], game["digests"], strict=True)
    }


def gated(gate):
    """A bot that does not start until the file `gate` exists."""
    return bot(code=f"touch {gate}.reached; until [ -e {gate} ]; do sleep 0.05; done")


def test_two_seasons_from_an_empty_field_to_a_verified_audit(tmp_path):
    final = {"best": 2, "hidden": True}
    file = configure(tmp_path, season("Heats"), season("Final", 7200, **final), deals=3)
    with serving(file) as server:
        assert server.ask("/").status == 200
        assert server.ask("/standings.json").json["standings"] == []
        tokens = add_teams(file, "ants", "bees", "cats", "idle")

        # Cats pass the check, but then crash in every game.
        (tmp_path / "ants.sh").write_bytes(bot("ants 1"))
        assert "Season    Heats" in server.submit(tmp_path / "ants.sh", tokens["ants"]).stdout
        ants = server.ask("/api/v1/uploads/1", token=tokens["ants"]).json
        ailing = f"do\n    [[ -e {tmp_path}/ill && $line == *legal* ]] && exit\n".encode()
        cats = server.enter(tokens["cats"], bot().replace(b"do\n", ailing))
        (tmp_path / "ill").touch()
        assert server.enter(tokens["ants"], BROKEN)["current"] == 1
        server.table(["ants", "cats"])

        # The deadline waits for an upload from before it, and ignores one from after it.
        bees = server.upload(tokens["bees"], gated(tmp_path / "gate"))
        heats = season("Heats", at=datetime.now(UTC))
        configure(tmp_path, heats, season("Final", 7200, **final), deals=3)
        late = server.upload(tokens["ants"], bot("said in secret"))
        eventually(lambda: "Season Heats waits" in server.log)
        (tmp_path / "gate").touch()
        late = server.verdict(tokens["ants"], late["version"])
        assert (late["state"], late["season"]) == ("passed", "Final")
        eventually(lambda: "Season Heats is played" in server.log)
        frozen = {(upload["team"], upload["digest"]) for upload in (ants, bees, cats)}
        assert digests(file, "--season", "Heats") == frozen

        server.table(["ants", "bees", "cats"])

        # A ruling is played with the season's own entries and settings, though both have changed since.
        configure(tmp_path, heats, season("Final", 7200, **final), deals=2)
        voided = exported(file, "--season", "Heats")[0]["match"]
        referee("rule", file, "rematch", voided, "--reason", "A power cut", "--season", "Heats")
        games = eventually(lambda: len(games := exported(file, "--season", "Heats")) == 18 and games)
        assert voided not in {game["match"] for game in games}
        assert digests(file, "--season", "Heats") == frozen

        configure(tmp_path, heats, season("Final", at=datetime.now(UTC), **final), deals=2)
        eventually(lambda: "Season Final is played" in server.log)
        assert digests(file, "--season", "Final") == {("ants", late["digest"]), ("bees", bees["digest"])}
        assert_hidden(server, "Final", tokens["ants"])
        referee("release", file, "--season", "Final")
        server.table(["ants", "bees"], "Final")
        cookie = server.sign_in(tokens["ants"])
        logs = re.search(r'href="(team/seasons/final[^"]*/)"', server.ask("/team", cookie=cookie).text)
        assert "said in secret" in server.ask(f"/{logs[1]}", cookie=cookie).text

        referee("backup", file, "--out", tmp_path / "copy")
        hashes = set()
        for label in ("Heats", "Final"):
            hashes.add(published := re.search(f"Season {label}. The SHA-256 .* is (.*)", server.log)[1])
            referee("close", file, "--season", label, "--out", tmp_path / label)
            assert "Verified" in referee("verify", tmp_path / label, "--hash", published).stdout
        assert len(hashes) == 2
    assert exported(file, "--data", tmp_path / "copy") == exported(file)


def assert_hidden(server, label, token):
    ladder, cookie = load_ladder(server.file), server.sign_in(token)
    with open_store(ladder.folder) as store:
        seasons, hidden = list(store.seasons()), store.season(label)
        paths = list(Site(ladder, store, seasons, live=True).paths())
    secrets = [hidden.secret_hash, season_folder(hidden), *(match.id for match in hidden.matches())]
    assert sum(path.startswith(season_folder(hidden)) for path in paths) > 3
    for path in [*paths, "team", f"team/{season_folder(hidden)}", "team/versions/3", "api/v1/team"]:
        answer = server.ask(f"/{path}", token=token, cookie=cookie)
        assert (answer.status == 404) == (season_folder(hidden) in path), path
        assert not any(secret in answer.text for secret in secrets), path


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds processes through /proc")
def test_a_receipt_and_a_season_survive_kill_9(tmp_path):
    file = configure(tmp_path, season("One"), "[server]\npractice = false\n", house=["random", "tips"])
    token, gate, hold = add_teams(file, "ants")["ants"], tmp_path / "gate", tmp_path / "hold"

    with serving(file) as server:
        holding = f"do\n    while [[ -e {hold} && $line == *legal* ]]; do sleep 0.05; done\n".encode()
        receipt = server.upload(token, gated(gate).replace(b"do\n", holding))
        eventually(gate.with_suffix(".reached").exists)
        gate.with_suffix(".reached").unlink()
        checker = next(
            child for child in children_of(server.process.pid) if b"\0checker\0" in command_of(child)
        )
        os.kill(checker, signal.SIGTERM)
        eventually(gate.with_suffix(".reached").exists)  # it was started again
        children = children_of(server.process.pid)
        commands = list(map(command_of, children))
        server.process.kill()
    assert sum(b"supervisor" in command for command in commands) == 2
    eventually(lambda: not any(map(command_of, children)))

    def matches_saved():
        with open_store(file.with_suffix(".results")) as store:
            return (one := store.labelled("One")) and store.parts(one)

    # The season is cut off when the house bots have met, while the upload sits in its matches.
    gate.touch()
    with serving(file, "--jobs", "3") as server:
        checked = server.verdict(token, 1)
        assert (checked["state"], checked["received"], checked["digest"]) == (
            "passed",
            receipt["received"],
            receipt["digest"],
        )
        hold.touch()
        assert matches_saved() is None
        configure(tmp_path, season("One", 0), "[server]\npractice = false\n", house=["random", "tips"])
        eventually(matches_saved)
        children = children_of(server.process.pid)
        server.process.kill()
    eventually(lambda: not any(map(command_of, children)))
    before = matches_saved()
    assert len(before) == 1

    hold.unlink()
    with serving(file) as server:
        assert server.table(["ants", "random", "tips"], "One")["games"] == 12
    assert before.items() <= matches_saved().items()


def test_practice_follows_uploads_and_gives_way_to_a_deadline(tmp_path):
    def schedule(*seasons):
        return configure(tmp_path, *seasons, season("Two", 7200), house=["random"], deals=1)

    file, stall = schedule(season("One")), tmp_path / "stall"
    tokens = add_teams(file, "ants", "bees")
    stalling = f"do\n    [[ -e {stall} && $line == *legal* ]] && touch {stall}ed && sleep 60\n".encode()
    with serving(file) as server:
        server.upload(tokens["bees"], bot().replace(b"do\n", stalling))
        server.upload(tokens["ants"], bot("old"))
        server.table(["random", "ants", "bees"])
        assert "rovisional" in server.ask("/").text

        # The new version's match with the bees would last until they time out.
        stall.touch()
        new = server.enter(tokens["ants"], bot("new"))
        eventually(Path(f"{stall}ed").exists)
        referee("teams", "revoke", file, "bees")
        schedule(season("One", 0))
        eventually(lambda: "Season One is played" in server.log)
        assert ("ants", new["digest"]) in digests(file, "--season", "One")
        with open_store(file.with_suffix(".results")) as store:
            practice = store.parts(next(store.open_ladders(None)))
        assert not any(part.conduct for parts in practice.values() for part in parts)

        file.write_text("game = ")
        eventually(lambda: "The earlier settings stay in force" in server.log)
        assert server.ask("/api/v1/team", token=tokens["ants"]).json["current"] == 2


def test_a_ruling_is_played_with_the_recipes_of_a_language_that_was_since_removed(tmp_path):
    language = '[languages.odd]\nextensions = [".odd"]\nrun = ["bash", "{main}"]\n'
    (tmp_path / "rare.odd").write_bytes(bot())
    file = configure(tmp_path, language, house=["random"], bots=["rare.odd"], deals=1)
    play(file, "--season", "Old")
    configure(tmp_path, season("New", 0), house=["random", "tips"], deals=1)
    referee("rule", file, "rematch", exported(file)[0]["match"], "--reason", "Noise.")
    with serving(file) as server:
        eventually(lambda: "Season Old is played" in server.log and "Season New is played" in server.log)
    assert "Verified: 4 games" in close_and_verify(file, "Old")


def test_a_server_sets_a_match_aside_and_plays_it_once_the_game_is_patched(tmp_path):
    file = digits_ladder(tmp_path, [1, 2, 3], RARE_BUG, season("One", 0) + season("Two"), deals=1)
    with serving(file) as server:
        eventually(lambda: "is set aside" in server.log and "Practice: Keeping" in server.log)
        write_game(tmp_path)
        referee("rule", file, "patch", "--season", "One", "--reason", "Fixed.")
        eventually(lambda: "Season One is played" in server.log)
        eventually(lambda: standings_of(file, "--season", "")["games"] == 6)  # practice has the new code too
    assert "Verified: 6 games" in close_and_verify(file, "One")


def test_practice_is_played_in_stages_under_a_budget(tmp_path):
    file = digits_ladder(tmp_path, [1, 2, 3, 5], "self.named[-1] %= 4", budget=60, deals=1)
    with serving(file) as server:
        assert server.table(["b1", "b2", "b3", "b5"])["games"] == 60
