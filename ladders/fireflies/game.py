"""Fireflies: swarms light lanterns in a dark meadow. The rules are in rules.md."""

from typing import ClassVar

from meadow import Meadow, generate
from night import Night

from referee.games import Game

BOUNDS = {"turns": (1, 2000), "width": (20, 64), "height": (16, 64), "lanterns": (4, 40), "swarm": (8, 200)}


class Fireflies(Game):
    name = "fireflies"
    seats = (2, 4)
    defaults: ClassVar = {"turns": 300, "width": 36, "height": 22, "lanterns": 16, "swarm": 50}

    def __init__(self, players, rules):
        super().__init__(players, rules)
        for key, (low, high) in BOUNDS.items():
            if not low <= self.rules[key] <= high:
                raise ValueError(f"rules.{key}: is {self.rules[key]}. Use a number from {low} to {high}.")
        if self.rules["width"] % 2 or self.rules["height"] % 2:
            raise ValueError("the width and the height must be even, so that every seat gets the same ground")
        # Only a season whose `private` key names maps has any here. All other games play generated ones.
        maps = sorted(self.folder.glob("private/**/maps/*.txt"))
        drawn = [Meadow(file.read_text().split()) for file in maps]
        self.drawn = [meadow for meadow in drawn if len(meadow.nests) == players]

    def start(self, deal):
        rules, luck = self.rules, deal.chance("meadow")
        if self.drawn:
            meadow = luck.choice(self.drawn)
        else:
            meadow = generate(luck, self.players, rules["width"], rules["height"], rules["lanterns"])
        return Night(meadow, rules["turns"], rules["swarm"])

    def describe_view(self, view, names):
        rows = [list(row) for row in view["map"]]
        for _, x, y in view["fireflies"]:
            rows[y][x] = "o"
        for _, x, y in view["rivals"]:
            rows[y][x] = "x"
        own = " ".join(f"{number}@{x},{y}" for number, x, y in view["fireflies"])
        lit = " ".join(f"{x},{y}:{names[seat]}" for x, y, seat, _ in view["lanterns"] if seat >= 0)
        return "\n".join(
            [
                f"Turn {view['turn']}",
                *map("".join, rows),
                f"{view['points']} points. Fireflies (o): {own or 'none'}. Lanterns seen lit: {lit or 'none'}.",
            ]
        )
