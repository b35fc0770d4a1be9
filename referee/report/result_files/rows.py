"""Collects a file's results, one row for each bot in each game, within limits that keep memory bounded."""

from array import array
from collections.abc import Sequence

import numpy as np

from referee.notices import Notify
from referee.rating.elo import MOST_BOTS
from referee.rating.outcomes import Block, Ints, Outcomes
from referee.report.layout import name_in
from referee.report.result_files.cells import BadLine, filled, quoted
from referee.text import counted

MOST_ROWS = 4_000_000
MOST_PAIRS = 100_000_000  # of bots within a game, summed over the games


class ResultRows:
    """Games, bots and units are numbered as they first appear."""

    def __init__(self) -> None:
        self._game_numbers: dict[str, int] = {}
        self._bot_numbers: dict[str, int] = {}
        self._bot_cells: dict[str, int] = {}  # cells repeat, so each different one is interpreted once
        self._match_numbers, self._deal_numbers = {"": 0}, {"": 0}
        self._lines, self._games, self._bots, self._ranks = array("i"), array("i"), array("i"), array("d")
        self._matches, self._deals = array("q"), array("q")  # by game; 0 where none is named
        self._remarks: dict[str, list[int]] = {}  # by text, how many games and the first line

    def game(self, line: int, name: str | None, match: str, deal: str) -> int:
        """The number of the game with this name, or with None of a new one."""
        game = len(self._matches)
        if name is not None:
            game = self._game_numbers.setdefault(filled(name, "game", line), game)
        unit = (
            self._match_numbers.setdefault(match.strip(), len(self._match_numbers)),
            self._deal_numbers.setdefault(deal.strip(), len(self._deal_numbers)),
        )
        if game == len(self._matches):
            self._matches.append(unit[0])
            self._deals.append(unit[1])
        elif unit != (self._matches[game], self._deals[game]):
            raise BadLine(
                line,
                f"game {quoted(name or '')} has another match or deal on line"
                f" {self._lines[self._games.index(game)]}. Give every game an id of its own.",
            )
        return game

    def add(self, line: int, game: int, bot_cell: str, rank: float) -> None:
        if bot_cell not in self._bot_cells:
            name = name_in(filled(bot_cell, "bot", line))
            self._bot_cells[bot_cell] = self._bot_numbers.setdefault(name, len(self._bot_numbers))
            if len(self._bot_numbers) > MOST_BOTS:
                raise BadLine(
                    line, f"there are over {MOST_BOTS:,} bots. Keep only those with the most games."
                )
        if len(self._lines) == MOST_ROWS:
            raise BadLine(
                line, f"there are over {MOST_ROWS:,} results of a bot in a game. Rate a part of the file."
            )
        self._lines.append(line)
        self._games.append(game)
        self._bots.append(self._bot_cells[bot_cell])
        self._ranks.append(rank)

    def add_game(
        self, line: int, bots: Sequence[str], ranks: Sequence[float], match: str = "", deal: str = ""
    ) -> None:
        if len({filled(bot, "bot", line) for bot in bots}) < len(bots):
            self.skip("in which a bot met itself", line)
            return
        game = self.game(line, None, match, deal)
        for bot, rank in zip(bots, ranks, strict=True):
            self.add(line, game, bot, rank)

    def skip(self, why: str, line: int) -> None:
        self.remark(f"Left out {{}} {why}", line)

    def remark(self, text: str, line: int) -> None:
        """Notes a game that the user should hear of. `text` has {} for the number of such games."""
        self._remarks.setdefault(text, [0, line])[0] += 1

    def report(self, how: str, first_line: int, notify: Notify) -> None:
        """Says how the file was read, or refuses one with no results."""
        if self._lines:
            notify(f"Read {counted(len(self._matches), 'game')} {how}.")
        for text, (games, line) in self._remarks.items():
            notify(f"{text.format(counted(games, 'game'))}, the first on line {line}.")
        if not self._lines:
            raise BadLine(first_line, "no results follow. Add some finished games.")

    def as_outcomes(self) -> Outcomes:
        names = sorted(self._bot_numbers)
        by_name = np.argsort([self._bot_numbers[name] for name in names])
        games, bots, ranks = np.asarray(self._games), by_name[np.asarray(self._bots)], np.asarray(self._ranks)
        sizes = np.bincount(games)
        order = np.lexsort((bots, games))
        self._check_games(sizes, order)
        clusters = _clusters(np.asarray(self._matches), np.asarray(self._deals), sizes)
        starts = np.cumsum(sizes) - sizes
        blocks = []
        for size in np.flatnonzero(np.bincount(sizes)):
            seats = order[starts[sizes == size, None] + np.arange(size)]
            blocks.append(Block(bots[seats], ranks[seats], clusters[sizes == size]))
        return Outcomes(tuple(names), tuple(blocks))

    def _check_games(self, sizes: Ints, order: Ints) -> None:
        games, bots = np.asarray(self._games), np.asarray(self._bots)

        def game_of(row: int) -> str:
            return (
                f"game {quoted(list(self._game_numbers)[games[row]])}" if self._game_numbers else "this game"
            )

        repeats = order[1:][(np.diff(games[order]) == 0) & (np.diff(bots[order]) == 0)]
        if repeats.size:
            row = int(repeats.min())
            raise BadLine(
                self._lines[row],
                f"{quoted(list(self._bot_numbers)[bots[row]])} is in {game_of(row)} twice."
                " Remove the row, or give every game its own id.",
            )
        if (alone := np.flatnonzero(sizes[games] == 1)).size:
            row = int(alone[0])
            raise BadLine(
                self._lines[row],
                f"{game_of(row)} has only one bot (the file has {counted(alone.size, 'such game')})."
                " Add a row for each opponent, with the same game id.",
            )
        if (sizes * (sizes - 1) // 2).sum() > MOST_PAIRS:
            row = self._games.index(int(sizes.argmax()))
            raise BadLine(
                self._lines[row],
                f"{game_of(row)} has {int(sizes.max()):,} bots, and all games together have over {MOST_PAIRS:,}"
                " pairs of bots. Rate a part of the file.",
            )


def _clusters(matches: Ints, deals: Ints, sizes: Ints) -> Ints:
    """The deal at two seats and the match at more. Failing a match the deal, and failing that the game."""
    by_deal = matches * (deals.max() + 1) + deals  # deals may be numbered afresh in each match
    by_game = -1 - np.arange(len(sizes))
    return np.where((sizes > 2) & (matches > 0), by_deal - deals, np.where(deals > 0, by_deal, by_game))
