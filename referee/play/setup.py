"""The game, the limits and the sandbox: all that playing needs to know of a competition."""

from pathlib import Path

from attrs import evolve, field, frozen

from referee import shipped
from referee.games import Game
from referee.games.loading.folder import GameFiles, unpacked
from referee.games.loading.registry import GameSpec, load_game, require_playable
from referee.sandbox.spec import SandboxSpec
from referee.text import Notify
from referee.wire.limits import Limits


@frozen
class Setup:
    game: Game
    game_spec: GameSpec  # with every rule filled in
    limits: Limits
    sandbox: SandboxSpec
    duplicate: bool = False  # whether the legs of a ladder's match share their deals
    # With any private ones, such as a house bot's, which `game_spec` lacks since it is stored and sent about.
    extras: GameFiles = field(default=(), repr=False, eq=False)

    def published(self) -> "Setup":
        """As contestants have it."""
        return set_up(self.game_spec.published(), self.limits, self.sandbox, self.duplicate)

    def house_bots(self) -> dict[str, Path]:
        """By name: the shipped ones, and those in the game's folder, which come first."""
        own = self.own_bots("house_bots")
        return own | {name: path for name, path in shipped.house_bots().items() if name not in own}

    def own_house_bots(self) -> dict[str, Path]:
        """Those that were written for this game."""
        return self.house_bots() if self.game_spec.name == "savanna" else self.own_bots("house_bots")

    def own_bots(self, part: str) -> dict[str, Path]:
        """What the game's folder has under `kits` or `house_bots`, by name."""
        found = sorted(unpacked(self.extras).glob(f"{part}/*")) if self.extras else ()
        return {path.name: path for path in found if path.is_dir()}

    def announce(self, notify: Notify) -> None:
        """For the start of a ladder. Refuses a game that loads only so that old results open."""
        require_playable(self.game_spec, self.game)
        if isinstance(self.game.warning, str):
            notify(f"Warning: {self.game.warning}")


def set_up(game: GameSpec, limits: Limits, sandbox: SandboxSpec, duplicate: bool = False) -> Setup:
    """Loads the game. Raises InputError for a wrong name, table size or rule."""
    loaded = load_game(game)
    spec = evolve(game, rules=loaded.rules, extras=game.published().extras)
    return Setup(loaded, spec, limits, sandbox, duplicate, game.extras)
