"""Real games of Savanna among the house bots, played in this process."""

import runpy
from collections.abc import Callable, Sequence
from functools import cache
from random import Random
from typing import Any

from referee.games import Deal, State
from referee.games.savanna import Savanna
from referee.shipped import house_bots

BOTS = ("counter", "gentle", "hasty", "random", "sampler", "thrifty", "tips")


@cache
def _chooser(bot: str) -> Callable[[Any, Any, Random], str]:
    choose: Callable[[Any, Any, Random], str] = runpy.run_path(str(house_bots()[bot] / "main.py"))["choose"]
    return choose


def play(game: Savanna, bots: Sequence[str], deal: Deal, rng: Random) -> State:
    """`bots` is by seat."""
    state, hello = game.start(deal), {"players": game.players, "rules": game.rules}
    while seats := state.to_act():
        requests = [
            {"seat": seat, "view": state.view(seat), "legal": state.legal(seat), "events": state.events(seat)}
            for seat in seats
        ]
        for seat, request in zip(seats, requests, strict=True):
            state.play(seat, _chooser(bots[seat])(hello, request, rng))
    return state
