"""A show in a real browser, on a hall's screen: nothing gives a result away before its moment."""

import json
import os
import re

import pytest
from playwright.sync_api import expect

from tests.contests import standings_of
from tests.desk import past
from tests.games.folders import FIREFLIES
from tests.ladders import exported, play, referee, write_ladder
from tests.web.server.servers import PATIENT, season
from tests.web.site.ladders import MARKUP, RULES, SEED

pytestmark = pytest.mark.slow

GAMES = {
    "savanna": ("double-knockout", RULES, ["counter", "gentle", "hasty", "random", "tips"]),
    str(FIREFLIES): ("knockout", "[rules]\nturns = 60\n", ["drifter", "forager", "warden"]),
}


def opened(page, folder):
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.route(re.compile("^https?:"), lambda _: pytest.fail("A show needs no network."))
    page.goto((folder / "index.html").as_uri())
    return page


def look(page, name):
    """Checks that all is on the screen and large. With SCREENSHOTS set, it saves a picture there."""
    boxes = page.locator("#scene bdi").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().toJSON())"
    )
    for box in boxes:
        assert box["left"] >= 0 and box["right"] <= 1920 and box["top"] >= 0 and box["bottom"] <= 1080
        assert box["height"] >= 24
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(900)
        page.screenshot(path=f"{folder}/{name}.png")


def running_points(page):
    return [float(points) for points in page.locator("#top h1 b").inner_text().split(" \u2013 ")]


def watch_game(page, game, bots, before):
    """Returns the points after it."""
    screen = page.frame_locator("iframe")
    expect(screen.locator("#board")).to_be_visible()
    page.keyboard.press("p")
    for spoiler in ("#chart", "#scrub", "#footer", "#rounds", "#result"):
        expect(screen.locator(spoiler)).to_be_hidden()
    assert not re.search(r"wins|rank \d|first place|Game over", screen.locator("body").inner_text())
    assert running_points(page) == before
    assert re.fullmatch(r"Game \d+, paused", page.locator("#top > span").inner_text())
    page.keyboard.press(" ")
    expect(screen.locator("body")).to_contain_text(re.compile("wins|share first place"))
    ranks = [game["ranks"][game["bots"].index(bot)] for bot in bots]
    after = [points + (rank == 1) / ranks.count(1) for points, rank in zip(before, ranks, strict=True)]
    expect(page.locator("#top h1 b")).to_have_text(" \u2013 ".join(f"{points:g}" for points in after))
    return after


@pytest.mark.parametrize("game", GAMES, ids=["savanna", "fireflies"])
def test_one_key_leads_through_a_hidden_knock_out_and_no_result_comes_early(page, tmp_path, request, game):
    (kind, rules, house), name = GAMES[game], request.node.callspec.id
    seasons = season("Heats", -1) + f'[[seasons]]\nlabel = "Final"\nformat = "{kind}"\nhidden = true\n'
    file = write_ladder(
        tmp_path,
        [],
        rules + PATIENT + seasons,
        game=game,
        house_bots=house,
        deals=1,
        seed=SEED,
        name="Spring Cup",
    )
    play(file, "--season", "Heats"), play(file, "--season", "Final")
    referee("show", file, "--season", "Final", "--out", tmp_path / "show")
    table, games = standings_of(file, "--season", "Final"), exported(file, "--season", "Final")
    opened(page, tmp_path / "show")

    for done, tie in enumerate(table["bracket"]):
        look(page, f"{name}-bracket-{done}")
        winners = [earlier["winner"] for earlier in table["bracket"][:done]]
        assert sorted(page.locator(".tie .won bdi").all_inner_texts()) == sorted(winners)
        to_come = page.locator(".tie:not(:has(.won)) bdi").all_inner_texts()
        assert len(to_come) == len(set(to_come)) and set(tie["bots"]) <= set(to_come)
        assert ("second final" in page.inner_text("main").lower()) == (tie["title"] == "Second final")
        page.keyboard.press(" ")
        assert page.inner_text("main").split() == [tie["bots"][0], "against", tie["bots"][1]]
        look(page, f"{name}-tie")
        points = [0, 0]
        for played in (one for match in tie["matches"] for one in games if one["match"] == match):
            page.keyboard.press(" ")
            points = watch_game(page, played, tie["bots"], points)
        look(page, f"{name}-game")
        assert points == tie["points"]
        page.keyboard.press(" ")
        expect(page.locator(".versus .won")).to_have_text(tie["winner"])
        look(page, f"{name}-result")
        page.keyboard.press(" ")
    page.keyboard.press(" ")
    first, second, third = (row["bot"] for row in table["standings"][:3])
    assert page.locator(".podium bdi").all_inner_texts() == [second, first, third]
    look(page, f"{name}-podium")


