"""Random games of Savanna, held against a second, plain reading of the rules."""

import json
from collections import Counter
from random import Random

import pytest

from referee.games import Deal
from referee.games.savanna import Savanna
from referee.play.packing import GamePacker, unpack_games
from referee.play.records import Cause, Forfeit
from referee.play.resimulation import resimulate
from referee.play.umpire import Umpire

KINDS = ["boar", "hyena", "lion"]
every_table = pytest.mark.parametrize("players", range(2, 13))


def cases(players, count):
    """Games under the default rules and under random ones, whose few card values make many ties."""
    for seed in range(count):
        rng = Random(f"{players} {seed}")
        hand_size = rng.randint(1, 8)
        fewest = (hand_size if players <= 6 else 1) * (players + 1)
        rules = {
            "hand_size": hand_size,
            "animals": {"boar": rng.randint(0, 8), "hyena": rng.randint(1, 8), "lion": rng.randint(0, 8)},
            "food": [rng.randint(1, 3) for _ in range(fewest + rng.choice([0, 1, 40]))],
        }
        yield Savanna(players, rules if seed % 2 else {}), rng.randbytes(32), rng


class Scorekeeper:
    """Follows a game with pencil and paper. It takes only the shuffles from the game itself."""

    def __init__(self, game, key, rng):
        self.state, self.rng, self.seats = game.start(Deal(key)), rng, range(game.players)
        self.deck = Counter(game.rules["food"])
        self.animals = Counter(game.rules["animals"])
        self.full_hand = game.rules["hand_size"]
        if game.players > 6:
            self.full_hand = min(self.full_hand, self.deck.total() // (game.players + 1))
        self.savannas = [dict.fromkeys(KINDS, 0) for _ in self.seats]
        self.graveyards = [0 for _ in self.seats]
        self.events = []

    def follow(self):
        self.deal(self.full_hand)
        for number in range(self.animals.total()):
            if not any(self.hands):
                self.deal(min(self.full_hand, self.animals.total()))
            self.play_round(number)
        assert not self.state.to_act()
        assert all(list(self.state.events(seat)) == self.events for seat in self.seats)
        assert self.state.scores() == self.scores()
        merits = [
            (score, living["boar"], living["lion"], living["hyena"])
            for score, living in zip(self.scores(), self.savannas, strict=True)
        ]
        assert self.state.ranks() == [1 + sum(other > merit for other in merits) for merit in merits]

    def deal(self, size):
        self.hands = [sorted(self.state.view(seat)["hand"]) for seat in self.seats]
        assert {len(hand) for hand in self.hands} == {size}
        self.discards = []
        self.events.append({"type": "deal", "cards": size})

    def play_round(self, number):
        players, shown = len(self.seats), self.state.view(0)
        animal, food, active = shown["animal"], shown["food"], number % players
        assert self.animals[animal] > 0
        self.animals[animal] -= 1
        held = [card for hand in self.hands for card in hand]
        assert Counter([*held, *self.discards, food, *self.state.food_pile]) == self.deck
        self.table = {
            "round": number,
            "active": active,
            "animal": animal,
            "food": food,
            "need": food * players,
        }

        assert list(self.state.to_act()) == list(self.seats)
        offers = [[f"bid {card}" for card in sorted(set(hand))] for hand in self.hands]
        bids = [int(self.ask(seat, "bid", offers[seat]).split()[1]) for seat in self.seats]
        for hand, bid in zip(self.hands, bids, strict=True):
            hand.remove(bid)
        self.discards += [*bids, food]

        tie_order = [(active - back) % players for back in self.seats]
        highest_first = sorted(tie_order, key=lambda seat: -bids[seat])
        alive = sum(bids) >= food * players
        seat = highest_first[0 if alive else -1]
        reveal = {"type": "reveal", "round": number, "animal": animal, "food": food, "bids": bids}
        self.events.append(reveal | {"alive": alive, "seat": seat})
        if alive:
            self.feed(seat, animal)
            self.savannas[seat][animal] += 1
        else:
            self.graveyards[seat] += 1

    def feed(self, seat, animal):
        prey = {
            f"eat {victim} {kind}": (victim, kind)
            for victim in self.seats
            for kind in KINDS
            if victim != seat and self.savannas[victim][kind]
        }
        meals = {"boar": [], "hyena": ["eat"] if self.graveyards[seat] else [], "lion": [*prey]}[animal]
        if not meals:
            return
        assert list(self.state.to_act()) == [seat]
        meal = self.ask(seat, animal, [*meals, "pass"])
        if meal == "eat":
            self.graveyards[seat] -= 1
            self.events.append({"type": "scavenge", "seat": seat})
        elif meal in prey:
            victim, kind = prey[meal]
            self.savannas[victim][kind] -= 1
            self.events.append({"type": "hunt", "seat": seat, "victim": victim, "animal": kind})

    def ask(self, seat, phase, legal):
        assert self.state.legal(seat) == legal
        assert list(self.state.events(seat)) == self.events
        assert self.state.view(seat) == self.table | {
            "phase": phase,
            "hand": self.hands[seat],
            "animals_left": self.animals.total(),
            "discards": sorted(self.discards),
            "savannas": self.savannas,
            "graveyards": self.graveyards,
            "scores": self.scores(),
        }
        action = self.rng.choice(legal)
        self.state.play(seat, action)
        return action

    def scores(self):
        return [2 * sum(self.savannas[seat].values()) - self.graveyards[seat] for seat in self.seats]


@every_table
def test_cards_redeals_ties_meals_and_ranks_follow_the_rules(players):
    for game, key, rng in cases(players, 20):
        Scorekeeper(game, key, rng).follow()


def luck(game, key, rng):
    """Each round's face-up cards, and all hands after each deal."""
    umpire, seen = Umpire(game, key), []
    while not umpire.over:
        views = [umpire.state.view(seat) for seat in umpire.due]
        if views[0]["phase"] == "bid":
            hands = [] if views[0]["discards"] else [view["hand"] for view in views]
            seen.append((views[0]["animal"], views[0]["food"], hands))
        umpire.advance({seat: rng.choice(legal) for seat, legal in umpire.legal.items()})
    return seen


@every_table
def test_a_deal_does_not_depend_on_play(players):
    for game, key, rng in cases(players, 6):
        assert luck(game, key, rng) == luck(game, key, rng)


def test_every_key_and_every_redeal_shuffles_afresh():
    first, second = (luck(Savanna(2, {}), key, Random(1)) for key in (b"one", b"two"))
    assert [animal for animal, _, _ in first] != [animal for animal, _, _ in second]
    assert len({str(seen[number][2]) for seen in (first, second) for number in (0, 10)}) == 4


@every_table
def test_a_stored_game_resimulates_to_the_same_result(players):
    for game, key, rng in cases(players, 6):
        umpire = Umpire(game, key)
        while not umpire.over:
            if players > 2 and not umpire.forfeits and rng.random() < 0.03:
                umpire.forfeit(Forfeit(umpire.due[0], len(umpire.actions), Cause.CRASH, 0, 0))
            umpire.advance({seat: rng.choice(umpire.legal[seat]) for seat in umpire.due})
        packer = GamePacker(False)
        packer.add(umpire.result())
        (stored,) = unpack_games(packer.finish()[0])

        *_, again = resimulate(Savanna(players, json.loads(json.dumps(game.rules))), key, stored)
        assert again.result() == umpire.result()
        assert again.state.events(0) == umpire.state.events(0)


def test_a_released_deal_still_plays_out_the_same():
    umpire = Umpire(Savanna(4, {}), bytes(range(32)))
    assert umpire.state.view(3)["hand"] == [1, 1, 2, 3, 6, 6, 8, 10, 10, 10]
    while not umpire.over:
        umpire.advance({seat: legal[0] for seat, legal in umpire.legal.items()})
    assert (len(umpire.actions), umpire.result().scores) == (102, [-1, -2, 8, -2])
