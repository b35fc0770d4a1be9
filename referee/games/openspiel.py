"""OpenSpiel's games behind our interface. Needs the `openspiel` extra."""

import copy
import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Self

import pyspiel

from referee.errors import InputError
from referee.games.chance import Deal
from referee.games.interface import Game, State, check_rules
from referee.settings import suggestion

# Raise it only when actions or the use of the deal change: old audits verify only under their own version.
_ADAPTER_VERSION = 1
_PLAYER_PARAMETERS = ("players", "num_players", "numPlayers")
_FRACTION_STEPS = 1 << 53
_UNSAFE_IN_ACTION = re.compile(r"[^!#-\[\]-~]+")
_Type = pyspiel.GameType

# What OpenSpiel's own descriptions of its games do not tell.
_UNSAFE = {"repeated_leduc_poker": "between hands it shows every seat the cards that were folded"}
# The names of their actions depend on hidden pieces, so bots get the numbers alone.
_TELLING_ACTION_NAMES = {"dark_chess"}
# Returns from -1 to 1 otherwise mean a loss, a draw or a win.
_SCALED_MARGINS = {"skat"}
# A seat may move again after a failed try, and its rival must not learn how often.
_SECRET_TRIES = {"phantom_go"}
# The games with secrets for which tests/games/test_openspiel*.py change a secret and compare what is sent.
TESTED_FOR_LEAKS = {
    "dark_chess",
    "dark_hex",
    "dark_hex_ir",
    "kuhn_poker",
    "leduc_poker",
    "phantom_go",
    "phantom_ttt",
    "phantom_ttt_ir",
    "rbc",
}


class OpenSpielGame(Game):
    def __init__(self, name: str, players: int, rules: Mapping[str, Any]) -> None:
        short_name = name.partition(":")[2]
        self.native = _load(short_name, players, rules)
        self.name = name
        self.version = f"{_ADAPTER_VERSION}+{pyspiel.__version__}"
        self.players = players
        kind = self.native.get_type()
        settable = kind.parameter_specification.keys() - _PLAYER_PARAMETERS
        self.rules = {key: value for key, value in self.native.get_parameters().items() if key in settable}
        self.has_observation = kind.provides_observation_string
        self.has_information_state = kind.provides_information_state_string
        self.names_actions = short_name not in _TELLING_ACTION_NAMES
        worst, best = self.native.min_utility(), self.native.max_utility()
        if (worst, best) != (-1, 1) or short_name in _SCALED_MARGINS:
            self.worst_score = worst
        self.short_name = short_name
        if kind.information == _Type.Information.IMPERFECT_INFORMATION and short_name not in TESTED_FOR_LEAKS:
            self.warning = (
                f"{short_name} has secrets, and we have not tested that OpenSpiel's text for a seat keeps them."
                " Before a contest, read what each seat is sent, with `referee match --traffic`."
            )

    def start(self, deal: Deal) -> "OpenSpielState":
        return OpenSpielState(self, deal)

    def describe_view(self, view: Any, names: Sequence[str]) -> str:
        parts = (f"{key.replace('_', ' ').capitalize()}:\n{text.rstrip()}" for key, text in view.items())
        return "\n".join(parts)

    def describe_event(self, event: Any, names: Sequence[str]) -> str:
        movers = " and ".join(names[seat] for seat in event.get("moved", ()))
        opening = f"{movers} moved." if movers else "The game is over."
        return f"{opening}\n{self.describe_view(event['view'], names)}"


class OpenSpielState(State):
    def __init__(self, game: OpenSpielGame, deal: Deal) -> None:
        self.native = game.native.new_initial_state()
        self._game = game
        self._deal = deal
        self._draws = 0
        self._sealed: dict[int, int] = {}  # OpenSpiel sees none of a step's moves until all are in
        self._options: dict[int, list[int]] = {}
        self._events: list[list[Any]] = [[] for _ in range(game.players)]
        self._open_step()

    def to_act(self) -> Sequence[int]:
        return [seat for seat in self._options if seat not in self._sealed]

    def legal(self, seat: int) -> list[str]:
        # Names can repeat and can hold any character, so the number comes first and is what counts.
        if not self._game.names_actions:
            return [str(action) for action in self._options[seat]]
        named = (f"{action} {self.native.action_to_string(seat, action)}" for action in self._options[seat])
        return [_UNSAFE_IN_ACTION.sub(" ", text).rstrip() for text in named]

    def view(self, seat: int) -> dict[str, str]:
        view = {}
        if self._game.has_observation:
            view["observation"] = self.native.observation_string(seat)
        if self._game.has_information_state:
            view["information_state"] = self.native.information_state_string(seat)
        return _without_leaks(self._game, view)

    def events(self, seat: int) -> Sequence[Any]:
        return self._events[seat]

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.native, twin._sealed = self.native.clone(), self._sealed.copy()
        twin._events = [events.copy() for events in self._events]
        return twin

    def play(self, seat: int, action: str) -> None:
        self._sealed[seat] = int(action.partition(" ")[0])
        if len(self._sealed) < len(self._options):
            return
        if self.native.is_simultaneous_node():
            seats = range(self._game.players)
            self.native.apply_actions([self._sealed.get(each, pyspiel.INVALID_ACTION) for each in seats])
        else:
            self.native.apply_action(self._sealed[seat])
        moved = list(self._options)
        self._open_step()
        self._tell(moved)

    def scores(self) -> Sequence[float]:
        if self._game.worst_score is None or self.native.is_terminal():
            return list(self.native.returns())
        # Unfinished scores count only for a seat left alone by forfeits. With less than the best
        # return for it, a bot facing a big loss would narrow the margin by crashing.
        return [self._game.native.max_utility()] * self._game.players

    def _tell(self, moved: list[int]) -> None:
        """With no information state to hold the past, a seat needs what it could see after every step."""
        tries_again = self._game.short_name in _SECRET_TRIES and moved == list(self._options)
        for seat, events in enumerate(self._events):
            if self.native.is_terminal():
                events.append({"type": "end", "view": self.view(seat)})
            elif not self._game.has_information_state and (seat in moved or not tries_again):
                events.append({"type": "observation", "moved": moved, "view": self.view(seat)})

    def _open_step(self) -> None:
        native = self.native
        while native.is_chance_node():
            native.apply_action(self._draw(native.chance_outcomes()))
        self._sealed = {}
        if native.is_terminal():
            self._options = {}
        elif native.is_simultaneous_node():
            offered = ((seat, native.legal_actions(seat)) for seat in range(self._game.players))
            self._options = {seat: actions for seat, actions in offered if actions}
        else:
            self._options = {native.current_player(): native.legal_actions()}

    def _draw(self, outcomes: Sequence[tuple[int, float]]) -> int:
        """The nth draw has a stream of its own, so it is the same however many moves came before it."""
        fraction = self._deal.chance("draw", self._draws).below(_FRACTION_STEPS) / _FRACTION_STEPS
        self._draws += 1
        bounds = list(accumulate(probability for _, probability in outcomes))
        return outcomes[bisect_right(bounds, fraction * bounds[-1], hi=len(bounds) - 1)][0]


