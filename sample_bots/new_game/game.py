"""Hills: in each round, every seat spreads its troops over a few hills in secret. Change it into your own game."""

from typing import ClassVar

from referee.games import Game, State


class Battle(State):
    def __init__(self, players, rules, deal):
        self.troops = rules["troops"]
        # All luck comes from the deal, so that every seating of a match meets the same hills.
        luck = deal.chance("hills")
        self.rounds = [[1 + luck.below(9) for _ in range(rules["hills"])] for _ in range(rules["rounds"])]
        self.points = [0] * players
        self.sealed = {}
        self.fought = []

    def hills(self):
        """What each hill is worth in this round."""
        return self.rounds[0] if self.rounds else []

    def to_act(self):
        return [seat for seat in range(len(self.points)) if self.rounds and seat not in self.sealed]

    def legal(self, seat):
        """A few safe moves, so that any bot can play. `check` accepts all the others."""
        return [f"all {hill}" for hill in range(len(self.hills()))]

    def check(self, seat, action):
        hills = len(self.hills())
        if not isinstance(action, list) or len(action) != hills:
            return f"Send a list of {hills} numbers: the troops for each hill."
        if not all(type(troops) is int and troops >= 0 for troops in action):
            return "Each hill takes a whole number of troops, 0 or more."
        if sum(action) > self.troops:
            return f"That is {sum(action)} troops, and you have {self.troops}."
        return None

    def default(self, seat):
        """For a seat whose bot has forfeited."""
        return [0] * len(self.hills())

    def play(self, seat, action):
        if isinstance(action, str):
            action = [self.troops if action == choice else 0 for choice in self.legal(seat)]
        self.sealed[seat] = action
        if not self.to_act():
            self.fight()

    def fight(self):
        hills, armies = self.rounds.pop(0), [army for _, army in sorted(self.sealed.items())]
        self.sealed = {}
        for worth, troops in zip(hills, zip(*armies, strict=True), strict=True):
            if troops.count(max(troops)) == 1:
                self.points[troops.index(max(troops))] += worth
        self.fought.append({"type": "battle", "hills": hills, "armies": armies})

    def view(self, seat):
        """Only what this seat may know: neither the sealed moves nor the hills to come."""
        return {"hills": self.hills(), "troops": self.troops, "left": len(self.rounds), "points": self.points}

    def events(self, seat):
        return self.fought

    def scores(self):
        return self.points

    def board(self):
        """What viewer.js draws. No bot ever sees it."""
        if self.fought:
            return self.fought[-1] | {"troops": self.troops}
        return {"hills": self.hills(), "armies": [], "troops": self.troops}


class Hills(Game):
    seats = (2, 3, 4)
    defaults: ClassVar = {"rounds": 10, "hills": 4, "troops": 20}

    def __init__(self, players, rules):
        super().__init__(players, rules)
        if min(self.rules.values()) < 1:
            raise ValueError("rounds, hills and troops must each be 1 or more")

    def start(self, deal):
        return Battle(self.players, self.rules, deal)
