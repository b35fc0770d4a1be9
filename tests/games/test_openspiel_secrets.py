"""OpenSpiel's games with secrets: what a seat is sent must follow from what it may know."""

import json
import re
from collections import defaultdict
from itertools import product
from random import Random

import pyspiel
import pytest

from referee.errors import InputError
from referee.games.openspiel import TESTED_FOR_LEAKS
from referee.ladder.file import load_ladder
from referee.play.umpire import Umpire
from referee.web.site.contestant_files import contestant_files
from tests.games.test_openspiel import load
from tests.games.test_plugins import ROOT, ladder_of
from tests.ladders import referee, write_ladder
from tests.web.server.servers import season


def sent_to(seat, game, line):
    """All that the seat is sent along a line of moves, which are given by OpenSpiel's names for them."""
    umpire, sent = Umpire(game, b"any"), []
    for name in [*line, None]:
        (mover,) = umpire.due
        if mover == seat:
            sent.append(umpire.request(seat, 1, 100))
        native = umpire.state.native
        names = [native.action_to_string(action) for action in native.legal_actions()]
        if name is not None:
            umpire.advance({mover: umpire.legal[mover][name if type(name) is int else names.index(name)]})
    assert mover == seat
    return b"".join(sent)


def test_in_dark_chess_no_move_in_the_fog_shows():
    game, black = load("dark_chess"), product(["a6", "b6", "Nf6", "Nh6"], ["c6", "d6", "Nc6", "g6"])
    assert len({sent_to(1, game, ["a3", first, "h3", second]) for first, second in black}) == 1
    assert sent_to(1, game, ["a4", "a6"]) != sent_to(1, game, ["a4", "a5"])


def test_in_rbc_neither_the_rivals_sensing_nor_its_illegal_move_shows():
    game, black = load("rbc"), product([0, 7, 35], ["a7a6", "g8f6", "a7b6", "h7g6", "pass"])
    assert len({sent_to(1, game, [0, "h2h3", sense, move, 0]) for sense, move in black}) == 1


def test_in_phantom_go_the_rivals_failed_tries_do_not_show():
    game, opening = load("phantom_go"), ["B a1", "W j9", "B b1"]
    white = [["W e5"], ["W f6"], ["W a1", "W e5"], ["W a1", "W b1", "W e5"]]
    assert len({sent_to(0, game, [*opening, *tries]) for tries in white}) == 1


@pytest.mark.parametrize("name", ["dark_hex", "dark_hex_ir", "phantom_ttt", "phantom_ttt_ir"])
def test_on_a_hidden_board_a_seat_learns_only_how_its_own_tries_went(name):
    game, rng, sent, worlds = load(name), Random(1), defaultdict(set), defaultdict(set)
    for _ in range(400):
        umpire, known = Umpire(game, b"any"), [(), ()]
        while not umpire.over:
            (seat,) = umpire.due
            sent[seat, known[seat]].add(umpire.request(seat, 1, 100))
            worlds[seat, known[seat]].add(len(umpire.actions))
            umpire.advance({seat: (action := rng.choice(umpire.legal[seat][:3]))})
            known[seat] += ((action, umpire.due == [seat]),)
    assert {len(messages) for messages in sent.values()} == {1}
    assert max(map(len, worlds.values())) > 1  # the rival's tries did differ in number


def test_a_dou_dizhu_seat_can_tell_each_play_and_who_made_it():
    umpire, rng, plays = Umpire(load("dou_dizhu", 3), b"any"), Random(1), []
    while not umpire.over:
        (seat,) = umpire.due
        umpire.advance({seat: (action := rng.choice(umpire.legal[seat]))})
        name = action.partition(" ")[2]
        plays.append((seat, [] if name.startswith(("Pass", "Bid")) else sorted(name)))
    events, table, told = json.loads(umpire.farewell(0, umpire.result()))["events"], [], []
    for event in events[:-1]:
        cards = list(re.search(r"Played cards (.*)", event["view"]["observation"])[1])
        fresh = cards.copy()
        for card in table:
            fresh.remove(card)
        table = cards
        told.append((*event["moved"], sorted(fresh)))
    assert told == plays[:-1] and len(told) > 10 and events[-1]["type"] == "end"


@pytest.mark.parametrize("name", ["lewis_signaling", "trade_comm"])
def test_a_game_with_one_return_for_all_starts_no_ladder(name, tmp_path):
    refused = referee("ladder", ladder_of(tmp_path, f"openspiel:{name}"), "--sandbox", "process", status=2)
    assert "same return" in refused.stderr


def test_a_game_that_was_not_tested_for_leaks_is_refused_until_the_organiser_trusts_it(tmp_path):
    def loaded(name, extra="", **settings):
        return load_ladder(write_ladder(tmp_path, (), extra, game=f"openspiel:{name}", **settings))

    assert loaded("kuhn_poker") and loaded("goofspiel")
    for name, extra in (("liars_dice", ""), ("goofspiel", season("Final") + "rules.imp_info = true")):
        with pytest.raises(InputError, match=r"have not tested.*trust_openspiel = true"):
            loaded(name, extra)
    ladder = loaded("liars_dice", trust_openspiel=True)
    (tmp_path / "settings.toml").write_bytes(contestant_files(ladder)["settings.toml"])
    assert load_ladder(tmp_path / "settings.toml").setup.game.name == "openspiel:liars_dice"


def test_the_guide_names_every_game_with_secrets_as_tested_or_not():
    guide = (ROOT / "docs/openspiel.md").read_text()
    tested, untested = (
        set(re.findall(r"`(\w+)`", part))
        for part in re.search(r"### Tested\n(.*)### Not tested\n(.*)", guide, re.DOTALL).groups()
    )
    warned = set()
    for kind in pyspiel.registered_games():
        if kind.information == pyspiel.GameType.Information.IMPERFECT_INFORMATION:
            try:
                warned |= (
                    {kind.short_name}
                    if load(kind.short_name, max(2, kind.min_num_players)).warning
                    else set()
                )
            except InputError:
                continue
    assert tested >= TESTED_FOR_LEAKS and not tested & warned
    assert untested >= warned - {"lewis_signaling", "trade_comm"}
