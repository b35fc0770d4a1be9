"""The site in Chromium."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from referee.ladder.file import load_ladder
from referee.play.resimulation import resimulate
from referee.season.game_record import parse_record
from referee.text import printable
from referee.web.site.addresses import slug
from tests.web.site.ladders import MARKUP, REVERSED, contest, own_game, replays

pytestmark = pytest.mark.slow

# Steps to the end with the real button, and reads the table at each frame.
WALK = """async () => {
  while (document.getElementById("viewer").hidden) await new Promise(requestAnimationFrame);
  const all = (node, selector) => [...node.querySelectorAll(selector)];
  const texts = (node, selector) => all(node, selector).map((one) => one.textContent);
  const seen = [], next = document.getElementById("next");
  for (;; next.click()) {
    seen.push({
      link: document.getElementById("link").hash,
      story: texts(document, ".story p").join(" "),
      need: texts(document, ".sum strong")[0],
      seats: all(document, ".seat").map((seat) => ({
        hand: texts(seat, ".hand .card:not(.gone)").map(Number),
        bid: texts(seat, ".bid .card")[0],
        living: all(seat, ".savanna > .icon").map((one) => one.title),
        dead: texts(seat, ".graveyard > .icon").length,
        eaten: all(seat, ".eaten .icon").map((one) => one.title),
        score: Number(texts(seat, ".score b")[0]),
        tags: texts(seat, ".tag"),
      })),
    });
    if (next.getAttribute("aria-disabled") === "true") return seen;
  }
}"""


class StrictHost(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", "default-src 'self'")
        super().end_headers()


@pytest.fixture(params=["disk", "host"])
def address(request):
    """On the host, the site is below the top."""
    site = contest()[1]
    if request.param == "disk":
        yield site.as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(StrictHost, directory=site.parent)) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{host.server_port}/{site.name}"
        host.shutdown()


def a_clean_replay():
    _, site, games = contest()
    return next(file.as_uri() for game, file in replays(site, games) if not game["forfeited"])


def test_a_visitor_goes_from_the_leaderboard_through_a_replay_to_its_result(page, address):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{address}/index.html")
    assert {MARKUP, printable(REVERSED)} < set(page.locator(".leaderboard th a").all_text_contents())
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1 bdi")).to_have_text(MARKUP)
    page.locator(".buttons a").first.click()
    expect(page.locator("#board h2")).to_have_text("Round 0")
    game = contest()[2][page.url.rpartition("/")[2].removesuffix(".html")]
    end = page.evaluate(WALK)[-1]
    assert [seat["score"] for seat in end["seats"]] == game["scores"]
    assert [seat["tags"][-1] for seat in end["seats"]] == [f"rank {rank}" for rank in game["ranks"]]
    assert MARKUP in page.locator(".who bdi").all_text_contents()
    assert page.locator("main img").count() == 0
    assert all(url.startswith(address) for url in requested)


def test_the_table_shows_what_the_rules_produced_in_every_round(page):
    file, site, games = contest()
    rules, stories = load_ladder(file).setup.game, ""
    for game, html in replays(site, games):
        page.goto(html.as_uri())
        frames = {frame["link"]: frame for frame in page.evaluate(WALK)}
        stories += " ".join(frame["story"] for frame in frames.values())
        record = parse_record(json.dumps(game).encode())
        for umpire in resimulate(rules, bytes.fromhex(record.deal_key), record.played()):
            if umpire.state.phase == "bid":
                for number, seat in enumerate(frames[f"#round={umpire.state.round}"]["seats"]):
                    view = umpire.state.view(number)
                    living = [kind for kind, count in view["savannas"][number].items() for _ in range(count)]
                    assert (seat["hand"], seat["bid"], seat["living"]) == (view["hand"], "", living)
                    assert (seat["dead"], seat["score"]) == (
                        view["graveyards"][number],
                        view["scores"][number],
                    )
        for event in umpire.state.events(0):
            if event["type"] == "reveal":
                round, bids, taker = event["round"], event["bids"], event["seat"]
                shown = frames[f"#round={round}&step=1"]
                assert [int(seat["bid"]) for seat in shown["seats"]] == bids
                assert int(shown["need"]) == event["food"] * 3
                verdict = "won the tie" if event["alive"] else "lost the tie"
                assert (verdict in shown["seats"][taker]["tags"]) == (bids.count(bids[taker]) > 1)
            elif event["type"] != "deal":
                eaten = frames[f"#round={round}&step=2"]["seats"][event.get("victim", event["seat"])]["eaten"]
                assert eaten == [f"eaten {event.get('animal', 'dead animal')}"]
    for told in ("so that bid counts", "The lion of", "flaky forfeits (illegal)", "Random moves"):
        assert told in stories


def test_keys_the_slider_and_play_move_through_the_game(page):
    page.goto(a_clean_replay())
    title, verdict = page.locator("#board h2"), page.locator(".verdict")
    expect(title).to_have_text("Round 0")
    page.keyboard.press("ArrowRight")
    expect(verdict).to_contain_text("Fed")
    for key, expected in [
        ("Shift+ArrowRight", "Round 1"),
        ("Shift+ArrowLeft", "Round 0"),
        ("End", "Game over"),
        ("ArrowLeft", "Round 6"),
        ("Home", "Round 0"),
    ]:
        page.keyboard.press(key)
        expect(title).to_have_text(expected)
    page.locator("#scrub").fill(str(int(page.locator("#scrub").get_attribute("max")) - 2))
    expect(title).to_have_text("Round 6")
    page.get_by_label("Speed").select_option("Fast")
    page.get_by_role("button", name="Play").click()
    expect(title).to_have_text("Game over")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_link_opens_a_round_in_one_seats_view(page):
    url = a_clean_replay()
    page.goto(f"{url}#round=2&seat=1")
    expect(page.locator("#board h2")).to_have_text("Round 2")
    assert [bool(hand) for hand in page.locator(".hand").all_text_contents()] == [False, True, False]
    assert page.locator("#rounds .icon").count() == 3  # later animals are still face down
    page.locator("#rounds a").nth(5).click()
    expect(page.locator("#board h2")).to_have_text("Round 5")
    page.get_by_label("Whose view").select_option("")
    assert all(page.locator(".hand").all_text_contents())
    expect(page).to_have_url(f"{url}#round=5")
    page.goto(f"{url}#round=999&step=x&seat=7")
    expect(page.locator("#board h2")).to_have_text("Game over")


def test_another_game_is_replayed_as_plain_text(page):
    _, site, games = own_game()
    game, file = replays(site, games)[0]
    page.goto(file.as_uri())
    views = [f"<i>card</i> {card}" for card in game["scores"]]
    expect(page.locator("#board pre")).to_have_text(views)
    page.keyboard.press("v")
    page.keyboard.press("End")
    expect(page.locator("#board pre")).to_have_text(views[:1])
    expect(page.locator(".seat p")).to_have_text([f"seat 1 said {game['actions'][1]}"])
    expect(page.locator("#lines")).to_have_text(f"{game['bots'][game['ranks'].index(1)]} wins.")


def test_rulings_faults_and_ratings_are_shown(page):
    _, site, games = contest()
    page.goto((site / "seasons" / slug("one") / "index.html").as_uri())
    expect(page.locator("main")).to_contain_text("Tips is disqualified. <b>Late</b>")
    page.goto((site / "seasons" / slug("two") / "bots" / f"{slug('flaky')}.html").as_uri())
    forfeited = [id for id, game in games.items() if game["forfeited"]]
    assert forfeited and sorted(page.locator(".faults code").all_text_contents()) == sorted(forfeited)
    page.goto((site / "seasons.html").as_uri())
    assert page.locator(".plot g path").count() == 6 + 4  # one bot is new, and one was disqualified


def test_no_page_is_wider_than_a_phone(page):
    site = contest()[1]
    page.set_viewport_size({"width": 360, "height": 740})
    bot = next(site.glob(f"seasons/*/bots/{slug(MARKUP)}.html"))
    for url in (*(file.as_uri() for file in (*site.glob("*.html"), bot)), a_clean_replay()):
        page.goto(url)
        expect(page.locator("#viewer[hidden]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