@pytest.fixture
def cup(desk):
    desk.bots(1, 2, 3, **{MARKUP: 9})
    desk.write(
        past("Heats"), {"label": "Cup", "format": "knockout", "deals": 3}, divisions={"new": ["b1", "b2"]}
    )
    desk.play("Heats"), desk.play("Cup")
    return desk


def test_the_presenter_can_pause_go_back_hurry_and_reload(page, cup):
    cup.run("show", "--season", "Cup", "--out", cup.folder / "show")
    opened(page, cup.folder / "show")
    for key in (" ", "l", "p"):
        page.keyboard.press(key)
    expect(page.locator("#top")).to_contain_text("Game 6, paused")
    assert running_points(page) == [5, 0] and MARKUP in page.inner_text("#top")
    for key in ("ArrowUp", "ArrowUp", "p"):
        page.keyboard.press(key)
    expect(page.frame_locator("iframe").locator("h2")).to_have_text("Game over")
    expect(page.locator("#top h1 b")).to_have_text("6 \u2013 0")
    page.reload()
    expect(page.frame_locator("iframe").locator("h2")).to_have_text("Game over")
    expect(page.locator("#pace")).to_have_text("\u00d74")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#top")).to_contain_text("Game 5")


def test_a_round_robin_is_revealed_from_the_bottom_up(page, cup):
    cup.run("show", "--season", "Heats", "--out", cup.folder / "show")
    opened(page, cup.folder / "show")
    order = list(cup.places("Heats"))
    assert page.locator("main bdi").all_inner_texts() == [MARKUP, "b1", "b2", "b3"] != order
    for shown in range(1, 5):
        page.keyboard.press(" ")
        assert page.locator("main bdi").all_inner_texts() == order[-shown:]
    look(page, "table")


def test_a_large_bracket_still_fits_the_screen(page, desk):
    desk.bots(**{f"Team number {number}": number % 10 for number in range(24)})
    desk.write(past("Heats"), {"label": "Cup", "format": "double-knockout"}, rules={"die": 5})
    desk.play("Heats"), desk.play("Cup")
    desk.run("show", "--out", desk.folder / "show")
    look(opened(page, desk.folder / "show"), "large")


def test_a_show_needs_a_finished_season_and_never_replaces_the_site(cup):
    cup.run("site", "--out", cup.folder / "site")
    assert "is in the way" in cup.run("show", "--out", cup.folder / "site", status=2).said
    cup.rule("Cup", "rematch", cup.games("Cup")[0]["match"])
    assert "not played to its end" in cup.run("show", "--out", cup.folder / "show", status=1).said


def test_the_site_has_the_bracket_the_divisions_and_the_latest_result(page, cup):
    cup.play()
    cup.run("site", "--out", cup.folder / "site")
    page.goto((cup.folder / "site/index.html").as_uri())
    assert json.loads((cup.folder / "site/standings.json").read_text())["season"] is None
    expect(page.locator("#latest")).to_contain_text(f"Season Cup: 1.\u00a0{MARKUP}, 2.\u00a0b3")
    page.get_by_role("link", name="Season Cup").click()
    assert page.locator(".bracket h2").all_inner_texts() == ["Semi-final", "Third place", "Final"]
    look(page, "site-bracket")
    page.locator(".tie small a").last.click()
    expect(page.locator("#board")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="new", exact=True).click()
    assert page.locator("tbody th").all_inner_texts() == ["b2", "b1"]
    assert page.locator(".rank").all_inner_texts() == ["1", "2"]
