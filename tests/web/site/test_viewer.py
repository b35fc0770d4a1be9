"""Replays of any game: whole, small, bounded, and drawn by the game's own viewer."""

import json
import re

import attrs
import pytest
from playwright.sync_api import expect

from referee.games.loading.registry import GameSpec, load_game
from referee.play.records import MoveNote
from referee.shipped import NEW_GAME
from referee.web.site.look import Look
from referee.web.site.replay_page import standalone_page
from tests.games.folders import FIREFLIES, copy_of, fireflies_player, recorded, with_look
from tests.web.site.ladders import MARKUP
from tests.web.site.replay_pages import unpacked_text

# A long game with large views. With `noise`, nothing of one view repeats in the next.
LONG = """
import random
from referee.games import Game, State

class Walk(State):
    def __init__(self, rules):
        self.rules, self.steps = rules, 0
    def to_act(self):
        return [self.steps % 2] if self.steps < self.rules["steps"] else []
    def legal(self, seat):
        return ["on"]
    def view(self, seat):
        padding = random.Random(self.steps).randbytes(10_000).hex() if self.rules["noise"] else "x" * 20_000
        return f"step {self.steps} {padding}"
    def play(self, seat, action):
        self.steps += 1
    def scores(self):
        return [self.steps, 0]

class Long(Game):
    defaults = {"steps": 3000, "noise": False}
    def start(self, deal):
        return Walk(self.rules)
"""
# Its board changes at random, in every way that a patch can describe.
SHIFTING = """
import random
from referee.games import Game, State

def changed(value, rng, depth=0):
    if rng.random() < 0.1 * depth:
        return rng.choice([None, 7, "", [], {}, [0] * 20, {"__proto__": [2]}, "\\U0001f98b ab" * 40])
    if isinstance(value, dict):
        kept = {key: changed(item, rng, depth + 1) for key, item in value.items() if rng.random() < 0.9}
        return kept | {rng.choice(["a", "b", "length", "__proto__"]): [rng.randrange(3)]}
    if isinstance(value, list):
        return [changed(item, rng, depth + 1) if rng.random() < 0.3 else item for item in value]
    if isinstance(value, str):
        at = rng.randint(0, len(value))
        return value[:at] + rng.choice(["", "a", "\\U0001f98b"]) + value[at + rng.randrange(3):]
    return value

BOARDS = [{}]
for seed in range(300):
    BOARDS.append(changed(BOARDS[-1], random.Random(seed)))

class Shift(State):
    steps = 0
    def to_act(self):
        return [0] * (self.steps < 300)
    def legal(self, seat):
        return ["on"]
    def view(self, seat):
        return None
    def board(self):
        return BOARDS[self.steps]
    def play(self, seat, action):
        self.steps += 1
    def scores(self):
        return [0, 0]

class Shifting(Game):
    boards = BOARDS
    def start(self, deal):
        return Shift()
"""
# How much of the canvas is bright in each seat's colour, which are amber and blue.
LIGHT = """() => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const lit = [0, 0];
  for (let at = 0; at < data.length; at += 4) {
    if (Math.abs(data[at] - data[at + 2]) > 90) lit[Number(data[at] < data[at + 2])]++;
  }
  return lit;
}"""


@pytest.fixture
def show(page, tmp_path):
    def opened(game, look, record, place=""):
        (tmp_path / "game.html").write_bytes(html := standalone_page(game, look, record).html)
        page.goto((tmp_path / "game.html").as_uri() + place)
        expect(page.locator("#viewer")).to_be_visible()
        return html

    return opened


def long_game(**rules):
    return load_game(GameSpec("long.py", 2, rules, LONG))


def test_a_page_is_bounded_and_says_what_it_leaves_out():
    game = long_game(steps=300, noise=True)
    html = standalone_page(game, Look(), recorded(game), most_bytes=200_000).html
    assert len(html) < 300_000
    text = unpacked_text(html.decode())
    assert "too large for one page, so it skips from step" in text and '"over":[true]' in text


@pytest.mark.slow
def test_a_long_game_with_large_views_is_whole_and_small(page, show):
    game = long_game()
    assert len(show(game, Look(), recorded(game), "#round=2500&seat=1")) < 200_000
    expect(page.locator("#board pre")).to_have_text(f"step 2500 {'x' * 20_000}")
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("#legend b")).to_have_text(["2,510", "0"])


@pytest.mark.slow
def test_the_viewer_gets_exactly_the_boards_that_the_game_gave(page, show, tmp_path):
    script = "referee.viewer({ draw(_, __, show) { window.boards = show.frames.map((one) => one.board); } });"
    game, look = with_look(copy_of(NEW_GAME, tmp_path / "game", {"game.py": SHIFTING, "viewer.js": script}))
    show(game, look, recorded(game))
    assert json.loads(page.evaluate("JSON.stringify(boards)")) == game.boards


@pytest.mark.slow
def test_fireflies_is_drawn_whole_with_its_fog_and_its_scores_on_a_phone(page, show):
    game, look = with_look(FIREFLIES, rules={"turns": 400})
    record = recorded(game, fireflies_player("forager", "forager"), names=[MARKUP, "b" * 200])
    page.set_viewport_size({"width": 360, "height": 740})
    assert len(show(game, look, record, "#round=3")) < 1_000_000
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert min(page.evaluate(LIGHT)) > 20
    page.keyboard.press("v")
    amber, blue = page.evaluate(LIGHT)
    assert amber > 20 and blue == 0

    page.get_by_label("Whose view").select_option("")
    page.locator("#chart svg").click()
    expect(page.locator("#board h2")).to_have_text(re.compile(r"Turn (199|200|201) of 400"))
    page.get_by_role("button", name="To the end").click()
    expect(page.locator(".swarm")).to_contain_text(["50 fireflies"] * 2)
    expect(page.locator("#legend b")).to_have_text([f"{score:,}" for score in record.scores])
    assert page.locator("main img").count() == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["savanna", NEW_GAME])
def test_a_note_is_shown_as_text_at_the_position_that_it_is_about(name, page, show):
    game, look = with_look(name)
    record = recorded(game)
    show(game, look, attrs.evolve(record, notes=[MoveNote(2, 1, 12.5, 1100, MARKUP, "<b>log\u202e")]))
    expect(page.locator("#notes")).to_be_empty()
    page.evaluate("location.hash = '#round=1'")
    expect(page.locator("#notes p")).to_have_text(
        [f"bee plays {record.actions[3]} · 12.5 ms of 1,100", MARKUP]
    )
    expect(page.locator("#notes pre")).to_have_text("<b>log\\u202e")
