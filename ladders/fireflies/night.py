"""A game of Fireflies in progress."""

from collections import Counter

from meadow import SIGHT, STEPS

from referee.games import State

FIRST_SWARM = 8
BURN_TURNS = 12
NEST_NECTAR = 4
HATCH_NECTAR = 16
DARK = -1
ALL_TOGETHER = {"north": "n", "east": "e", "south": "s", "west": "w"}


class Night(State):
    def __init__(self, meadow, turns, largest_swarm):
        self.meadow, self.turns, self.largest_swarm = meadow, turns, largest_swarm
        self.seats = range(len(meadow.nests))
        self.turn = 0
        self.swarms = [{} for _ in self.seats]  # by seat, each firefly's cell by its id
        self.hatched = [0 for _ in self.seats]
        self.nectar = [0 for _ in self.seats]
        self.points = [0 for _ in self.seats]
        self.lit = {}  # by cell, a lantern's seat and the turns that it has left to burn
        self.fallen = []
        self.sealed = {}
        self.cradles = [tuple(meadow.spreading_from(nest)) for nest in meadow.nests]
        for seat in self.seats:
            for _ in range(FIRST_SWARM):
                self._hatch(seat)

    def to_act(self):
        return [seat for seat in self.seats if self.turn < self.turns and seat not in self.sealed]

    def legal(self, seat):
        return ["hold", *ALL_TOGETHER]

    def check(self, seat, action):
        """It looks only at the seat's own swarm, so a refusal gives nothing away."""
        if not isinstance(action, dict):
            return 'Send an object from ids to directions, such as {"0":"n","3":"w"}.'
        own = set(map(str, self.swarms[seat]))
        for number, way in action.items():
            if number not in own:
                return f"You have no firefly with the id {number[:20]!r}. It may have gone out."
            if not isinstance(way, str) or way not in STEPS:
                return (
                    f'The direction of firefly {number} must be "n", "e", "s" or "w". To stay, leave it out.'
                )
        return None

    def default(self, seat):
        return "hold"

    def play(self, seat, action):
        if isinstance(action, str):
            action = dict.fromkeys(self.swarms[seat], ALL_TOGETHER.get(action))
        self.sealed[seat] = action
        if len(self.sealed) == len(self.seats):
            self._fly()
            self._fight()
            self._tend_lanterns()
            self._harvest()
            self.sealed = {}
            self.turn += 1

    def scores(self):
        return self.points

    def view(self, seat):
        """Rivals come in reading order and without ids, since either would tell how many have hatched."""
        meadow, seen = self.meadow, self.sight_of(seat)
        rivals = [
            (cell, other) for other in self.seats if other != seat for cell in self.swarms[other].values()
        ]
        return {
            "turn": self.turn,
            "map": meadow.rows,
            "fireflies": self._listed(seat),
            "rivals": [[other, *meadow.place(cell)] for cell, other in sorted(rivals) if seen >> cell & 1],
            "lanterns": [self._lantern(cell) for cell in meadow.lanterns if seen >> cell & 1],
            "points": self.points[seat],
            "nectar": self.nectar[seat],
        }

    def board(self):
        return {
            "map": self.meadow.rows,
            "turns": self.turns,
            "sight": SIGHT,
            "burn": BURN_TURNS,
            "swarms": [self._listed(seat) for seat in self.seats],
            "lanterns": [self._lantern(cell) for cell in self.meadow.lanterns],
            "fallen": self.fallen,
        }

    def sight_of(self, seat):
        seen = 0
        for cell in (*self.swarms[seat].values(), *self._lanterns_of(seat)):
            seen |= self.meadow.sight[cell]
        return seen

    def _listed(self, seat):
        return [[number, *self.meadow.place(cell)] for number, cell in self.swarms[seat].items()]

    def _lantern(self, cell):
        return [*self.meadow.place(cell), *self.lit.get(cell, (DARK, 0))]

    def _lanterns_of(self, seat):
        return [cell for cell, (owner, _) in self.lit.items() if owner == seat]

    def _bodies(self):
        return [sum(1 << cell for cell in swarm.values()) for swarm in self.swarms]

    def _fly(self):
        crowd = Counter(cell for swarm in self.swarms for cell in swarm.values())
        flights = {}
        for seat, orders in self.sealed.items():
            for number, way in orders.items():
                start = self.swarms[seat][int(number)]
                if (end := self.meadow.exits[start].get(way)) is not None:
                    flights[seat, int(number)] = end
                    crowd[start] -= 1
                    crowd[end] += 1
        # One that is turned back can block the next, so this repeats.
        while blocked := [flier for flier, end in flights.items() if crowd[end] > 1]:
            for seat, number in blocked:
                crowd[flights.pop((seat, number))] -= 1
                crowd[self.swarms[seat][number]] += 1
        for (seat, number), end in flights.items():
            self.swarms[seat][number] = end

    def _fight(self):
        bodies, reach = self._bodies(), self.meadow.reach
        self.fallen = []
        for seat, own in enumerate(bodies):
            rivals = sum(bodies) - own
            for number, cell in list(self.swarms[seat].items()):
                if (near := reach[cell] & rivals) and near.bit_count() > (reach[cell] & own).bit_count():
                    del self.swarms[seat][number]
                    self.fallen.append([seat, number, *self.meadow.place(cell)])

    def _tend_lanterns(self):
        self.lit = {cell: (seat, left - 1) for cell, (seat, left) in self.lit.items() if left > 1}
        bodies = self._bodies()
        for cell in self.meadow.lanterns:
            if len(tending := [seat for seat in self.seats if bodies[seat] & self.meadow.beside[cell]]) == 1:
                self.lit[cell] = tending[0], BURN_TURNS

    def _harvest(self):
        for seat in self.seats:
            lanterns = len(self._lanterns_of(seat))
            self.points[seat] += lanterns
            self.nectar[seat] = min(self.nectar[seat] + NEST_NECTAR + lanterns, 2 * HATCH_NECTAR)
            if self.nectar[seat] >= HATCH_NECTAR and len(self.swarms[seat]) < self.largest_swarm:
                self.nectar[seat] -= HATCH_NECTAR
                self._hatch(seat)

    def _hatch(self, seat):
        taken = {cell for swarm in self.swarms for cell in swarm.values()}
        if (cell := next((cell for cell in self.cradles[seat] if cell not in taken), None)) is not None:
            self.swarms[seat][self.hatched[seat]] = cell
            self.hatched[seat] += 1
