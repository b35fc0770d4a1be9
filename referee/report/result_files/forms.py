"""The forms that a results file can have, and which of them fit a header."""

import re

from attrs import asdict, evolve, frozen

from referee.errors import InputError
from referee.sheets import quoted

_NAMES = "bot player name team agent engine model entrant botname playername teamname"
# By the option that names such a column, the titles that need no option.
_TITLES = {
    "bot": _NAMES.split(),
    "game": ["game", "gameid", "gameno", "gamenumber", "matchid", "episode", "episodeid"],
    "rank": ["rank", "place", "position", "placement"],
    "score": ["score", "points", "pts", "goals", "reward"],
    "result": ["result", "outcome", "score", "ftr"],
    "winner": ["winner", "winnername", "winningteam"],
    "loser": ["loser", "losername", "losingteam"],
}
# What tells the columns of a game's bots apart. The second is always among them.
_SIDES = [
    *map(str.split, ("white black", "home away", "home visitor", "first second", "red blue", "left right")),
    [*"abcdefgh"],
    [*map(str, range(100))],
]
_NOT_THE_SIDE = "|".join([*sorted(_TITLES["bot"], key=len, reverse=True), r"^p(?=\d+$|.$)"])


@frozen
class Form:
    """Columns by their `plain` titles. With a `game` a row is one bot in a game, and otherwise it is a game."""

    game: tuple[str, ...] = ()
    bot: tuple[str, ...] = ()
    rank: tuple[str, ...] = ()  # one for each of `bot`, like `score`
    score: tuple[str, ...] = ()
    result: tuple[str, ...] = ()
    winner: tuple[str, ...] = ()
    loser: tuple[str, ...] = ()

    @property
    def titles(self) -> list[str]:
        return [title for titles in asdict(self).values() for title in titles]

    @property
    def verdict(self) -> tuple[str, ...]:
        """The columns that say who won."""
        return self.rank + self.score + self.result + self.winner


def is_header(titles: list[str], named: Form) -> bool:
    """Whether it has two titles that we know. The likes of a and b, or 1 and 2, may well be data and count as one."""
    known = set(named.titles).union(*_TITLES.values()).intersection(titles)
    return len(known) + sum(min(len(seating[0]), 2) for seating in _seatings(titles)) > 1


def forms_in(titles: list[str], named: Form) -> list[Form]:
    """Every way to fill in what `named` leaves open. They differ only in the columns that say who won."""
    if absent := [title for title in named.titles if title not in titles]:
        raise InputError(f"no column is called {quoted(absent[0])}.")
    free = [title for title in titles if title not in named.titles]
    ours = {"game", "bot", "rank"}.issubset(titles)
    seatings = [named.bot] if named.bot else [] if ours or named.loser or named.game else _seatings(free)
    if len(seatings) > 1:
        choices = " or ".join(" and ".join(seating) for seating in seatings)
        raise InputError(f"the bots may be {choices}. Name each of their columns with --bot.")
    if seatings and len(seatings[0]) > 1:
        forms = _game_in_a_row(free, evolve(named, bot=seatings[0], game=()))
    elif named.loser or (not (ours or named.bot or named.rank or named.score) and _all(free, "loser")):
        forms = [evolve(named, winner=_one(free, named, "winner"), loser=_one(free, named, "loser"))]
    else:
        forms = _bot_in_a_row(free, evolve(named, bot=_one(free, named, "bot")))
    for form in forms:
        seats = len(form.bot) or 2
        given = [
            len(form.rank),
            len(form.score),
            min(seats, 2) * len(form.result),
            max(seats, 2) * len(form.winner),
        ]
        if sorted(given) != [0, 0, 0, seats] or (form.loser and form.bot) or form.game[1:]:
            raise InputError(
                f"the bots are in {seats} of the columns. Give as many of --score or --rank, or one --winner,"
                " or for two bots one --result. --loser goes with --winner alone."
            )
        for title in (*form.titles, "match", "deal"):
            if titles.count(title) > 1 or form.titles.count(title) > 1:
                raise InputError(
                    f"two columns are called {title}, or it is named twice. Remove or rename one."
                )
    return forms


def _bot_in_a_row(titles: list[str], named: Form) -> list[Form]:
    if not named.verdict and _all(titles, "rank"):  # scores may stand beside it, and a forfeit outweighs them
        named = evolve(named, rank=_one(titles, named, "rank"))
    elif not named.verdict:
        if not (scores := _all(titles, "score")):
            raise InputError("no column is called rank or score. Name one with --rank or --score.")
        if others := [title for title in _all(titles, "result") + _all(titles, "winner") if title != "score"]:
            raise InputError(
                f"either of {scores[0]} and {others[0]} may say who won. Give --score to go by the score,"
                " or --result for a column of win, loss and draw."
            )
        named = evolve(named, score=_one(titles, named, "score"))
    by_match = "match" in titles and not (named.game or _all(titles, "game"))
    return [evolve(named, game=("match",) if by_match else _one(titles, named, "game"))]


def _game_in_a_row(titles: list[str], named: Form) -> list[Form]:
    if named.verdict:
        return [named]
    forms = [
        *(evolve(named, rank=ranks) for ranks in _for_each(titles, named.bot, "rank")),
        *(evolve(named, score=scores) for scores in _for_each(titles, named.bot, "score")),
        *(evolve(named, result=(title,)) for title in _all(titles, "result") if len(named.bot) == 2),
        *(evolve(named, winner=(title,)) for title in _all(titles, "winner")),
    ]
    if not forms:
        raise InputError(
            "no column says who won. Name it with --result or --winner, or give a --score for each bot."
        )
    return forms


def side_of(title: str) -> str:
    """Such as "b" for "model_b"."""
    return re.sub(_NOT_THE_SIDE, "", title)


def _seatings(titles: list[str]) -> list[tuple[str, ...]]:
    """Sets of columns with a game's bots, such as white and black, or player1 to player4."""
    present = set(titles)
    spellings = [
        "{}",
        "p{}",
        *(one for word in _TITLES["bot"] for one in (word + "{}", "{}" + word, word + "{}name")),
    ]
    found = [
        tuple(title for title in map(spelling.format, sides) if title in present)
        for sides in _SIDES
        for spelling in spellings
        if spelling.format(sides[1]) in present
    ]
    found += [(bot, "opponent") for bot in _all(titles, "bot") if "opponent" in titles]
    return [seating for seating in dict.fromkeys(found) if len(seating) > 1]


def _for_each(titles: list[str], bots: tuple[str, ...], option: str) -> list[tuple[str, ...]]:
    """Sets of a column for each bot, such as homescore and awayscore."""
    found = [
        tuple(spelling.format(name) for name in names)
        for word in _TITLES[option]
        for spelling in ("{}" + word, word + "{}")
        for names in (bots, [*map(side_of, bots)])
    ]
    return [columns for columns in dict.fromkeys(found) if set(columns) <= set(titles)]


def _all(titles: list[str], option: str) -> tuple[str, ...]:
    return tuple(title for title in _TITLES[option] if title in titles)


def _one(titles: list[str], named: Form, option: str) -> tuple[str, ...]:
    """A title that is the option's own word wins over the others."""
    found: tuple[str, ...] = getattr(named, option) or (
        (option,) if option in titles else _all(titles, option)
    )
    if not found:
        raise InputError(f"no column is called {option} or the like. Name it with --{option}.")
    if len(found) > 1:
        raise InputError(f"either of {' and '.join(found)} may be meant. Choose one with --{option}.")
    return found
