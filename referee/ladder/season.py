"""A season: one set of conditions, one secret, one plan. Results never cross from one to another."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import attrs
import orjson
from attrs import frozen

from referee.errors import InputError
from referee.games.chance import KEY_BYTES, derive
from referee.games.registry import GameSpec
from referee.ladder.plan import Plan, Table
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

    @property
    def game_digest(self) -> str | None:
        return None if self.game.source is None else hashlib.sha256(self.game.source.encode()).hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """What the deals depend on. The sandbox is no part of it."""
        game = self.game
        terms = [
            game.name,
            self.game_version,
            self.game_digest,
            game.players,
            game.rules,
            fields_of(self.limits),
        ]
        return hashlib.sha256(orjson.dumps(terms, option=orjson.OPT_SORT_KEYS)).hexdigest()

    def differences(self, other: "Conditions") -> list[str]:
        theirs = other._aspects()
        return [name for name, value in self._aspects().items() if value != theirs[name]]

    def _aspects(self) -> dict[str, object]:
        return {
            "game": (self.game.name, self.game_version, self.game_digest),
            "number of players": self.game.players,
            "rules": orjson.dumps(self.game.rules, option=orjson.OPT_SORT_KEYS),
            "limits": self.limits,
            "sandbox": (self.sandbox, self.runtime),
        }


@frozen
class Ruling:
    kind: Literal["replay", "disqualify"]
    subject: str  # a match's id, or a bot's name
    reason: str
    time: str


@frozen
class Match:
    """A table of particular versions of its bots."""

    id: str
    table: Table
    digests: tuple[str, ...]
    attempt: int  # how often a ruling has had it played again
    key: bytes = attrs.field(repr=False)


@frozen
class Season:
    number: int
    label: str | None  # None for the open ladder
    conditions: Conditions
    secret: bytes = attrs.field(repr=False)
    plan: Plan = Plan()
    rulings: tuple[Ruling, ...] = ()
    closed: str | None = None  # when

    @property
    def secret_hash(self) -> str | None:
        """Shown only for a labelled season, whose secret is never guessable."""
        return None if self.label is None else hashlib.sha256(self.secret).hexdigest()

    @property
    def disqualified(self) -> dict[str, str]:
        return {ruling.subject: ruling.reason for ruling in self.rulings if ruling.kind == "disqualify"}

    def match(self, table: Table, digests: Sequence[str], attempt: int) -> Match:
        # With the digests in the key, published replays tell a new version nothing about its own deals.
        versions = [part for pair in zip(table.bots, digests, strict=True) for part in pair]
        key = derive(self.secret, "match", self.conditions.fingerprint, table.meeting, attempt, *versions)
        return Match(derive(key, "id")[:8].hex(), table, tuple(digests), attempt, key)

    def matches(self) -> Iterator[Match]:
        """Those that count, played or not: the plan, with the rulings applied."""
        digests = {entry.bot: entry.digest for entry in self.plan.entries}
        voided = {ruling.subject for ruling in self.rulings if ruling.kind == "replay"}
        disqualified = self.disqualified.keys()
        for table in self.plan.tables:
            if disqualified.isdisjoint(table.bots):
                match = self.match(table, [digests[bot] for bot in table.bots], 0)
                while match.id in voided:
                    match = self.match(table, match.digests, match.attempt + 1)
                yield match


def conditions_of(setup: Setup, sandbox: SandboxKind) -> Conditions:
    runtime = setup.sandbox.docker.runtime if sandbox == "docker" else None
    margin = setup.game.worst_score is not None
    return Conditions(setup.game_spec, setup.game.version, setup.limits, sandbox, runtime, margin)


def new_secret(seed: str | None, label: str | None) -> bytes:
    if seed is None:
        return secrets.token_bytes(KEY_BYTES)
    return derive(seed.encode(), "secret", label or "")


def require_usable(label: str, seed: str | None) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,63}", label) or label != label.strip():
        raise InputError("--season: use up to 64 letters, digits, spaces, dots and hyphens.")
    if seed is not None and not _looks_random(seed):
        raise InputError(
            "seed: a season's deals must not be guessable. Remove the seed, or use 64 random hex digits:"
            ' python3 -c "import secrets; print(secrets.token_hex(32))"'
        )


def _looks_random(seed: str) -> bool:
    pairs = {seed[at : at + 2] for at in range(len(seed) - 1)}
    return bool(re.fullmatch(r"[0-9a-fA-F]{64,}", seed)) and len(pairs) >= 40
