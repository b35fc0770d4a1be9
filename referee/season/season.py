"""A season: one set of conditions, one secret, one plan. Results never cross from one to another."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence
from typing import Literal

import attrs
from attrs import frozen

from referee.errors import InputError
from referee.games.chance import KEY_BYTES, derive
from referee.season import terms
from referee.season.conditions import Conditions
from referee.season.plan import Plan, Table

_RULING_TEXTS = {
    "replay": "match {} is played again",  # the stored name of a rematch
    "void": "match {} is void",
    "disqualify": "{} is disqualified",
    "patch": "the game's code becomes {}",
    "terms": "{}",
    "unfreeze": "the freeze at the deadline of {} is void, with all that was played on it",
}


@frozen
class Ruling:
    kind: Literal["replay", "void", "disqualify", "patch", "terms", "unfreeze"]
    subject: str  # a match's id, a bot's name, the new code, the changed terms or the old deadline
    reason: str
    time: str

    @property
    def summary(self) -> str:
        return _RULING_TEXTS[self.kind].format(
            terms.amendment_text(self.subject) if self.kind == "terms" else self.subject
        )


@frozen
class SetAside:
    """A match that could not be played, and is still owed."""

    match: str
    bots: tuple[str, ...]
    # The host's trouble is tried again by itself. The game's is not, or a losing bot could have its
    # match played over by steering into a bug.
    cause: Literal["game", "host"]
    reason: str  # may quote the game or a build, so it is not for the public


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
    secret: bytes = attrs.field(repr=False)  # the key of all deals, and then any terms
    plan: Plan = Plan()
    rulings: tuple[Ruling, ...] = ()
    closed: str | None = None  # when
    set_aside: tuple[SetAside, ...] = ()

    @property
    def secret_hash(self) -> str | None:
        """Shown only for a labelled season, whose secret is never guessable."""
        return None if self.label is None else hashlib.sha256(self.secret).hexdigest()

    @property
    def disqualified(self) -> dict[str, str]:
        return {ruling.subject: ruling.reason for ruling in self.rulings if ruling.kind == "disqualify"}

    @property
    def committed_terms(self) -> terms.Terms | None:
        """As the rulings have left them."""
        return terms.in_force(self.secret, self.ruled("terms"))

    @property
    def needs_planning(self) -> bool:
        """Whether there is no plan yet, it lacks an entrant, or a disqualified bot took others' meetings away."""
        entered, disqualified = {entry.bot for entry in self.plan.entries}, self.disqualified.keys()
        known = entered | disqualified | {left.bot for left in self.plan.excluded}
        return (
            not self.plan.deals
            or not known.issuperset(terms.bots_in(self.committed_terms or {}))
            or (self.conditions.game.players > 2 and not disqualified.isdisjoint(entered))
        )

    def ruled(self, kind: str) -> list[str]:
        """The subjects of the rulings of this kind, oldest first."""
        return [ruling.subject for ruling in self.rulings if ruling.kind == kind]

    def match(self, table: Table, digests: Sequence[str], attempt: int) -> Match:
        # With the digests in the key, published replays tell a new version nothing about its own deals.
        versions = [part for pair in zip(table.bots, digests, strict=True) for part in pair]
        key = derive(
            self.secret[:KEY_BYTES], "match", self.conditions.fingerprint, table.meeting, attempt, *versions
        )
        return Match(derive(key, "id")[:8].hex(), table, tuple(digests), attempt, key)

    def matches(self) -> Iterator[Match]:
        """Those that count, played or not: the plan, with the rulings applied."""
        void = set(self.ruled("void"))
        return (match for match in self.planned_matches() if match.id not in void)

    def planned_matches(self) -> Iterator[Match]:
        """The last attempt at each table that has no disqualified bot, void or not."""
        digests = {entry.bot: entry.digest for entry in self.plan.entries}
        superseded, disqualified = set(self.ruled("replay")), self.disqualified.keys()
        for table in self.plan.tables:
            if disqualified.isdisjoint(table.bots):
                match = self.match(table, [digests[bot] for bot in table.bots], 0)
                while match.id in superseded:
                    match = self.match(table, match.digests, match.attempt + 1)
                yield match


def new_key(seed: str | None, label: str | None, annulments: int = 0) -> bytes:
    """A season that is begun again after a void freeze gets other deals, since its old ones may be known."""
    if seed is None:
        return secrets.token_bytes(KEY_BYTES)
    return derive(seed.encode(), "secret", label or "", *["again"] * annulments)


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
