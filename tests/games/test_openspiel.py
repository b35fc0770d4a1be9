"""OpenSpiel's games: what a seat is sent, where luck comes from, and how margins are rated."""

import itertools
import json
import re
from collections import Counter, defaultdict

import pyspiel
import pytest

from referee.errors import InputError
from referee.games import Deal
from referee.games.conformance import required as conformance
from referee.games.loading.registry import GameSpec, load_game
from referee.play.records import Cause, Forfeit
from referee.play.umpire import Umpire
from tests.games.test_plugins import ROOT, ladder_of
from tests.ladders import exported, play, row_of, write_ladder

FOUR = ["kuhn_poker", "leduc_poker", "goofspiel", "connect_four"]


def load(name, players=2, **rules):
    return load_game(GameSpec(f"openspiel:{name}", players, rules))


def keys(count):
    return (str(number).encode() for number in range(count))


def after(game, key, line):
    umpire = Umpire(game, key)
    for action in line:
        umpire.advance({umpire.due[0]: action})
    return umpire


def lines(game, key, line=()):
    """Every sequence of actions in a deal of a turn-based game, finished or not."""
    yield line
    for legal in after(game, key, line).legal.values():
        for action in legal:
            yield from lines(game, key, (*line, action))


@pytest.mark.parametrize("name", FOUR)
@pytest.mark.slow
def test_a_ladder_runs_in_docker(name, tmp_path, engine):
    standings = play(ladder_of(tmp_path, f"openspiel:{name}", deals=5), sandbox="docker")
    assert (standings["game"], standings["games"]) == (f"openspiel:{name}", 10)
    assert [row["faults"] for row in standings["standings"]] == [{}, {}]


@pytest.mark.parametrize(
    ("name", "players", "rules"),
    [*((name, 2, {}) for name in FOUR), ("goofspiel", 3, {"imp_info": True, "num_cards": 5})],
)
@pytest.mark.slow
def test_it_passes_the_generic_tests(name, players, rules):
    verdicts = conformance.examine(GameSpec(f"openspiel:{name}", players, rules), 3)
    assert [verdict for verdict in verdicts if verdict.failure] == []


@pytest.mark.parametrize(("name", "cards", "deals"), [("kuhn_poker", 3, 6), ("leduc_poker", 6, 30)])
@pytest.mark.slow
def test_the_rivals_card_never_changes_what_a_seat_is_sent_before_the_showdown(name, cards, deals):
    game, sent, rivals = load(name), defaultdict(set), defaultdict(set)
    dealt = {tuple(Umpire(game, key).state.native.history()): key for key in keys(300)}
    assert len(dealt) == deals
    for hands, key in dealt.items():
        for line in lines(game, key):
            umpire = after(game, key, line)
            public = tuple(umpire.state.native.history()[2:])
            for seat in (0, 1):
                if umpire.due == [seat]:
                    message = umpire.request(seat, 1, 100)
                elif umpire.over and line[-1].endswith(("Fold", "Pass")) and line != ("0 Pass", "0 Pass"):
                    message = umpire.farewell(seat, umpire.result())
                else:
                    continue
                sent[seat, hands[seat], public].add(message)
                rivals[seat, hands[seat], public].add(hands[1 - seat])
    assert {len(messages) for messages in sent.values()} == {1}
    assert max(map(len, rivals.values())) == cards - 1
    assert (
        len({message for (seat, _, public), (message,) in sent.items() if (seat, public) == (0, ())}) == cards
    )


def test_the_guide_shows_what_is_really_sent():
    shown = json.loads(
        re.search(r"```json\n(.*?)```", (ROOT / "docs/openspiel.md").read_text(), re.DOTALL)[1]
    )
    requests = [json.loads(after(load("kuhn_poker"), key, ["1 Bet"]).request(1, 1, 100)) for key in keys(20)]
    assert shown in [{key: request[key] for key in shown} for request in requests]


def test_luck_follows_the_games_odds():
    game = load("leduc_poker", suit_isomorphism=True)
    hands = Counter(tuple(game.start(Deal(key)).native.history()) for key in keys(3000))
    for hand in itertools.product(range(3), repeat=2):
        assert hands[hand] == pytest.approx(200 if hand[0] == hand[1] else 400, abs=65)


