"""Works out from a header which column holds what. Where two could, it asks."""

import re
from collections.abc import Sequence

from attrs import astuple, evolve, frozen

from referee.report.result_files.cells import quoted

# The first word of each is our own title, and wins over the others.
_GAME = ("game", "gameid", "gameno", "gamenumber", "matchid", "episode", "episodeid")
_BOT = (
    "bot",
    "player",
    "name",
    "team",
    "agent",
    "engine",
    "model",
    "entrant",
    "botname",
    "playername",
    "teamname",
)
_RANK = ("rank", "place", "position", "placement")
_SCORE = ("score", "points", "pts", "goals", "reward")
_NOT_THE_SIDE = "|".join([*sorted(_BOT, key=len, reverse=True), "^p(?=.$)"])
_SIDES = (
    ("white", "black"),
    ("home", "away"),
    ("home", "visitor"),
    ("first", "second"),
    ("red", "blue"),
    ("left", "right"),
)


@frozen
class Columns:
    """Titles, as `plain` spells them. With one `bot` a row is a bot in a game, and with more it is a game."""

    game: str | None = None
    bot: tuple[str, ...] = ()
    rank: tuple[str, ...] = ()  # one for each of `bot`, like `score`
    score: tuple[str, ...] = ()
    result: str | None = None
    winner: str | None = None
    loser: str | None = None
    lowest_wins: bool = False

    @property
    def titles(self) -> list[str]:
        groups = (value if isinstance(value, tuple) else (value,) for value in astuple(self, recurse=False))
        return [title for group in groups for title in group if isinstance(title, str)]


class Unclear(Exception):
    """`progress` says how much of the header was understood, so that the likeliest header is blamed."""

    def __init__(self, progress: int, cause: str) -> None:
        super().__init__(cause)
        self.progress = progress


def plain(title: str) -> str:
    """Without case, spaces or punctuation, so that "Player 1" is "player_1"."""
    return re.sub(r"[\W_]", "", title.casefold()) or title.strip()


def columns_in(titles: Sequence[str], named: Columns) -> Columns:
    """Fills in what `named` leaves open. Raises Unclear."""
    if absent := [title for title in named.titles if title not in titles]:
        raise Unclear(len(named.titles) - len(absent), f"no column is called {quoted(absent[0])}.")
    free = [title for title in titles if title not in named.titles]
    found = _recognised(free, named)
    for title in (*found.titles, "match", "deal"):
        if titles.count(title) > 1 or found.titles.count(title) > 1:
            raise Unclear(9, f"two columns are called {title}, or it is named twice. Remove or rename one.")
    return found


def _recognised(titles: Sequence[str], named: Columns) -> Columns:
    decided = any((named.rank, named.score, named.result))
    if not (named.bot or decided or {"game", "bot", "rank"}.issubset(titles) or _sides(titles)):
        winner = named.winner or _one(titles, ("winner", "winnername", "winningteam"), "--winner")
        loser = named.loser or _one(titles, ("loser", "losername", "losingteam"), "--loser")
        if winner and loser:
            return evolve(named, winner=winner, loser=loser)
    if named.loser:
        raise Unclear(1, "--loser goes with a column of winners, and with no other. Name that with --winner.")
    ours = {"game", "bot", "rank"}.issubset([*titles, *named.titles])
    bots = named.bot or (() if ours else _sides(titles))
    if len(bots) > 1:
        return _row_for_each_game(titles, evolve(named, bot=bots))
    if not (bot := bots[0] if bots else _one(titles, _BOT, "--bot")):
        raise Unclear(
            0,
            "no column is called bot, and no two are called White and Black or the like. Name them with --bot.",
        )
    return _row_for_each_bot(titles, evolve(named, bot=(bot,)))


