"""A season: one set of conditions and terms, one secret, one plan. Results never cross from one to another."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import attrs
from attrs import frozen

from referee.errors import InputError
from referee.games.chance import KEY_BYTES, derive
from referee.season import commitment
from referee.season.conditions import Conditions
from referee.season.plan import Plan, Table
from referee.season.results import Part, Parts
from referee.season.terms import Entry, Excluded, Terms

_RULING_TEXTS = {
    "replay": "match {} is played again",  # the stored name of a rematch
    "void": "match {} is void",
    "disqualify": "{} is disqualified",
    "patch": "the game's code becomes {}",
    "terms": "{}",
    "unfreeze": "the freeze at the deadline of {} is void, with all that was played on it",
    "keep": "the entrants stay, though the table of {} has changed",
    "trial": "{}",
}


@frozen
class Ruling:
    kind: Literal["replay", "void", "disqualify", "patch", "terms", "unfreeze", "keep", "trial"]
    subject: str  # fills the gap in its kind's text
    reason: str
    time: str

    @property
    def summary(self) -> str:
        return _RULING_TEXTS[self.kind].format(
            commitment.amendment_text(self.subject) if self.kind == "terms" else self.subject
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
    secret: bytes = attrs.field(repr=False)  # the key of all deals, and then any commitment
    terms: Terms = Terms()
    plan: Plan = Plan()
    rulings: tuple[Ruling, ...] = ()
    closed: str | None = None  # when
    set_aside: tuple[SetAside, ...] = ()
    doubt: str | None = None  # why its entrants may no longer be those who qualified
    released: bool = False
    follows_anchor: bool = False  # whether the ladder file gives its anchor, as it does the open ladder's

    @property
    def secret_hash(self) -> str | None:
        """Shown only for a labelled season, whose secret is never guessable."""
        return None if self.label is None else hashlib.sha256(self.secret).hexdigest()

    @property
    def disqualified(self) -> dict[str, str]:
        return {ruling.subject: ruling.reason for ruling in self.rulings if ruling.kind == "disqualify"}

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """Those that play."""
        out = {*self.disqualified, *(left.bot for left in self.plan.left_out)}
        return tuple(entry for entry in self.terms.lineup.entries if entry.bot not in out)

    @property
    def excluded(self) -> list[Excluded]:
        """Those that were refused, or failed their trials."""
        return sorted([*self.terms.lineup.refused, *self.plan.left_out], key=attrs.astuple)

    @property
    def awaited(self) -> list[str]:
        return [team for team in self.terms.lineup.awaited if team not in self.disqualified]

    @property
    def committed(self) -> commitment.Commitment | None:
        """As the rulings have left it."""
        return commitment.in_force(self.secret, self.ruled("terms"))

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

    def matches(self) -> list[Match]:
        """Those that count, played or not: the plan, with the rulings applied."""
        return self._matches

    def played(self, parts: Parts) -> list[tuple[Match, Part]]:
        """The results that count."""
        return [(match, part) for match in self.matches() for part in parts.get(match.id, ())]

    @cached_property
    def _matches(self) -> list[Match]:
        return self.matches_at(self.plan.tables, self.entries)

    def matches_at(self, tables: Iterable[Table], entries: Iterable[Entry]) -> list[Match]:
        """The last attempt at each table that seats only these entries, unless it is void."""
        digests = {entry.bot: entry.digest for entry in entries}
        superseded, void, found = set(self.ruled("replay")), set(self.ruled("void")), []
        for table in tables:
            if all(bot in digests for bot in table.bots):
                match = self.match(table, [digests[bot] for bot in table.bots], 0)
                while match.id in superseded:
                    match = self.match(table, match.digests, match.attempt + 1)
                if match.id not in void:
                    found.append(match)
        return found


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
