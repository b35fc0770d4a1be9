"""Who won a row, by each form that fits the file. Where two of them disagree, it asks."""

import shlex
from collections.abc import Sequence

from attrs import frozen

from referee.errors import InputError
from referee.report.result_files.cells import NO_RESULT, TIE, Ranks, is_yes, number_in, result_in
from referee.report.result_files.forms import Form, side_of
from referee.sheets import Sheet, plain, quoted


@frozen
class Choices:
    """What the user has said about the file."""

    columns: Form = Form()
    lowest_wins: bool = False
    empty_winner: str | None = None  # "tie" or "unplayed"


class Reading:
    """One form, applied to one sheet."""

    def __init__(self, form: Form, sheet: Sheet, choices: Choices) -> None:
        self.form, self._sheet, self._choices = form, sheet, choices
        self.places = {plain(title): place for place, title in enumerate(sheet.header)}
        self.seats = [self.places[title] for title in form.bot or form.winner + form.loser]
        self._verdict = [self.places[title] for title in form.verdict]
        self._tie_marks = [
            self.places[title] for title in ("draw", "tie", "isdraw", "istie") if title in self.places
        ]
        self._kind = next(kind for kind in ("rank", "score", "result", "winner") if getattr(form, kind))
        self._sign = 1 if form.rank or choices.lowest_wins else -1
        self.shows_ties = bool(self._tie_marks)  # so that an empty winner cannot be one

    def ranks(self, cells: list[str], taken: Sequence[int]) -> Ranks | None:
        """For the seats that are taken. None if the row has no result."""
        if self.form.result:
            result = result_in(cells[self._verdict[0]])
            return result and result[: len(taken)]
        if self.form.winner:
            return self._by_winner(cells, taken)
        ranks, separator = [], self._sheet.separator
        for seat in taken:
            if (number := number_in(cells[self._verdict[seat]], self._kind, separator)) is not None:
                ranks.append(self._sign * number)
        if 0 < len(ranks) < len(taken):
            raise InputError(f"the {self._kind} is missing for one bot. Fill it in, or remove the row.")
        return tuple(ranks) or None

    def _by_winner(self, cells: list[str], taken: Sequence[int]) -> Ranks | None:
        """The cell has a bot's name, or else that of its column: "white", or "b" for "model_b"."""
        tie, cell = (1.0,) * len(taken), cells[self._verdict[0]]
        if any(is_yes(cells[place], self._sheet.header[place]) for place in self._tie_marks):
            return tie
        bots = [cells[self.seats[seat]] for seat in taken]
        if self.form.loser:
            return None if all(map(NO_RESULT.fullmatch, bots)) else (1.0, 2.0)
        winners = [bot == cell != "" for bot in bots]
        if not any(winners):
            if NO_RESULT.fullmatch(cell):
                return tie if self._choices.empty_winner == "tie" else None
            titles = [self.form.bot[seat] for seat in taken]
            winners = [
                plain(cell) in (plain(bot), title, side_of(title))
                for bot, title in zip(bots, titles, strict=True)
            ]
            if TIE.fullmatch(cell) and not any(winners):
                self.shows_ties = True
                return tie
        if winners.count(True) != 1 and len(set(bots)) == len(bots):
            raise InputError(
                f"the winner {quoted(cell)} is not one of the game's bots. Use its name, or draw for a tie."
            )
        return tuple(1.0 if won else 2.0 for won in winners)

    def spelt(self, titles: Sequence[str]) -> str:
        return quoted(*(self._sheet.header[self.places[title]] for title in titles), between=" and ")

    @property
    def options(self) -> str:
        """What chooses this reading on the command line."""
        return shlex.join(f"--{self._kind}={self._sheet.header[place]}" for place in self._verdict)

    @property
    def rule(self) -> str:
        verdict = self.spelt(self.form.verdict)
        if self.form.winner:
            return (
                f"{verdict} beat {self.spelt(self.form.loser)}"
                if self.form.loser
                else f"{verdict} says who won"
            )
        if self.form.result:
            return f"{verdict} is the result for the {'bot' if self.form.game else 'first'}"
        return f"the {'lowest' if self._sign > 0 else 'highest'} of {verdict} wins"


def agreed(
    readings: list[Reading], cells: list[str], taken: Sequence[int], bots: list[str]
) -> tuple[Ranks | None, list[Reading]]:
    """The row's ranks, if all readings that find any give the same order, and the readings that failed on it.

    A column of winners gives only the top of that order.
    """
    verdicts, failures = {}, {}
    for reading in readings:
        try:
            if found := reading.ranks(cells, taken):
                verdicts[reading] = found
        except InputError as error:
            failures[reading] = error
    if not verdicts:
        for failure in failures.values():
            raise failure
        return None, []
    (first, ranks), *others = verdicts.items()
    for other, theirs in others:
        last = 1 if other.form.winner else len(bots)
        ours, its = ([min(sorted(one).index(rank), last) for rank in one] for one in (ranks, theirs))
        if ours != its:
            raise InputError(
                f"there are two readings. If {first.rule}, it is {_outcome(bots, ranks)}. If {other.rule},"
                f" it is {_outcome(bots, theirs)}. Choose with {first.options} or with {other.options}."
            )
    return ranks, [*failures]


def _outcome(bots: list[str], ranks: Ranks) -> str:
    levels = (
        [bot for bot, rank in zip(bots, ranks, strict=True) if rank == level] for level in sorted(set(ranks))
    )
    return " ahead of ".join(quoted(*level, between=" level with ") for level in levels)