def _without_leaks(game: OpenSpielGame, view: dict[str, str]) -> dict[str, str]:
    """Each field keeps its place and its form, so that a bot's parser still works."""
    if game.short_name == "dark_chess":  # the half-move counter tells a pawn's move from any other
        position, _, move_number = view["observation"].rsplit(" ", 2)
        view["observation"] = f"{position} 0 {move_number}"
    elif game.short_name == "rbc":  # the last field tells that the rival tried an illegal move
        view["observation"] = f"{view['observation'].rpartition(' ')[0]} -"
    elif game.short_name == "dark_hex" and game.rules["obstype"] == "reveal-nothing":
        board, _, own_tries = view["information_state"].rsplit("\n", 2)  # between them, both seats' tries
        view["information_state"] = f"{board}\n{len(own_tries.split())}\n{own_tries}"
    return view


def _load(name: str, players: int, rules: Mapping[str, Any]) -> Any:
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        hint = "Put its parameters under [rules]." if "(" in name else suggestion(name, kinds)
        raise InputError(f"game: OpenSpiel has no game called {name}. {hint}")
    kind = kinds[name]
    _require_servable(name, kind)
    if not kind.min_num_players <= players <= kind.max_num_players:
        seats = " to ".join(map(str, sorted({kind.min_num_players, kind.max_num_players})))
        raise InputError(f"players: is {players}, and {name} seats {seats}.")
    try:
        game = pyspiel.load_game(name, _parameters(kind.parameter_specification, players, rules))
        game.new_initial_state()
    except (RuntimeError, ValueError, TypeError, IndexError, MemoryError) as error:
        raise InputError(f"rules: OpenSpiel refuses these settings of {name}: {error}") from None
    _require_servable(name, game.get_type())  # parameters can change it
    if game.num_players() != players:
        raise InputError(f"players: is {players}, and with these rules {name} seats {game.num_players()}.")
    if not (math.isfinite(game.min_utility()) and math.isfinite(game.max_utility())):
        raise InputError(
            f"game: {name} cannot be served: its returns have no bound, so a forfeit has no score."
        )
    return game


def _parameters(defaults: Mapping[str, Any], players: int, rules: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in rules.items():
        if key in _PLAYER_PARAMETERS:
            raise InputError(f"rules.{key}: remove it, and set `players` at the top of the ladder file.")
        if "file" in key and value:
            raise InputError(
                f"rules.{key}: a file is not kept with the results or sent to workers. Remove it."
            )
    check_rules(rules, {key: value for key, value in defaults.items() if key not in _PLAYER_PARAMETERS})
    given = {key: type(defaults[key])(value) for key, value in rules.items()}  # it takes no 1 for 1.0
    return given | {key: players for key in _PLAYER_PARAMETERS if key in defaults}


def _require_servable(name: str, kind: Any) -> None:
    if name in _UNSAFE:
        reason = _UNSAFE[name]
    elif not kind.default_loadable:
        reason = "it is made from another game or a file, which the referee cannot vouch for"
    elif kind.dynamics == _Type.Dynamics.MEAN_FIELD:
        reason = "it is a mean-field game, with a population in place of seats"
    elif kind.max_num_players < 2:
        reason = "it is for one player"
    elif kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC:
        reason = "it draws its own random numbers, so its luck would not come from the secret deal"
    elif kind.utility == _Type.Utility.IDENTICAL:
        reason = "all seats get the same return, so there is nothing to rank"
    elif not (kind.provides_observation_string or kind.provides_information_state_string):
        reason = "it has no text for what one seat knows"
    else:
        return
    raise InputError(f"game: {name} cannot be served: {reason}. Choose another game.")
