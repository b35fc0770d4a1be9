"""The game, the limits and the sandbox: all that playing needs to know of a competition."""

from attrs import evolve, frozen

from referee.games import Game
from referee.games.registry import GameSpec, load_game
from referee.sandbox.spec import SandboxSpec
from referee.wire.limits import Limits


@frozen
class Setup:
    game: Game
    game_spec: GameSpec  # with every rule filled in
    limits: Limits
    sandbox: SandboxSpec


def set_up(game: GameSpec, limits: Limits, sandbox: SandboxSpec) -> Setup:
    """Loads the game. Raises InputError for a wrong name, table size or rule."""
    loaded = load_game(game)
    return Setup(loaded, evolve(game, rules=loaded.rules), limits, sandbox)
