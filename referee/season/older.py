"""Turns what formats 1 and 2 stored of a season into its terms and plan."""

from typing import Literal

from attrs import evolve, field, frozen

from referee.season import commitment
from referee.season.formats import basis_of
from referee.season.plan import Plan, Stage, Table
from referee.season.season import Season
from referee.season.terms import (
    DEFAULT_DEALS,
    Budget,
    Entry,
    Excluded,
    Lineup,
    Origin,
    RoundRobin,
    Terms,
)

_SIZE = ("deals", "meetings", "rank_by", "budget", "budget_seconds", "places")


@frozen
class OlderPlan:
    entries: tuple[Entry, ...] = ()  # without those that failed their trials
    excluded: tuple[Excluded, ...] = ()
    deals: int = 0  # 0 until the trials were over
    meetings: int = 0
    mode: Literal["balanced", "all"] = "balanced"
    tables: tuple[Table, ...] = ()
    rank_by: Literal["elo", "score"] = "elo"
    method: int = 1
    budget: int | None = None
    budget_seconds: int | None = None
    places: int | None = None
    stages: tuple[Stage, ...] = ()


@frozen
class Freeze:
    """What a deadline fixed. It was kept in teams.sqlite."""

    deadline: str
    entries: tuple[Entry, ...]
    excluded: tuple[Excluded, ...]
    versions: dict[str, int] = field(factory=dict)  # by team
    awaited: tuple[str, ...] = ()
    drawn_from: str | None = None  # format 1 did not say
    reserves: tuple[Entry, ...] = ()
    hidden: bool = False
    released: bool = False

    def applied_to(self, terms: Terms) -> Terms:
        """Entries that `terms` has already stay as they are."""
        entries = {entry.bot: entry for entry in (*self.entries, *terms.lineup.entries)}
        lineup = Lineup(
            tuple(evolve(entry, upload=self.versions.get(bot)) for bot, entry in entries.items()),
            self.excluded,
            self.awaited,
        )
        origin = None
        if source := self.drawn_from:
            ousted = {left.bot for left in self.excluded if left.reason.startswith("Disqualified: ")}
            qualified = sorted(Lineup(self.entries, self.excluded, self.awaited).names - ousted)
            origin = Origin(
                source, (1, len(qualified)), None, Lineup(self.reserves), dict.fromkeys(qualified)
            )
        return evolve(terms, lineup=lineup, origin=origin, deadline=self.deadline, hidden=self.hidden)


def converted(season: Season, old: OlderPlan, freeze: Freeze | None = None) -> Season:
    """`season` has all but its terms and plan."""
    committed, planned = season.committed or {}, bool(old.deals)
    if not planned:
        size = {key: value for key, value in committed.items() if key in _SIZE}
        old = evolve(old, deals=DEFAULT_DEALS, meetings=1, mode=committed.get("tables", old.mode))
        old = evolve(old, **size)
    budget = Budget(old.budget, old.budget_seconds, old.places)
    format = budget if budget.games or budget.seconds else RoundRobin(old.meetings, old.mode)
    terms = Terms(Lineup(old.entries, old.excluded), format, old.deals, old.rank_by, old.method)
    left_out: tuple[Excluded, ...] = ()
    if freeze:
        # The commitment still waits for a team until a ruling has recorded its entry.
        awaited = [bot for bot, one in commitment.versions_in(committed).items() if one == commitment.AWAITED]
        terms, season = freeze.applied_to(terms), evolve(season, released=freeze.released)
        terms = evolve(terms, lineup=terms.lineup | Lineup(awaited=tuple(awaited)))
        failed = {entry.bot for entry in freeze.entries} - {entry.bot for entry in old.entries}
        left_out = tuple(left for left in old.excluded if left.bot in failed)
    season = evolve(season, terms=terms, plan=Plan(left_out, old.tables, old.stages, format))
    seated = {entry.bot for entry in old.entries}
    known = seated | {*season.disqualified, *season.awaited, *(left.bot for left in old.excluded)}
    shared = season.conditions.game.players > 2 and isinstance(format, RoundRobin)
    if (
        not planned
        or not known.issuperset([*commitment.versions_in(committed), *terms.lineup.names])
        or (shared and not seated.isdisjoint(season.disqualified))
    ):
        return season
    return evolve(season, plan=evolve(season.plan, basis=basis_of(season)))


def departures(season: Season, terms: Terms) -> commitment.Commitment:
    """The new values of whatever `terms` has otherwise than the season is committed to."""
    own, wanted = (
        commitment.commitment_to(one, season.conditions.fingerprint) for one in (season.terms, terms)
    )
    committed = season.committed or own
    if "method" in committed:
        return commitment.changes(committed, wanted)
    # Format 2 was committed to less, and kept no version of a bot that was left out or disqualified.
    committed = {key: own[key] for key in ("method", "anchor", "from") if key in own} | committed
    gone = {*season.disqualified, *(left.bot for left in terms.lineup.refused)}
    gone -= {entry.bot for entry in terms.lineup.entries if entry.bot not in season.disqualified}
    return commitment.changes(*(commitment.without_bots(table, gone) for table in (committed, wanted)))
