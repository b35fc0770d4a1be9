"""A team in a real browser."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.ladders import SHORT_GAME, exported, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, serving

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="hacked()"><script>hacked()</script>'
SLOWLY = 180_000


def sign_in(page, server, token):
    page.goto(server.url)
    page.get_by_role("link", name="Your team").click()
    page.get_by_label("Team token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def upload(page, server, path, verdict):
    page.goto(f"{server.url}/team")
    page.locator("#bot").set_input_files(path)
    page.get_by_role("button", name="Upload and check").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(verdict, timeout=SLOWLY)


def test_a_browser_uploads_a_bot_that_plays_in_docker_and_is_replayed(engine, page, tmp_path):
    file = write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT, deals=1)
    token, visited = add_teams(file, "ants")["ants"], []
    page.on("request", lambda request: visited.append(request.url))
    with zipfile.ZipFile(tmp_path / "another name.zip", "w") as archive:
        archive.writestr("bot/main.sh", bot("in a container", "[ -e /bot/main.sh ] || exit"))
    with serving(file, sandbox="docker") as server:
        sign_in(page, server, token)
        upload(page, server, archive.filename, "passed")
        expect(page.locator(".steps")).to_contain_text("legal play at 2 seats")
        assert server.table(["ants", "random"])["sandbox"] == "docker"
        page.get_by_role("link", name="Leaderboard").click()
        expect(page.get_by_role("row").filter(has_text="ants").first).to_be_visible()
        page.get_by_role("link", name="Replays").click()
        page.locator('main a[href*="replay"]').first.click()
        game = next(game for game in exported(file) if game["id"] in page.url)
        forward, steps = page.get_by_role("button", name="Step forward"), 0
        expect(page.locator("#board")).to_contain_text("Round")
        while forward.get_attribute("aria-disabled") != "true":
            forward.click()
            steps += 1
        assert steps >= 3
        expect(page.locator("#board")).to_contain_text("Game over")
        expect(page.locator("#board .score b")).to_have_text([str(score) for score in game["scores"]])
    assert all(url.startswith(server.url) and token not in url for url in visited)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = f"{SHORT_GAME}{PATIENT}[server]\nupload_mb = 1\n"
    with serving(write_ladder(tmp_path_factory.mktemp("browser"), ["random"], settings, deals=1)) as server:
        [server.token] = add_teams(server.file, MARKUP).values()
        yield server


def test_markup_in_a_name_build_output_or_log_shows_as_text(server, page, tmp_path):
    def assert_text_only(shown):
        expect(page.locator("main")).to_contain_text(shown)
        assert page.locator('img[src="x"], script:has-text("hacked")').count() == 0

    sign_in(page, server, server.token)
    assert_text_only(MARKUP)
    with zipfile.ZipFile(tmp_path / "unbuilt.zip", "w") as archive:
        archive.writestr("main.sh", bot())
        archive.writestr("build.sh", f"echo 'built {MARKUP}' >&2; exit 1")
        archive.writestr("bot.toml", 'language = "bash"\nbuild = "bash build.sh"\nrun = "bash main.sh"\n')
    upload(page, server, archive.filename, "failed")
    assert_text_only(f"built {MARKUP}")

    (tmp_path / "main.sh").write_bytes(bot(f"logged {MARKUP}"))
    upload(page, server, tmp_path / "main.sh", "passed")
    server.table(["random", MARKUP])
    page.goto(f"{server.url}/team")
    page.get_by_role("link", name="Faults and logs").click()
    assert_text_only(f"logged {MARKUP}")
    page.get_by_role("link", name="Leaderboard").click()
    assert_text_only(MARKUP)


def test_the_form_holds_back_a_large_file_and_signs_out(server, page, tmp_path):
    sign_in(page, server, "ref_wrong")
    expect(page.get_by_role("alert")).to_contain_text("not a team's")
    sign_in(page, server, server.token)
    (tmp_path / "large.zip").write_bytes(bytes(3 << 20))
    page.locator("#bot").set_input_files(tmp_path / "large.zip")
    assert "limit of 1 MiB" in page.locator("#bot").evaluate("input => input.validationMessage")
    with page.expect_navigation():
        page.locator("#bot").evaluate("input => input.form.submit()")
    expect(page.get_by_role("alert")).to_contain_text("limit of 1 MiB")
    page.goto(f"{server.url}/team")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Team token")).to_be_visible()
    assert page.context.cookies() == []
