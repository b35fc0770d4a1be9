"""What the site publishes, what it keeps back, and how it treats its folder."""

import json
import re
import shutil
from contextlib import contextmanager
from unittest.mock import ANY

import attrs
import pytest

from referee.errors import InputError
from referee.ladder.file import load_ladder
from referee.shipped import house_bots
from referee.store.results import open_store
from referee.web.site import selection
from referee.web.site.addresses import slug
from referee.web.site.conduct import tally
from referee.web.site.output import write_site
from referee.web.site.pages import Site
from referee.web.site.public import PublicSeason
from tests.ladders import referee, write_ladder
from tests.web.site.ladders import PRIVATE, SEED, contest, own_game, replays
from tests.web.site.replay_pages import unpacked_text

MANIFEST = ".referee-site.json"


@contextmanager
def opened(file):
    ladder = load_ladder(file)
    with open_store(ladder.folder) as store:
        yield ladder, store


def everything(site):
    return {path: site.render(path).decode() for path in site.paths()}


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_source_logs_replies_and_secrets_are_never_published():
    file, site, games = contest()
    for bot in ("broken", "flaky"):
        assert PRIVATE in referee("logs", file, bot).stdout
    with opened(file) as (_, store):
        secrets = [season.secret.hex() for season in store.seasons()]
    text = "".join(unpacked_text((site / path).read_text()) for path in files_in(site))
    for private in (PRIVATE, SEED, str(file.parent), *secrets, *(g["deal_key"] for g in games.values())):
        assert private not in text


def test_the_json_has_the_standings_and_names_who_was_left_out():
    file, site, _ = contest()
    shown = json.loads((site / "standings.json").read_text())
    printed = json.loads(referee("standings", file, "--format", "json").stdout)
    assert [left["bot"] for left in shown["excluded"]] == ["broken"]
    assert shown | {"excluded": None} == printed | {"excluded": None}


def test_every_link_leads_to_a_file_of_the_site_and_nothing_is_inline():
    _, site, _ = contest()
    for page in site.rglob("*.html"):
        html = page.read_text()
        links = re.findall(r' (?:href|src)="([^"#]+)', html)
        assert links and all((page.parent / link).resolve().is_relative_to(site.resolve()) for link in links)
        assert [link for link in links if not (page.parent / link).is_file()] == []
        assert not re.search(r"<style| style=|<script>|\u202e", html)


def test_paths_are_plain_and_differ_in_more_than_case():
    paths = files_in(contest()[1]) - {MANIFEST}
    assert all(re.fullmatch(r"[a-z0-9_/-]+\.[a-z]+", path) for path in paths)
    assert len({slug(name) for name in ("a/b", "a b", "A b", "..", "", "é", "e\u0301")}) == 7


def test_a_season_that_is_not_given_leaves_no_trace():
    with opened(contest()[0]) as (ladder, store):
        one, two = store.season("one"), store.season("two")
        only_one, only_two = (everything(Site(ladder, store, [season])) for season in (one, two))
        assert Site(ladder, store, [one], live=True).render(f"seasons/{slug('two')}/index.html") is None
    assert not any("newcomer" in page or two.secret_hash in page for page in only_one.values())
    assert not any(slug("one") in page or "Late" in page for page in only_two.values())
    assert {row["change"] for row in json.loads(only_two["standings.json"])["standings"]} == {None}


def test_a_hidden_season_is_not_written(tmp_path):
    file = contest()[0]
    hiding = tmp_path / "hiding.toml"
    listed = '[[seasons]]\nlabel = "two"\ndeadline = 2020-03-01T18:00:00+01:00\nhidden = true\n'
    hiding.write_text(file.read_text() + listed)
    referee("site", hiding, "--data", file.with_suffix(".results"), "--out", tmp_path / "site")
    assert [folder.name for folder in (tmp_path / "site/seasons").iterdir()] == [slug("one")]
    assert "1 March 2020, 18:00 UTC+01:00" in (tmp_path / "site/rules.html").read_text()


