"""Starter kits with one change each, a small game with private events, and ladder files."""

import pytest

from referee.cli import referee
from referee.errors import InputError
from referee.shipped import KITS

CHOICE = "    return random.choice(legal)\n"
PROCESS = ("--sandbox", "process")

DICE = """
from referee.games import Game, State


class Roll(State):
    def __init__(self, players, deal):
        self.dice = [deal.chance(seat).below(6) + 1 for seat in range(players)]
        self.moves = []

    def to_act(self):
        return [len(self.moves)] if len(self.moves) < len(self.dice) else []

    def legal(self, seat):
        return ["keep", "fold"]

    def view(self, seat):
        return {"die": self.dice[seat]}

    def events(self, seat):
        return [f"seat {seat} rolls {self.dice[seat]}", *self.moves]

    def play(self, seat, action):
        self.moves.append(action)

    def scores(self):
        return [die * (move == "keep") for die, move in zip(self.dice, self.moves + ["fold"] * 3)]


class Dice(Game):
    seats = (2, 3)
    worst_score = -1

    def start(self, deal):
        return Roll(self.players, deal)
"""


def changed_kit(folder, old, new, language="python", name="mine"):
    (kit,) = (KITS / language).glob("main.*")
    assert old in kit.read_text()
    (folder / name).mkdir(parents=True)
    (folder / name / kit.name).write_text(kit.read_text().replace(old, new))
    return folder / name


def choosing(folder, *lines, name="mine"):
    """The Python kit, with these lines at the top of choose(). `choose.calls` counts its moves from 1."""
    head = ["import time", "choose.calls = getattr(choose, 'calls', 0) + 1"]
    return changed_kit(
        folder, CHOICE, "".join(f"    {line}\n" for line in [*head, *lines]) + CHOICE, name=name
    )


def refusal(*arguments):
    """The message for a wrong command. It runs in this process, which saves starting Python."""
    with pytest.raises(InputError) as error:
        referee([*map(str, arguments)], standalone_mode=False)
    return str(error.value)


def terms(folder, text="", game="savanna"):
    """A ladder file that lists no bots."""
    if game == "dice.py":
        (folder / game).write_text(DICE)
    (folder / "terms.toml").write_text(f'game = "{game}"\n{text}')
    return folder / "terms.toml"
