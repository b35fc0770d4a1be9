"""Collects a file's results, one row for each bot in each game, within limits that keep memory bounded."""

from array import array

import numpy as np

from referee.errors import InputError
from referee.rating.elo import MOST_BOTS
from referee.rating.outcomes import Block, Ints, Outcomes
from referee.report.layout import name_in
from referee.sheets import quoted
from referee.text import counted

MOST_ROWS = 4_000_000
MOST_PAIRS = 100_000_000  # of bots within a game, summed over the games


class ResultRows:
    """Games, bots, matches and deals are numbered as they first appear."""

    def __init__(self) -> None:
        self.games: dict[str, int] = {}
        self._cells: dict[str, int] = {}  # of the bots
        self._units = {"": 0}
        self._rows, self._ranks = array("i"), array("d")  # five numbers to a row, and one

    def add(self, line: int, game: str, match: str, deal: str, bot: str, rank: float) -> None:
        if not (game and bot):
            raise InputError(f"the {'bot' if game else 'game'} is missing. Fill it in, or remove the row.")
        games, units, cells = self.games, self._units, self._cells
        row = [line, games.setdefault(game, len(games)), cells.setdefault(bot, len(cells))]
        self._rows.fromlist([*row, units.setdefault(match, len(units)), units.setdefault(deal, len(units))])
        self._ranks.append(rank)
        if len(cells) > MOST_BOTS:
            raise InputError(f"there are over {MOST_BOTS:,} bots. Keep only those with the most games.")
        if len(self._ranks) > MOST_ROWS:
            raise InputError(
                f"there are over {MOST_ROWS:,} results of a bot in a game. Rate a part of the file."
            )

    def as_outcomes(self) -> Outcomes:
        lines, games, cells, matches, deals = np.asarray(self._rows).reshape(-1, 5).T
        names, by_cell = np.unique(np.array([*map(name_in, self._cells)], object), return_inverse=True)
        bots, sizes = by_cell[cells], np.bincount(games)
        order, starts = np.lexsort((bots, games)), np.cumsum(sizes) - sizes
        first = np.unique(games, return_index=True)[1]  # each game's first row

        def refusal(row: np.intp, problem: str) -> InputError:
            return InputError(f"line {lines[row]}: game {quoted([*self.games][games[row]])} {problem}")

        for row in order[1:][(np.diff(games[order]) == 0) & (np.diff(bots[order]) == 0)]:
            raise refusal(
                row, f"has {quoted(names[bots[row]])} twice. Remove the row, or give every game its own id."
            )
        for row in np.flatnonzero((matches != matches[first][games]) | (deals != deals[first][games])):
            other = lines[first[games[row]]]
            raise refusal(row, f"has another match or deal on line {other}. Give every game its own id.")
        for row in (alone := first[sizes == 1]):
            raise refusal(
                row,
                f"has only one bot (the file has {counted(alone.size, 'such game')})."
                " Add a row for each opponent, with the same game id.",
            )
        if (sizes * (sizes - 1) // 2).sum() > MOST_PAIRS:
            raise refusal(
                first[sizes.argmax()],
                f"has {sizes.max():,} bots, and all games together have over {MOST_PAIRS:,} pairs of bots."
                " Rate a part of the file.",
            )
        clusters = _clusters(matches[first].astype(np.int64), deals[first].astype(np.int64), sizes)
        blocks = []
        for size in np.unique(sizes):
            seats = order[starts[sizes == size, None] + np.arange(size)]
            blocks.append(Block(bots[seats], np.asarray(self._ranks)[seats], clusters[sizes == size]))
        return Outcomes(tuple(names), tuple(blocks))


def _clusters(matches: Ints, deals: Ints, sizes: Ints) -> Ints:
    """The deal at two seats and the match at more. Failing a match the deal, and failing that the game."""
    by_deal = matches * (deals.max() + 1) + deals  # deals may be numbered afresh in each match
    by_game = -1 - np.arange(len(sizes))
    return np.where((sizes > 2) & (matches > 0), by_deal - deals, np.where(deals > 0, by_deal, by_game))