def test_a_seasons_own_settings_are_published_unless_it_is_hidden(tmp_path):
    listed = (
        '[[seasons]]\nlabel = "{}"\ndeadline = {}-03-01T18:00:00Z\nhidden = {}\nlimits = {{ move_ms = {} }}\n'
    )
    extra = listed.format("heats", 2100, "false", 4321) + listed.format("final", 2101, "true", 8765)
    with opened(write_ladder(tmp_path, extra=extra)) as (ladder, store):
        pages = everything(Site(ladder, store, []))
    assert "4321" in pages["rules.html"] and not any("8765" in page for page in pages.values())
    (tmp_path / "heats.toml").write_text(pages[f"settings-{slug('heats')}.toml"])
    assert load_ladder(tmp_path / "heats.toml").setup == attrs.evolve(ladder.setup_of("heats"), game=ANY)


def test_the_pages_work_before_any_game_and_midway_through_a_season(tmp_path):
    with opened(write_ladder(tmp_path)) as (ladder, store):
        pages = everything(Site(ladder, store, []))
    assert "No results yet" in pages["index.html"]
    assert json.loads(pages["standings.json"])["standings"] == []
    with opened(contest()[0]) as (ladder, store):
        season = store.season("two")
        unplayed = attrs.evolve(season, secret=bytes(32))
        assert "No games have been played yet" in everything(Site(ladder, store, [unplayed]))["index.html"]
        first, *others = season.plan.tables
        tables = (first, *(attrs.evolve(table, meeting=9) for table in others))
        begun = attrs.evolve(season, plan=attrs.evolve(season.plan, tables=tables))
        assert "Unfinished" in everything(Site(ladder, store, [begun]))["index.html"]


@pytest.mark.slow
def test_a_live_site_has_a_practice_ladder_uploads_and_every_replay():
    file, folder, games = own_game()
    unselected = games.keys() - {game["id"] for game, _ in replays(folder, games)}
    path = f"seasons/open/replays/{min(unselected)}.html"
    with opened(file) as (ladder, store):
        static, live = (Site(ladder, store, [store.season()], live) for live in (False, True))
        for page, text in (("index", "Practice"), ("index", "provisional"), ("enter", 'href="team"')):
            assert text.encode() in live.render(f"{page}.html")
            assert text.encode() not in static.render(f"{page}.html")
        assert live.render(path) and static.render(path) is None
        for wrong in ("", "assets/../pages.py", "seasons/open/", path.replace(".html", "0.html")):
            assert live.render(wrong) is None


def test_highlights_and_tallies_agree_with_the_exported_games():
    file, _, games = contest()
    with opened(file) as (ladder, store):
        public = PublicSeason(ladder, store, store.season("two"), None, live=False)
        for bot, row in public.rows.items():
            own = {id: game["bots"].index(bot) for id, game in games.items() if bot in game["bots"]}
            first = {id for id, seat in own.items() if games[id]["ranks"][seat] == 1}
            kinds = {
                "Best win": {id for id in first if games[id]["ranks"].count(1) == 1},
                "Worst loss": own.keys() - first,
                "Forfeit": {id for id in own if any(f["seat"] == own[id] for f in games[id]["forfeited"])},
            }
            picks = selection.highlights(public, bot)
            assert picks.keys() == {title for title, ids in kinds.items() if ids}
            assert all(pick.id in kinds[title] for title, pick in picks.items())
            tallies = [tally(match, bot) for match in public.matches_of[bot]]
            assert sum(one.wins for one in tallies) == len(kinds["Best win"])
            assert sum(one.forfeits for one in tallies) == len(kinds["Forfeit"])
            assert sum(one.score for one in tallies) / len(tallies) == pytest.approx(row.rating.score)


