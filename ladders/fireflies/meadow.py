"""The ground: thickets, lanterns and nests. A cell is the number y * width + x.

A set of cells is kept as the bits of one number, which makes sight and fights cheap for a large swarm.
"""

from functools import cache

STEPS = {"n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}
SIGHT = 4
REACH = 2
_THICKET_SHARE = 0.16


class Meadow:
    """From rows of text: # is a thicket, * a lantern, a digit that seat's nest, and a dot is grass."""

    def __init__(self, rows):
        self.rows, self.width, self.height = rows, len(rows[0]), len(rows)
        if any(len(row) != self.width for row in rows):
            raise ValueError("a map's rows must all be of one length")
        ground = "".join(rows)
        self.lanterns = [cell for cell, mark in enumerate(ground) if mark == "*"]
        self.nests = [ground.index(mark) for mark in "0123" if mark in ground]
        self.exits = [self._exits(cell) for cell in range(len(ground))]
        self.beside, self.reach, self.sight = _surroundings(self.width, self.height)

    def __deepcopy__(self, _):
        return self  # it never changes, so copies of a game can share it

    def place(self, cell):
        return cell % self.width, cell // self.width

    def spreading_from(self, start):
        """Every cell that can be flown to, the nearest first."""
        found, seen = [start], {start}
        for cell in found:
            fresh = [beyond for beyond in self.exits[cell].values() if beyond not in seen]
            found += fresh
            seen.update(fresh)
        return found

    def _exits(self, cell):
        x, y = self.place(cell)
        return {
            way: cell + down * self.width + right
            for way, (right, down) in STEPS.items()
            if 0 <= x + right < self.width and 0 <= y + down < self.height
            if self.rows[y + down][x + right] != "#"
        }


@cache
def _surroundings(width, height):
    """For each cell: those within one step, those within reach, and those in sight."""

    def around(within):
        span = range(-SIGHT, SIGHT + 1)
        offsets = [(right, down) for right in span for down in span if within(abs(right), abs(down))]
        return [
            sum(
                1 << (y + down) * width + x + right
                for right, down in offsets
                if 0 <= x + right < width and 0 <= y + down < height
            )
            for y in range(height)
            for x in range(width)
        ]

    return (
        around(lambda across, along: across + along <= 1),
        around(lambda across, along: across + along <= REACH),
        around(lambda across, along: across**2 + along**2 <= SIGHT**2),
    )


def generate(luck, players, width, height, lanterns):
    """A meadow that looks the same from every nest, with all of its grass connected."""

    def twins(x, y):
        opposite = [(x, y), (width - 1 - x, height - 1 - y)]
        return opposite if players == 2 else [*opposite, (width - 1 - x, y), (x, height - 1 - y)]

    while True:
        grid = [["."] * width for _ in range(height)]
        nest = 2 + luck.below(3), 2 + luck.below(height // 2 - 5)
        for x, y in _thickets(luck, width, height, players):
            if all(abs(x - far) + abs(y - down) > 3 for far, down in twins(*nest)):
                for far, down in twins(x, y):
                    grid[down][far] = "#"
        for seat, (x, y) in enumerate(twins(*nest)):
            grid[y][x] = str(seat)
        draft = Meadow(["".join(row) for row in grid])
        grass = draft.spreading_from(draft.nests[0])
        if set(draft.nests) <= set(grass) and len(grass) > width * height * 0.7:
            break
    for cell in set(range(width * height)) - set(grass):
        grid[cell // width][cell % width] = "#"
    placed = twins(*nest)
    spots = [draft.place(cell) for cell in luck.shuffled(sorted(grass)) if len(draft.exits[cell]) == 4]
    for gap in (7, 6, 5, 4, 3):  # as far apart as the meadow allows
        for x, y in spots:
            others = [*placed, *twins(x, y)[1:]]
            if len(placed) <= lanterns and all(abs(x - far) + abs(y - down) >= gap for far, down in others):
                placed += twins(x, y)
    for x, y in placed[players:]:
        grid[y][x] = "*"
    return Meadow(["".join(row) for row in grid])


def _thickets(luck, width, height, players):
    """Short random walks."""
    for _ in range(int(width * height * _THICKET_SHARE / players / 7)):
        x, y = luck.below(width), luck.below(height)
        for _ in range(12):
            yield x, y
            right, down = luck.choice(list(STEPS.values()))
            x, y = min(max(x + right, 0), width - 1), min(max(y + down, 0), height - 1)
