"""Trails: two snails crawl at once, and the first to meet a wall or a trail loses. The rules are in rules.md."""

from referee.games import Game, State

STEPS = {"n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}
WIDTH, HEIGHT, STONES = 20, 12, 8


class Garden(State):
    def __init__(self, rows):
        self.cells = [list(row) for row in rows]
        self.heads = [
            next((row.index(mark), y) for y, row in enumerate(rows) if mark in row) for mark in "01"
        ]
        self.sealed, self.stuck = {}, [False, False]

    def to_act(self):
        return [] if any(self.stuck) else [seat for seat in (0, 1) if seat not in self.sealed]

    def legal(self, seat):
        """The open ways come first, so that a bot which takes the first lives for a while."""
        return sorted(STEPS, key=lambda way: not self.is_open(self.beyond(seat, way)))

    def beyond(self, seat, way):
        return self.heads[seat][0] + STEPS[way][0], self.heads[seat][1] + STEPS[way][1]

    def is_open(self, cell):
        return self.cells[cell[1]][cell[0]] == "."

    def play(self, seat, action):
        self.sealed[seat] = self.beyond(seat, action)
        if len(self.sealed) == 2:
            self.heads, self.sealed = [self.sealed[0], self.sealed[1]], {}
            self.stuck = [not self.is_open(head) or self.heads[0] == self.heads[1] for head in self.heads]
            for mark, (x, y) in enumerate(self.heads):
                self.cells[y][x] = "#" if self.stuck[mark] else str(mark)

    def view(self, seat):
        return {"map": ["".join(row) for row in self.cells], "heads": [list(head) for head in self.heads]}

    def scores(self):
        return [int(self.stuck[1 - seat] and not self.stuck[seat]) for seat in (0, 1)]


class Trails(Game):
    name = "trails"

    def __init__(self, players, rules):
        super().__init__(players, rules)
        # Only a season whose `private` key names maps has any here. All other games play generated ones.
        self.maps = [file.read_text().split() for file in sorted(self.folder.glob("private/*/*.txt"))]

    def start(self, deal):
        luck = deal.chance("garden")
        if self.maps:
            return Garden(luck.choice(self.maps))
        inside = [(x, y) for x in range(1, WIDTH // 2) for y in range(1, HEIGHT - 1)]
        cells = [["#"] * WIDTH for _ in range(HEIGHT)]
        for number, (x, y) in enumerate(luck.shuffled(inside)):
            marks = "01" if number == 0 else "##" if number <= STONES else ".."
            cells[y][x], cells[-1 - y][-1 - x] = marks
        return Garden(cells)
