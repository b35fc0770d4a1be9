"""Teams that add themselves."""

import re

import pytest
from playwright.sync_api import expect

from tests.ladders import referee, write_ladder
from tests.web.server.servers import serving
from tests.web.server.test_browser import MARKUP

pytestmark = pytest.mark.slow
CODE = "plum otter fiddle"


def sign_up(server, name, code=CODE, **headers):
    return server.post_form("/team/sign-up", {"name": name, "code": code}, **headers)


def test_sign_up_is_off_until_there_is_a_code_and_then_has_its_limits(tmp_path):
    def configure(keys):
        write_ladder(tmp_path, ["random"], f'[server]\njoin_code = "{CODE}"\n{keys}')

    with serving(write_ladder(tmp_path, ["random"])) as server:
        assert server.ask("/team/sign-up").status == sign_up(server, "ants", "").status == 404
        assert "sign-up" not in server.ask("/team").text
        configure("sign_ups_per_hour = 2")
        for code in ("", "plum", "\xe9" * 17):
            assert sign_up(server, "ants", code).status == 403
        assert sign_up(server, "ants", origin="https://elsewhere.example").status == 403
        assert sign_up(server, "a" * 5000).status == 413
        token = re.search("ref_[0-9a-f]+", sign_up(server, "ants").text)[0]
        assert server.ask("/api/v1/team", token=token).json["team"] == "ants"
        for name in ("\u0430nts", "Random", "\u3164", ""):
            assert sign_up(server, name).status == 400
        assert sign_up(server, "bees").status == 201
        late = sign_up(server, "cats")
        assert late.status == 429 and int(late.headers["retry-after"]) > 3000
        configure("max_teams = 2")
        assert "The contest is full" in sign_up(server, "cats").text
        assert not any(CODE in server.ask(path).text for path in ("/settings.toml", "/enter.html", "/team"))
        assert CODE not in server.log
        assert re.search(
            r"^\d{4}-\d\d-\d\dT[\d:]{8}[+-][\d:]{5} INFO The team ants signed up", server.log, re.M
        )


def test_a_short_join_code_is_refused(tmp_path):
    file = write_ladder(tmp_path, [], '[server]\njoin_code = "1234"')
    assert "server.join_code: is short enough to guess" in referee("serve", file, status=2).stderr


def test_a_name_with_markup_stays_text_from_the_form_on(page, tmp_path):
    def send(code):
        page.get_by_label("Join code").fill(code)
        page.get_by_role("button", name="Sign up").click()

    name = f'">{MARKUP}'
    with serving(write_ladder(tmp_path, [], f'[server]\njoin_code = "{CODE}"')) as server:
        page.goto(f"{server.url}/team")
        page.get_by_role("link", name="Sign up").click()
        page.get_by_label("Team name").fill(name)
        send("wrong")
        expect(page.get_by_role("alert")).to_contain_text("not the join code")
        expect(page.get_by_label("Team name")).to_have_value(name)
        send(CODE)
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Welcome, {name}")
        assert server.ask("/api/v1/team", token=page.locator("#token").inner_text()).json["team"] == name
        page.get_by_role("link", name="Go to your team's page").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.locator("pre.command")).to_have_text(f"referee submit . --to {server.url}")
