"""What a large game costs the referee and a browser, and how fast Savanna can be simulated."""

import random
import runpy
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson
import trio
from playwright.sync_api import sync_playwright

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import recipe_for
from referee.games import Deal, Game, State, load
from referee.games.loading.registry import GameSpec, game_spec_for, load_game
from referee.play.match import MatchSpec, play_match
from referee.play.seat import Venue
from referee.play.umpire import Umpire
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import SandboxSpec
from referee.season.game_record import GameRecord
from referee.web.site.look import look_of
from referee.web.site.replay_page import standalone_page
from referee.wire.limits import Limits

_FIREFLIES = Path(__file__).parents[1] / "ladders/fireflies"
_TURNS, _DEALS = 400, 10
# Answers with the orders that a real bot gave, in turn.
_PARROT = """import itertools, sys
orders = itertools.cycle(open("orders.txt").read().split())
for line in sys.stdin:
    if not line.startswith('{"type":"game_over"'):
        print('{%s,"action":%s}' % (line.split(",", 2)[1], next(orders)), flush=True)
"""


class _Tape(State):
    """Hands out the views of a real game and accepts anything, so that the game's own code costs nothing."""

    def __init__(self, views: Sequence[Any]) -> None:
        self._views, self._moves = views, 0

    def to_act(self) -> Sequence[int]:
        return (0, 1) if self._moves < len(self._views) else ()

    def legal(self, seat: int) -> list[str]:
        return ["hold", "north", "east", "south", "west"]

    def check(self, seat: int, action: Any) -> None:
        return None

    def view(self, seat: int) -> Any:
        return self._views[self._moves + seat]

    def play(self, seat: int, action: Any) -> None:
        self._moves += 1

    def scores(self) -> Sequence[float]:
        return [0, 0]


class _Taped(Game):
    name = "taped"
    views: Sequence[Any]

    def start(self, deal: Deal) -> State:
        return _Tape(self.views)


def _warden_against_itself(game: Game) -> tuple[GameRecord, list[Any]]:
    choose = runpy.run_path(str(_FIREFLIES / "house_bots/warden/main.py"))["choose"]
    umpire, views = Umpire(game, b"benchmark"), []
    while not umpire.over:
        views += [umpire.state.view(seat) for seat in (0, 1)]
        orders = [choose(views[seat - 2], seat) for seat in (0, 1)]
        umpire.advance({seat: {str(key): way for key, way in orders[seat].items()} for seat in (0, 1)})
    end, bots = umpire.result(), ["warden", "warden#2"]
    record = GameRecord(
        *(1, "0-0-0", "0", "0-0", 0, 0, bots, bots, end.scores, end.ranks, [0, 0], [0, 0], []),
        *(
            game.name,
            game.version,
            None,
            game.rules,
            Limits(),
            "process",
            b"benchmark".hex(),
            end.actions,
            [],
        ),
    )
    return record, views


async def _cpu_ms_a_turn(record: GameRecord, views: Sequence[Any]) -> float:
    """Of this process: both requests, the pipes, the clock, both replies and the packing of the game."""
    game = _Taped(2, {})
    game.views = views
    source = Source(
        {"main.py": _PARROT.encode(), "orders.txt": b"\n".join(map(orjson.dumps, record.actions))}
    )
    async with open_sandbox(SandboxSpec("docker"), print) as sandbox:
        program = await sandbox.build(source, recipe_for(source, sandbox.spec.languages))
        venue, limits = Venue(game, Limits(move_ms=5000), sandbox, (await sandbox.cores())[0]), Limits()
        began = time.process_time()
        match = await play_match(
            MatchSpec(GameSpec("taped", 2), limits, b"key", range(_DEALS)), [program] * 2, venue
        )
        assert not any(bot.forfeits for bot in match.bots), match.bots
        return (time.process_time() - began) * 1000 / (2 * _DEALS * _TURNS)


def _seconds_to_open(html: bytes) -> float:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (file := Path(folder) / "game.html").write_bytes(html)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("#board canvas")
        return time.perf_counter() - began


def _savanna_games_a_second(games: int = 5000) -> float:
    game, choice, began = load("savanna"), random.Random(1).choice, time.process_time()
    for seed in range(games):
        state = game.start(Deal.from_seed(seed))
        while seats := state.to_act():
            for seat in list(seats):
                state.play(seat, choice(state.legal(seat)))
    return games / (time.process_time() - began)


def _copy_microseconds(copies: int = 50_000) -> float:
    state, began = load("savanna").start(Deal.from_seed(0)), time.process_time()
    for _ in range(copies):
        state.copy()
    return (time.process_time() - began) * 1e6 / copies


def main() -> int:
    spec = game_spec_for(str(_FIREFLIES), 2, {"turns": _TURNS}, Path())
    game = load_game(spec)
    record, views = _warden_against_itself(game)
    html = standalone_page(game, look_of(game, spec), record).html
    print(
        f"Fireflies: {_TURNS} turns, with {sum(len(view['fireflies']) for view in views) / len(views):.0f} units a side"
    )
    turn, opening, games = (
        trio.run(_cpu_ms_a_turn, record, views),
        _seconds_to_open(html),
        _savanna_games_a_second(),
    )
    rows = [
        (f"The referee's CPU for a turn: {turn:.3f} ms (target: under 0.3)", turn < 0.3),
        (f"The replay as one file: {len(html) / 1000:.0f} kB (target: under 1,000)", len(html) < 1e6),
        (f"Opening it in Chromium: {opening:.2f} s (target: under 1)", opening < 1),
        (f"Random games of Savanna a second: {games:,.0f} (target: over 2,000)", games > 2000),
    ]
    for text, met in rows:
        print(text if met else f"{text} MISSED")
    print(f"A copy of a Savanna state: {_copy_microseconds():.1f} microseconds")
    return int(not all(met for _, met in rows))


if __name__ == "__main__":
    sys.exit(main())
