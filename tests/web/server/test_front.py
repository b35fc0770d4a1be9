"""What the organiser adds to the site, and pages that follow the results."""

import os
from datetime import UTC, datetime, timedelta

import attrs
import pytest
from playwright.sync_api import expect

from referee.errors import InputError
from referee.games.loading.folder import GameFile
from referee.ladder.file import load_ladder
from referee.store.results import open_store
from referee.web.site.front import require_readable
from referee.web.site.front_audits import published_audits
from tests.ladders import SHORT_GAME, play, referee, write_ladder
from tests.web.server.servers import eventually, season, serving
from tests.web.server.test_browser import SLOWLY

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="60" height="20" onload="hacked()">'
    '<script>hacked()</script><rect width="60" height="20"/></svg>'
)
HOSTILE = """# Welcome

Win **prizes**. <script>hacked()</script> <img src=x onerror="hacked()">

[one](javascript:hacked()) [two](data:text/html,<script>hacked()</script>) <javascript:hacked()>
![a map" onload="hacked()](the%20map.svg) [rules](rules.html)
"""


def announcement(text, seconds):
    time = datetime.now(UTC) + timedelta(seconds=seconds)
    return f'[[site.announcements]]\ntime = {time.isoformat()}\ntext = "{text}"\n'


def with_front(folder, more=""):
    (folder / "front.md").write_text(HOSTILE)
    (folder / "the map.svg").write_text(SVG)
    site = '[site]\nfront_page = "front.md"\nlogo = "the map.svg"\ninstall_from = "git+https://example.org/r.git"\n'
    return write_ladder(folder, ["random", "tips"], SHORT_GAME + site + more, deals=1)


@pytest.mark.slow
def test_markdown_and_a_logo_put_no_script_on_a_site_that_has_no_policy(page, tmp_path):
    news = announcement("Old <script>hacked()</script>", -90) + announcement("*New*", -60)
    file = with_front(tmp_path, news + announcement("Not yet", 3600) + season("Final"))
    play(file)
    referee("site", file, "--out", tmp_path / "site")
    page.goto((tmp_path / "site" / "index.html").as_uri())  # a call of hacked() would fail the test
    expect(page.get_by_role("heading", level=1)).to_have_text("Welcome")
    expect(page.locator("article")).to_contain_text("<script>hacked()</script>")
    assert page.locator("article a").evaluate_all("links => links.map(a => a.getAttribute('href'))") == [
        "rules.html"
    ]
    assert page.locator("article img").evaluate("picture => picture.naturalWidth") == 60
    assert page.locator(".brand .logo").bounding_box()["width"] == 3 * 28
    expect(page.locator(".announcement p:last-child")).to_have_text(["New", "Old <script>hacked()</script>"])
    expect(page.locator(".deadline")).to_contain_text("Final")
    assert not any(b"onload" in path.read_bytes() for path in (tmp_path / "site").rglob("*.svg"))
    page.get_by_role("navigation").get_by_role("link", name="Leaderboard").click()
    expect(page.get_by_role("row").filter(has_text="tips")).to_be_visible()
    page.get_by_role("link", name="Enter").click()
    expect(page.locator("main")).to_contain_text("python3 -m pip install git+https://example.org/r.git")


@pytest.mark.parametrize(
    "keys, markdown, problem",
    [
        ('front_page = "gone.md"', "", "site.front_page: cannot read .*gone.md"),
        ('logo = "ladder.toml"', "", "site.logo: .* is not a picture"),
        ('front_page = "front.md"', "![](ladder.toml)", "is not a picture"),
        ('front_page = "front.md"', "![](https://example.org/a.png)", "nothing from other sites"),
        ('front_page = "front.md"', "x" * (2 << 20), "larger than 1 MiB"),
        ('[[site.announcements]]\ntime = 2030-01-01T10:00:00\ntext = ""', "", "has no time zone"),
    ],
    ids=range(6),
)
def test_a_wrong_front_page_is_explained(tmp_path, keys, markdown, problem):
    (tmp_path / "front.md").write_text(markdown)
    with pytest.raises(InputError, match=problem):
        require_readable(load_ladder(write_ladder(tmp_path, [], f"[site]\n{keys}")))


@pytest.mark.slow
def test_live_pages_follow_the_files_and_the_results(page, tmp_path):
    with serving(with_front(tmp_path)) as server:
        server.table(["random", "tips"])
        page.goto(f"{server.url}/leaderboard.html")
        page.evaluate("window.sameVisit = true")
        server.file.write_text(server.file.read_text().replace("house_bots = [", 'house_bots = ["hasty", '))
        expect(page.get_by_role("row").filter(has_text="hasty")).to_be_visible(timeout=SLOWLY)
        assert page.evaluate("window.sameVisit")

        with_front(tmp_path, announcement("Doors open", 2))
        eventually(lambda: "Doors open" in server.ask("/").text)
        os.remove(tmp_path / "front.md")
        eventually(lambda: server.ask("/").status == 503)
        assert server.ask("/leaderboard.html").status == 200
        (tmp_path / "front.md").write_text("Edited")
        eventually(lambda: "Edited" in server.ask("/").text)


@pytest.mark.slow
def test_only_a_closed_season_has_its_audit_on_the_site(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME, deals=1)
    for label in ("One", "Two"):
        play(file, "--season", label)
    referee("close", file, "--season", "One", "--out", tmp_path / "audit")
    referee("site", file, "--out", tmp_path / "site")
    [audit] = (tmp_path / "site").rglob("audit.jsonl")
    assert audit.read_bytes() == (tmp_path / "audit").read_bytes()
    linking = [path for path in (tmp_path / "site").rglob("*.html") if 'audit.jsonl"' in path.read_text()]
    assert audit.with_name("index.html") in linking and all(audit.parent in path.parents for path in linking)

    # With private files that the season does not name, as in format 2, it waits for the last listed season.
    ladder = load_ladder(write_ladder(tmp_path, [], season("One") + season("Two", 7200)))
    with open_store(ladder.folder) as store:
        one, two = store.season("One"), store.season("Two")
    game = attrs.evolve(one.conditions.game, files=(GameFile("private/map", ""),))
    one = attrs.evolve(one, conditions=attrs.evolve(one.conditions, game=game))
    assert published_audits(ladder, [one, two]) == published_audits(ladder, [one]) == {}
    assert len(published_audits(ladder, [one, attrs.evolve(two, closed=one.closed)])) == 2
