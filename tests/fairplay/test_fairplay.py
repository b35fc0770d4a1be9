"""`referee fairplay` and `referee sources`, on real bots."""

import json
import shutil

import pytest

from referee.shipped import KITS, house_bots
from tests.ladders import exported, play, referee, write_ladder

LOOP = """
import json, random, sys
memory = {}
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        action = None
        if message["type"] == "act":
            view = message["view"]
            action = f"bid {bid(view, view['hand'], message)}" if view["phase"] == "bid" else message["legal"][0]
        elif message["type"] == "hello":
            random.seed(message["seed"])
        print(json.dumps({"id": message["id"], "action": action}), flush=True)
"""
ODD = "hand[(view['food'] * 3 + len(view['animal'])) % len(hand)]"
ODD_IN_C = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define AFTER(key) (strstr(view, key) + strlen(key))
int main(void) {
    static char line[1 << 16];
    while (fgets(line, sizeof line, stdin)) {
        char *id = strstr(line, "\\"id\\":"), *view = strstr(line, "\\"view\\":");
        if (!id) continue;
        printf("{\\"id\\":%d", atoi(id + 5));
        if (view && *AFTER("\\"phase\\":\\"") == 'b') {
            int hand[32], size = 0, letters = strcspn(AFTER("\\"animal\\":\\""), "\\"");
            for (char *at = AFTER("\\"hand\\":"); *at != ']';) hand[size++] = strtol(at + 1, &at, 10);
            printf(",\\"action\\":\\"bid %d\\"", hand[(atoi(AFTER("\\"food\\":")) * 3 + letters) % size]);
        } else if (view) {
            char *first = AFTER("\\"legal\\":[\\"");
            printf(",\\"action\\":\\"%.*s\\"", (int)strcspn(first, "\\""), first);
        }
        puts("}");
        fflush(stdout);
    }
}
"""
# The friend opens with its three lowest cards in falling order. Nobody else here does.
FRIEND = "hand[2 - view['round']] if view['round'] < 3 else hand[len(hand) // 2]"
FEEDER = """
def bid(view, hand, message):
    if view["round"] == 0:
        memory.update(seen=[], throw=random.random() < 0.5)
    seen = memory.setdefault("seen", [])
    seen += [e["bids"][1 - message["seat"]] for e in message["events"] if e["type"] == "reveal" and e["round"] < 3]
    if len(seen) == 3 and 6 > seen[0] >= seen[1] >= seen[2] and memory["throw"]:
        return hand[(len(hand) - 1) * view["food"] // 10]
    return hand[-1 if view["food"] < 5 else 0]
"""


def add(folder, name, code):
    (folder / "bots" / name).mkdir(parents=True)
    start = code if "def " in code else f"def bid(view, hand, message):\n    return {code}\n"
    (folder / "bots" / name / "main.py").write_text(start + LOOP)


def fairplay(file, *options, sandbox="process"):
    return json.loads(referee("fairplay", file, "--format", "json", "--sandbox", sandbox, *options).stdout)


def found(report):
    return [(finding["kind"], *finding["bots"]) for finding in report["findings"]]


def small_game(folder):
    """Savanna under another name has no house bots to question, which saves most of the time."""
    (folder / "veld.py").write_text(
        "from referee.games import savanna\n\nclass Veld(savanna.Savanna):\n    name = 'veld'\n"
    )
    return "veld.py"


@pytest.fixture(scope="module")
def cheats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cheats")
    add(folder, "odd", ODD)
    add(folder, "odd \x1b[31m", f"random.choice(hand) if random.random() < 0.15 else {ODD}")
    add(folder, "-high", "hand[-1 - (len(hand) > 5)]")
    shutil.copytree(folder / "bots/-high", folder / "bots/_high")
    add(folder, "feeder", FEEDER)
    add(folder, "friend", FRIEND)
    shutil.copytree(KITS / "python", folder / "bots/kit")
    shutil.copytree(KITS / "python", folder / "bots/kit too")
    file = write_ladder(folder, house=(), game=small_game(folder), bots=["bots/*"], deals=20)
    play(file)
    return file, fairplay(file)


def test_it_finds_the_copies_and_the_feeder_and_nobody_else(cheats):
    assert found(cheats[1]) == [
        ("identical", "-high", "_high"),
        ("similar", "odd", "odd \x1b[31m"),
        ("favour", "feeder", "friend"),
    ]


def test_teams_that_kept_the_kit_are_listed_as_that(cheats):
    assert cheats[1]["kept"] == dict.fromkeys(["kit", "kit too"], "is the python starter kit, unchanged")


def test_a_favour_names_games_that_the_giver_lost_and_the_places_that_hang_on_it(cheats, tmp_path):
    file, report = cheats
    favour, games = report["findings"][-1], {game["id"]: game for game in exported(file)}
    assert len(favour["games"]) == 3 and favour["without"] == ["feeder"]
    for game in map(games.get, favour["games"]):
        assert dict(zip(game["bots"], game["ranks"], strict=True)) == {"friend": 1, "feeder": 2}
    shutil.copytree(file.parent, tmp_path / "copy")
    shutil.rmtree(tmp_path / "copy/bots/feeder")
    now, then = (
        [row["bot"] for row in play(one)["standings"]] for one in (file, tmp_path / "copy/ladder.toml")
    )
    moved = {bot for bot, other in zip(then, filter("feeder".__ne__, now), strict=True) if bot != other}
    assert favour["places"] == {bot: [now.index(bot) + 1, then.index(bot) + 1] for bot in moved}


def test_sources_gives_each_entry_a_folder_with_a_safe_name(cheats, tmp_path):
    file, out = cheats[0], tmp_path / "out"
    done = referee("sources", file, "--out", out)
    names = ["_high", "_high-2", "feeder", "friend", "kit", "kit_too", "odd", "odd___31m"]
    assert sorted(path.name for path in out.iterdir()) == names
    assert "-high is in _high-2" in done.stderr and "\x1b" not in done.stderr
    assert (out / "feeder/main.py").read_bytes() == (file.parent / "bots/feeder/main.py").read_bytes()
    assert "not an empty folder" in referee("sources", file, "--out", out, status=2).stderr


def test_a_bot_that_fails_when_questioned_gives_no_evidence_and_gets_no_fault(tmp_path):
    add(tmp_path, "odd", ODD)
    add(
        tmp_path, "shy", f"sys.exit() if __import__('os').path.exists({str(tmp_path / 'asked')!r}) else {ODD}"
    )
    file = write_ladder(tmp_path, house=(), game=small_game(tmp_path), bots=["bots/*"], deals=5)
    assert "Run `referee ladder`" in referee("fairplay", file, status=1).stderr
    before = play(file)
    (tmp_path / "asked").touch()
    text = " ".join(referee("fairplay", file, "--sandbox", "process").stdout.split())
    assert text.startswith("Nothing was found.") and "were not compared: shy." in text
    assert "too few bots or games" in text
    assert play(file)["standings"] == before["standings"]


@pytest.mark.slow
def test_it_follows_a_port_to_c_in_docker_and_knows_a_house_bot_in_disguise(engine, tmp_path):
    add(tmp_path, "odd", ODD)
    (tmp_path / "bots/port").mkdir()
    (tmp_path / "bots/port/main.c").write_text(ODD_IN_C)
    for name in ("heir", "heiress"):
        shutil.copytree(house_bots()["thrifty"], tmp_path / "bots" / name)
        with (tmp_path / "bots" / name / "main.py").open("a") as source:
            source.write(f"# by {name}\n")
    file = write_ladder(tmp_path, house=(), bots=["bots/*"])
    play(file, sandbox="docker")
    report = fairplay(file, sandbox="docker")
    assert found(report) == [("similar", "odd", "port")]
    assert report["kept"] == dict.fromkeys(["heir", "heiress"], "plays like the house bot thrifty")
