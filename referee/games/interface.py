"""What the referee needs to know about a game.

A state may use the name of an optional method for a field, such as `board`. So the referee calls those methods
only through `own_method`.
"""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, cast

from referee.errors import GameError, InputError
from referee.games.chance import Deal
from referee.settings import suggestion

Method = TypeVar("Method", bound=Callable[..., Any])


class _OptionalMethod:
    """A default that gives way to anything else of its name: a field, a later base class, or `__getattr__`.

    It is invisible on subclasses, since a dataclass would take it for the default of such a field.
    """

    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, state: Any, owner: Any) -> Any:
        name = self._method.__name__
        if state is None:
            return self._method if owner is State else getattr(super(State, owner), name)
        with suppress(AttributeError):
            return getattr(super(State, state), name)
        with suppress(AttributeError, KeyError):
            return state.__getattr__(name)
        return self._method.__get__(state, owner)


def _optional(method: Method) -> Method:
    return cast(Method, _OptionalMethod(method))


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
    def play(self, seat: int, action: Any) -> None:
        """Makes an accepted move. Moves made at once arrive one by one, in the order of `to_act`."""

    @abstractmethod
    def scores(self) -> Sequence[float]:
        """By seat, as they stand now. Also asked when forfeits stop the game early."""

    def events(self, seat: int) -> Sequence[Any]:
        """Everything this seat has learnt since the game began, oldest first, as JSON data."""
        return ()

    def ranks(self) -> list[int]:
        """By seat, with 1 the best."""
        return rank_by(self.scores())

    @_optional
    def check(self, seat: int, action: Any) -> str | None:
        """None to accept a JSON value that is not in `legal`, or else a sentence for the bot's author."""
        return 'It is not one of the strings in "legal".'

    @_optional
    def default(self, seat: int) -> Any:
        """The action for a seat that has forfeited. None stands for a random one from `legal`."""
        return None

    @_optional
    def board(self) -> Any:
        """The whole position, as JSON data, for replays. None stands for the seats' views."""
        return None

    @_optional
    def copy(self) -> Self:
        """A state that can be played on without changing this one, and that has the same luck to come."""
        return deepcopy(self)

    @_optional
    def stop_engine(self) -> None:
        """Ends any child process that `Game.start` began. The state is not used again."""
        return


@cache
def own_method(state_class: type, name: str) -> Callable[..., Any] | None:
    """The game's override of an optional method of `State`, if it has one that takes the same arguments.

    No new match is played with one that takes others, but stored games may have been.
    """
    if not callable(method := getattr(state_class, name, None)):
        return None
    try:
        inspect.signature(method).bind(*inspect.signature(getattr(State, name)).parameters)
    except (TypeError, ValueError):
        return None
    return cast(Callable[..., Any], method)


def require_callable(state_class: type) -> None:
    """Raises GameError for an optional method that would never be called."""
    for name, usual in vars(State).items():
        optional = isinstance(usual, _OptionalMethod) and inspect.isfunction(getattr(state_class, name, None))
        if optional and not own_method(state_class, name):
            has, needs = (
                ", ".join(inspect.signature(getattr(each, name)).parameters) for each in (state_class, State)
            )
            raise GameError(
                f"The game's {state_class.__name__}.{name}({has}) would never be called. Write it as"
                f" {name}({needs}), or rename it if it is a helper of your own."
            )


class Game(ABC):
    """A game's rules for one table size."""

    name: str
    version: str = "1"
    seats: ClassVar[Sequence[int]] = (2,)
    defaults: ClassVar[Mapping[str, Any]] = {}
    # Set where the margin counts: a deal is then rated on its summed scores, and a forfeit scores this.
    worst_score: float | None = None
    warning: str | None = None  # for the organiser, at the start of a ladder
    folder: Path  # of its files, for a game that is a folder

    def __init__(self, players: int, rules: Mapping[str, Any]) -> None:
        """An override refuses a table size or a rule by raising ValueError with the remedy."""
        if players not in self.seats:
            sizes = " or ".join(map(str, self.seats))
            if isinstance(self.seats, range) and self.seats.step == 1 and len(self.seats) > 3:
                sizes = f"{self.seats[0]} to {self.seats[-1]}"
            raise InputError(f"players: is {players}. Use {sizes}.")
        check_rules(rules, self.defaults)
        self.players = players
        self.rules: dict[str, Any] = {**self.defaults, **rules}

    @abstractmethod
    def start(self, deal: Deal) -> State:
        """A new game, whose luck all comes from `deal`."""

    def luck(self, deal: Deal) -> Sequence[float] | None:
        """By seat, how good the deal is, whatever is played. Ratings allow for it. None: no allowance."""
        return None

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
            raise InputError(f"rules.{key}: unknown key. {suggestion(key, defaults)}")
        default = defaults[key]
        if type(value) is not type(default) and (type(value), type(default)) != (int, float):
            raise InputError(f"rules.{key}: is {value!r}. Use a value like {json.dumps(default)}.")


def rank_by(merits: Sequence[Any]) -> list[int]:
    """The greatest merit ranks 1, and equals share a rank: 1, 1, 3."""
    best_first = sorted(merits, reverse=True)
    return [best_first.index(merit) + 1 for merit in merits]