def test_a_game_whose_rules_changed_keeps_its_result_but_has_no_replay():
    file, folder, games = own_game()
    path = str(replays(folder, games)[0][1].relative_to(folder))
    with opened(file) as (ladder, store):
        season = store.season()
        conditions = season.conditions
        conditions.fingerprint  # noqa: B018  (cached, so the matches keep their ids)
        source = conditions.game.source.replace("return self.cards\n", "return [0, 0]\n")
        object.__setattr__(conditions, "game", attrs.evolve(conditions.game, source=source))
        page = Site(ladder, store, [season]).render(path).decode()
    assert "cannot be replayed" in page and "Recorded result" in page


@pytest.mark.parametrize("played", [contest, own_game])
@pytest.mark.slow
def test_the_settings_give_a_contestant_the_same_conditions(played, tmp_path):
    file, site, _ = played()
    for download in re.findall(r'href="([^"]+)" download', (site / "enter.html").read_text()):
        shutil.copy(site / download, tmp_path)
    ours, theirs = load_ladder(file), load_ladder(tmp_path / "settings.toml")
    assert (theirs.file.seed, theirs.file.bots, theirs.file.house_bots) == (None, (), ())
    assert attrs.evolve(theirs.setup.game_spec, name=ours.setup.game_spec.name) == ours.setup.game_spec
    options = ("--ladder", theirs.path, "--sandbox", "process")
    referee("check", house_bots()["random"], *options)
    referee("match", *["random"] * ours.file.players, "--deals", 1, *options)


def test_the_settings_keep_limits_and_languages(tmp_path):
    extra = '[limits]\nmove_ms = 7\n[languages.lua]\nextensions = [".lua"]\nrun = ["lua", "a\\tb"]\n'
    with opened(write_ladder(tmp_path, name='"\\\n', extra=extra)) as (ladder, store):
        (tmp_path / "settings.toml").write_bytes(Site(ladder, store, []).render("settings.toml"))
    assert load_ladder(tmp_path / "settings.toml").file == attrs.evolve(
        ladder.file, house_bots=(), rules=ladder.setup.game.rules
    )


def test_rewriting_removes_stale_pages_and_nothing_else(tmp_path):
    with opened(contest()[0]) as (ladder, store):
        write_site(Site(ladder, store, list(store.seasons())), tmp_path)
        foreign = {"CNAME", f"seasons/{slug('two')}/notes.txt"}
        for path in foreign:
            (tmp_path / path).write_text("mine")
        smaller = Site(ladder, store, [store.season("one")])
        write_site(smaller, tmp_path)
        assert files_in(tmp_path) == {MANIFEST, *foreign, *smaller.paths()}
    assert not (tmp_path / "seasons" / slug("two") / "bots").exists()


def test_a_file_that_is_not_ours_is_neither_replaced_nor_removed(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "rules.html").write_text("mine")
    with opened(write_ladder(tmp_path)) as (ladder, store):
        site = Site(ladder, store, [])
        with pytest.raises(InputError, match=r"rules\.html is in the way"):
            write_site(site, out)
        assert files_in(out) == {"rules.html"}
        (out / "rules.html").unlink()
        (out / "link").symlink_to(tmp_path)
        listed = ["../ladder.toml", str(ladder.path), "link/ladder.toml", "", "\0"]
        (out / MANIFEST).write_text(json.dumps({"format": 1, "files": listed}))
        write_site(site, out)
        assert ladder.path.exists()
        (out / MANIFEST).write_text("{")
        with pytest.raises(InputError, match="is damaged"):
            write_site(site, out)


@pytest.mark.slow
def test_a_folder_that_cannot_hold_the_site_is_refused(tmp_path):
    file = write_ladder(tmp_path)
    assert "must never be published" in referee("site", file, "--out", tmp_path, status=2).stderr
    (tmp_path / "file").touch()
    assert "Not a directory" in referee("site", file, "--out", tmp_path / "file", status=2).stderr