def _row_for_each_bot(titles: Sequence[str], named: Columns) -> Columns:
    if named.result or named.winner or len(named.rank + named.score) > 1:
        raise Unclear(
            1,
            "only one column of bots is named, so one --rank or --score must go with it. Or give --bot twice.",
        )
    game = named.game or _one(titles, _GAME, "--game") or ("match" if "match" in titles else None)
    if not (named.rank or named.score):
        if rank := _one(titles, _RANK, "--rank"):
            named = evolve(named, rank=(rank,))
        elif score := _one(titles, _SCORE, "--score"):
            named = evolve(named, score=(score,))
        else:
            raise Unclear(
                1 + bool(game), "no column is called rank or score. Name one with --rank or --score."
            )
    if not game:
        raise Unclear(2, "no column is called game, to say which rows belong together. Name it with --game.")
    return evolve(named, game=game)


def _row_for_each_game(titles: Sequence[str], named: Columns) -> Columns:
    seats = len(named.bot)
    if not (named.rank or named.score or named.result or named.winner):
        sides = [re.sub(_NOT_THE_SIDE, "", bot) for bot in named.bot]
        ranks, scores = (
            _for_each(titles, [*zip(sides, named.bot, strict=True)], words) for words in (_RANK, _SCORE)
        )
        if ranks:
            named = evolve(named, rank=ranks)
        elif scores:
            named = evolve(named, score=scores)
        elif winner := _one(titles, ("winner",), "--winner"):
            named = evolve(named, winner=winner)
        elif result := _one(titles, ("result", "outcome", "score", "ftr"), "--result"):
            named = evolve(named, result=result)
        else:
            raise Unclear(
                2 * (len(named.bot[0]) > 1),
                "no column says who won. Name it with --result or --winner, or give a --score for each bot.",
            )
    given = [len(named.rank), len(named.score), 2 * bool(named.result), seats * bool(named.winner)]
    if sorted(given) != [0, 0, 0, seats]:
        raise Unclear(
            3,
            f"there are {seats} columns of bots."
            " Give as many of --score or --rank, or one --winner, or for two bots one --result.",
        )
    return named


def _sides(titles: Sequence[str]) -> tuple[str, ...]:
    """The columns of a game's bots, such as white and black, or player1 to player4."""
    labels = [*_SIDES, tuple(map(str, range(100))), tuple(map(str, range(1, 100))), tuple("abcdefgh")]
    forms = [
        "{}",
        "p{}",
        *(form for word in _BOT for form in (f"{word}{{}}", f"{{}}{word}", f"{word}{{}}name")),
    ]
    present, found = set(titles), []
    for sides in labels:
        for form in forms:
            columns = [form.format(side) for side in sides[:2]]
            if present.issuperset(columns):
                found.append(tuple(filter(present.__contains__, map(form.format, sides))))
    if "opponent" in present:
        found += [(bot, "opponent") for bot in _BOT if bot in present]
    found = [one for one in found if not any(set(one) < set(other) for other in found)]
    if len(set(found)) > 1:
        choices = " or ".join(" and ".join(one) for one in dict.fromkeys(found))
        raise Unclear(3, f"the bots may be {choices}. Name each of their columns with --bot.")
    return found[0] if found else ()


def _for_each(
    titles: Sequence[str], bots: Sequence[tuple[str, str]], words: Sequence[str]
) -> tuple[str, ...]:
    """One column for each bot, such as homescore and awayscore. A bot is given by its side and by its title."""
    for word in words:
        spellings = ([f"{name}{word}" for name in bot] + [f"{word}{name}" for name in bot] for bot in bots)
        found = [next((title for title in choices if title in titles), "") for choices in spellings]
        if all(found):
            return tuple(found)
    return ()


def _one(titles: Sequence[str], words: Sequence[str], option: str) -> str | None:
    found = [word for word in words if word in titles]
    if len(found) > 1 and found[0] != words[0]:
        raise Unclear(3, f"either of {' and '.join(found)} may be meant. Choose one with {option}.")
    return next(iter(found), None)