def test_the_public_card_does_not_depend_on_the_betting():
    game, seen = load("leduc_poker"), set()
    for key in keys(40):
        betting = (["1 Call", "1 Call"], ["2 Raise", "2 Raise", "1 Call"])
        (card,) = {after(game, key, line).state.native.history()[-1] for line in betting}
        seen.add(card)
    assert len(seen) == 6


def test_a_forfeit_scores_the_worst_return_and_leaves_the_best_to_the_rival():
    umpire = after(load("leduc_poker"), b"any", ["2 Raise"])
    umpire.forfeit(Forfeit(1, 1, Cause.CRASH, 0, 0))
    umpire.advance({})
    assert (umpire.result().scores, umpire.result().ranks) == ([13, -13], [1, 2])
    assert load("connect_four").worst_score is None
    assert load("goofspiel", returns_type="point_difference").worst_score < -1


@pytest.mark.slow
def test_poker_is_rated_on_each_deals_summed_returns(tmp_path):
    # Each wins one game of every deal, with the better card, but only one of them is paid for a bet.
    choices = {
        "station": '"1 Bet" if "b" in state else "0 Pass"',
        "shark": '"1 Bet" if state[0] == "2" else "0 Pass"',
    }
    for name, choice in choices.items():
        (tmp_path / f"{name}.py").write_text(
            "import json, sys\n"
            "for message in map(json.loads, sys.stdin):\n"
            '    state = message.get("view", {}).get("information_state", "?")\n'
            '    if "id" in message:\n'
            f'        print(json.dumps({{"id": message["id"], "action": {choice}}}), flush=True)\n'
        )
    file = write_ladder(
        tmp_path, game="openspiel:kuhn_poker", house_bots=["*.py"], deals=30, seed="margin", duplicate=True
    )
    standings, totals = play(file), Counter()
    for game in exported(file):
        totals[game["deal"]] += game["scores"][game["bots"].index("shark")]
    shark = row_of(standings, "shark")
    assert (shark["wins"], shark["games"], shark["rank"]) == (30, 60, 1)
    expected = sum((total > 0) + (total == 0) / 2 for total in totals.values()) / 30
    assert shark["score"] == pytest.approx(expected, abs=0.001)
    assert expected > 0.7


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("negotiation", {}, "its own random numbers"),
        ("repeated_game", {}, "another game or a file"),
        ("efg_game", {}, "another game or a file"),
        ("blackjack", {}, "one player"),
        ("hanabi", {}, "same return"),
        ("mfg_garnet", {}, "mean-field"),
        ("repeated_leduc_poker", {}, "cards that were folded"),
        ("kuhn_pokr", {}, "Did you mean kuhn_poker"),
        ("kuhn_poker(players=3)", {}, r"under \[rules\]"),
        ("connect_four", {"players": 3}, "seats 2"),
        ("pathfinding", {}, "with these rules pathfinding seats 1"),
        ("goofspiel", {"cards": 3}, "unknown key.*num_cards"),
        ("goofspiel", {"num_cards": "3"}, "like 13"),
        ("goofspiel", {"points_order": "sideways"}, "OpenSpiel refuses"),
        ("goofspiel", {"num_cards": 2**40}, "OpenSpiel refuses"),
        ("bargaining", {"instances_file": "pools.txt"}, "not kept with the results"),
        ("universal_poker", {"numPlayers": 3}, "set `players`"),
    ],
)
def test_what_cannot_be_served_is_refused_with_the_reason(name, settings, reason):
    with pytest.raises(InputError, match=reason):
        load(name, **settings)


def test_dark_chess_actions_have_no_names_to_give_away_a_check():
    assert all(action.isdigit() for action in Umpire(load("dark_chess"), b"any").legal[1])


@pytest.mark.slow
def test_every_game_is_refused_or_opens_with_plain_actions_and_reloads_from_its_rules():
    served = 0
    for kind in pyspiel.registered_games():
        players = max(2, kind.min_num_players)
        try:
            game = load(kind.short_name, players)
        except InputError:
            continue
        served += 1
        assert load(kind.short_name, players, **game.rules).rules == game.rules
        umpire = Umpire(game, b"any")
        for seat in umpire.due:
            request = json.loads(umpire.request(seat, 1, 100))
            assert request["view"]
            assert len(set(request["legal"])) == len(request["legal"])
            assert all(
                re.fullmatch(r'[^"\\]+', a) and a.isascii() and a.isprintable() for a in request["legal"]
            )
    assert served > 70
