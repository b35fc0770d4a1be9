"""Fills a real store with more games than there is time to play."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trio

from referee.ladder.file import Ladder, load_ladder
from referee.play.match import MatchResult
from referee.play.packing import RANK_TYPE
from referee.shipped import house_bots
from referee.store.results import open_store
from referee.tournament.beginning import begin
from referee.tournament.brief import read_brief
from referee.tournament.driver import Options, open_runner, play_ladder
from referee.tournament.planner import Planner

_OPTIONS = Options(sandbox="process")
_MODELS = ("random", "tips", "hasty", "thrifty", "gentle", "tips", "random")
# Its faults put forfeits in the store.
_FLAKY = """import json, random, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        random.seed(message["seed"])
    if "id" in message:
        action = "none" if random.random() < 0.002 else message.get("legal", [""])[0]
        print(json.dumps({"id": message["id"], "action": action}), flush=True)
"""


def fill_store(folder: Path, bots: int, games: int) -> Path:
    """A two-seat ladder file with at least `games` stored, and nothing left to play in the process sandbox.

    Each match holds a copy of one that was really played. So it rates and exports like any other, but its
    games do not replay: their moves belong to other deals.
    """
    deals = math.ceil(games / (bots * (bots - 1)))
    sources = {name: (house_bots()[name] / "main.py").read_text() for name in _MODELS}
    models = _write_ladder(folder / "models", [*map(sources.__getitem__, _MODELS), _FLAKY], deals)
    ladder = _write_ladder(folder, [sources["random"]] * bots, deals)
    trio.run(_fill, ladder, trio.run(_play, models))
    return ladder.path


def _write_ladder(folder: Path, sources: Sequence[str], deals: int) -> Ladder:
    (folder / "bots").mkdir(parents=True)
    for number, source in enumerate(sources):
        (folder / "bots" / f"bot{number:03}.py").write_text(f"{source}# Version {number}\n")
    file = folder / "ladder.toml"
    file.write_text(
        f'name = "Big"\ngame = "savanna"\nhouse_bots = ["bots/*"]\nseed = "big"\ndeals = {deals}\n'
    )
    return load_ladder(file)


def _ignore(*_: object) -> None:
    """Takes notices and progress."""


async def _play(ladder: Ladder) -> list[MatchResult]:
    await play_ladder(ladder, _OPTIONS, _ignore, _ignore)
    with open_store(ladder.folder) as store:
        return [
            MatchResult(store.games(part), part.ranks, part.scores, store.reports(part), part.seconds, True)
            for _, (part,) in sorted(store.parts(store.season()).items())
        ]


async def _fill(ladder: Ladder, played: Sequence[MatchResult]) -> None:
    rng = random.Random(0)
    shares = np.array([_first_bots_share(result) for result in played])
    with open_store(ladder.folder, write=True) as store:
        brief = await read_brief(ladder, store, None, ladder.shelf, _ignore, by_hand=True)
        async with open_runner(_OPTIONS, store, brief, _ignore) as runner:
            season = begin(ladder, store, brief, runner.kind, _ignore)
            season = await Planner(ladder, brief, store, runner, _ignore).prepare(season)
        strengths = {entry.bot: rng.gauss(0, 0.7) for entry in season.entries}
        with store.snapshot():  # one transaction, instead of a sync to disk for each match
            for match in season.matches():
                first, second = (strengths[bot] for bot in match.table.bots)
                wanted = rng.gauss(1 / (1 + math.exp(second - first)), 0.07)
                nearest = played[int(np.abs(shares - wanted).argmin())]
                store.save_part(season, match, range(season.terms.deals), nearest)


def _first_bots_share(result: MatchResult) -> float:
    ranks = np.frombuffer(result.ranks, RANK_TYPE).reshape(2, -1, 2)
    return float(np.mean([ranks[leg, :, leg] == 1 for leg in range(2)]))
