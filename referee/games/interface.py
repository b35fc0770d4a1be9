"""What the referee needs to know about a game."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from referee.errors import InputError
from referee.games.chance import Deal


class State(ABC):
    """One game in progress. Only `legal`, `view` and `events` are shown to a bot before the end."""

    @abstractmethod
    def to_act(self) -> Sequence[int]:
        """The seats that owe a move: several if they move at once, none when the game is over."""

    @abstractmethod
    def legal(self, seat: int) -> list[str]:
        """The actions open to a seat that owes a move: printable ASCII, no quote or backslash."""

    @abstractmethod
    def view(self, seat: int) -> Any:
        """The position as this seat knows it, as JSON data. Replays ask at any moment, the end too."""

    @abstractmethod
    def play(self, seat: int, action: str) -> None:
        """Makes a legal move. Moves made at once arrive one by one, in the order of `to_act`."""

    @abstractmethod
    def scores(self) -> Sequence[float]:
        """By seat, as they stand now. Also asked when forfeits stop the game early."""

    def events(self, seat: int) -> Sequence[Any]:
        """Everything this seat has learnt since the game began, oldest first, as JSON data."""
        return ()

    def ranks(self) -> list[int]:
        """By seat, with 1 the best."""
        return rank_by(self.scores())


class Game(ABC):
    """A game's rules for one table size."""

    name: str
    version: str = "1"
    seats: ClassVar[Sequence[int]] = (2,)
    defaults: ClassVar[Mapping[str, Any]] = {}
    # Set where the margin counts: a deal is then rated on its summed scores, and a forfeit scores this.
    worst_score: float | None = None

    def __init__(self, players: int, rules: Mapping[str, Any]) -> None:
        """An override refuses a table size or a rule by raising ValueError with the remedy."""
        if players not in self.seats:
            raise InputError(f"players: is {players}. Use {' or '.join(map(str, self.seats))}.")
        check_rules(rules, self.defaults)
        self.players = players
        self.rules: dict[str, Any] = {**self.defaults, **rules}

    @abstractmethod
    def start(self, deal: Deal) -> State:
        """A new game, whose luck all comes from `deal`."""

    def describe_view(self, view: Any, names: Sequence[str]) -> str:
        """A view for a person to read. `names` is by seat."""
        return view if isinstance(view, str) else json.dumps(view, ensure_ascii=False)

    def describe_event(self, event: Any, names: Sequence[str]) -> str:
        """An event for a person to read."""
        return event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)


def check_rules(rules: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """Each rule must have a default, and be of its type."""
    for key, value in rules.items():
        if key not in defaults:
            known = ", ".join(defaults) or "none"
            raise InputError(f"rules.{key}: unknown key. This game's rules are: {known}.")
        default = defaults[key]
        if type(value) is not type(default) and (type(value), type(default)) != (int, float):
            raise InputError(f"rules.{key}: is {value!r}. Use a value like {json.dumps(default)}.")


def rank_by(merits: Sequence[Any]) -> list[int]:
    """The greatest merit ranks 1, and equals share a rank: 1, 1, 3."""
    best_first = sorted(merits, reverse=True)
    return [best_first.index(merit) + 1 for merit in merits]
