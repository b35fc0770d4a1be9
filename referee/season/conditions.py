"""What a season is played under: its game, limits and sandbox. Results never cross from one set to another."""

import hashlib
from functools import cached_property

import attrs
import orjson
from attrs import frozen

from referee.games.loading.registry import GameSpec
from referee.play.match import MatchSpec
from referee.play.setup import Setup
from referee.sandbox.spec import SandboxKind
from referee.settings import fields_of
from referee.wire.limits import Limits


@frozen
class Conditions:
    game: GameSpec
    game_version: str
    limits: Limits
    sandbox: SandboxKind
    runtime: str | None = None
    margin: bool = False  # rated on each deal's summed scores
    # After a ruling has patched the game: the version and digest of the code that the season began with.
    first_version: str | None = None
    first_digest: str | None = None
    duplicate: bool = True  # whether a match's legs share their deals, as in every season stored without it
    earlier: tuple[GameSpec, ...] = ()  # the code before each patch, as contestants had it

    @property
    def game_digest(self) -> str | None:
        return self.game.digest

    @cached_property
    def fingerprint(self) -> str:
        """What the deals depend on. The sandbox is no part of it."""
        game, patched = self.game, self.first_version is not None
        parts = [
            game.name,
            self.first_version if patched else self.game_version,
            self.first_digest if patched else self.game_digest,
            game.players,
            game.rules,
            fields_of(self.limits),
            *([] if self.duplicate else ["fresh deals"]),
        ]
        return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()

    def match_spec(self, key: bytes, deals: range) -> MatchSpec:
        return MatchSpec(self.game, self.limits, key, deals, duplicate=self.duplicate)

    def patched(self, game: GameSpec, version: str) -> "Conditions":
        """The same deals, played by other code."""
        first = self
        if self.first_version is None:
            first = attrs.evolve(self, first_version=self.game_version, first_digest=self.game_digest)
        earlier = (*self.earlier, self.game.published())
        return attrs.evolve(first, game=game, game_version=version, earlier=earlier)

    @property
    def code(self) -> str:
        """Names the game's code, for a patch's ruling."""
        return f"version {self.game_version}" + (f", SHA-256 {self.game_digest}" if self.game_digest else "")

    def differences(self, other: "Conditions") -> list[str]:
        theirs = other._aspects()
        return [name for name, value in self._aspects().items() if value != theirs[name]]

    def _aspects(self) -> dict[str, object]:
        return {
            "game": (self.game.name, self.game_version, self.game.sorted_out().digest),
            "number of players": self.game.players,
            "rules": orjson.dumps(self.game.rules, option=orjson.OPT_SORT_KEYS),
            "limits": self.limits,
            "duplicate": self.duplicate,
            "sandbox": (self.sandbox, self.runtime),
        }


def conditions_of(setup: Setup, sandbox: SandboxKind) -> Conditions:
    runtime = setup.sandbox.docker.runtime if sandbox == "docker" else None
    margin = setup.game.worst_score is not None
    return Conditions(
        setup.game_spec, setup.game.version, setup.limits, sandbox, runtime, margin, duplicate=setup.duplicate
    )
