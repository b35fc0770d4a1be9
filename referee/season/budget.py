"""Plans a season in stages, so that a budget of games goes where the places are in doubt.

The rules that it obeys:

- A stage follows from the secret, the field and the results of the stages before it, and from nothing else.
  Each `Stage` records what those were, so that `check_stages` can draw it again.
- A stage is never changed. A ruling or a new bot changes only what later stages see.
- The budget does not shape a stage. It only cuts the last one short, so a larger budget simply goes on.
- A table counts for as long as all its bots are in the field, in the versions that it was drawn for.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from referee.games.chance import KEY_BYTES, derive
from referee.rating.contention import Contention, contention
from referee.rating.luck import less_luck
from referee.season.game_arrays import game_arrays
from referee.season.plan import Plan, Stage, Table, could_collude, further_tables
from referee.season.results import Parts
from referee.season.schedule import MOST_TABLES, hosted, require_a_table, sides_of
from referee.season.season import Match, Season
from referee.season.terms import Budget, Entry, contestants, owners_of


def advance(season: Season, budget: Budget, parts: Parts, cores: int) -> Plan:
    """The plan with the tables that still count, and with the next stage or the stop if one is due."""
    plan, players = season.plan, season.conditions.game.players
    past = _Past(season, season.entries, tuple(stage for stage in plan.stages if stage.tables))
    so_far = evolve(plan, stages=past.stages, tables=past.tables)
    if len(past.field) < players:
        return so_far
    require_a_table(len(past.field), len(set(past.sides)), players)
    missing = tuple(match.id for match in past.matches if match.id not in parts)
    # A labelled season waits for the host, so that a hiccup cannot change what its stages are drawn from.
    set_aside = {one.match for one in season.set_aside if one.cause == "game" or season.label is None}
    if not set_aside.issuperset(missing) and not (past.newcomers and past.opening):
        return so_far
    allowed = _allowed(past, budget, parts, cores)
    terms = Stage((), allowed, budget.places, season.terms.rank_by, missing=() if past.opening else missing)
    stage = past.next_stage(terms, parts)
    tables = past.tables + stage.tables
    if season.label is None and stage.entries and stage.tables:
        # An open ladder is never audited, and a server's changes with every upload, so it keeps no history.
        return evolve(plan, stages=(evolve(stage, tables=tables),), tables=tables)
    return evolve(plan, stages=(*past.stages, stage), tables=tables)


def is_over(season: Season) -> bool:
    """A stop that was drawn without some matches is drawn again once they are dealt with."""
    if len(season.entries) < season.conditions.game.players:
        return True
    set_aside = {one.match for one in season.set_aside}
    return _has_stopped(season.plan) and set_aside.issuperset(season.plan.stages[-1].missing)


def _has_stopped(plan: Plan) -> bool:
    return bool(plan.stages) and not plan.stages[-1].tables


def unsettled_places(season: Season, budget: Budget, parts: Parts) -> tuple[int, ...]:
    """Those of the budget's `places` that more games might still give to another bot."""
    past = _Past(season, season.entries, season.plan.stages)
    standing = past.contention(parts, budget.places, season.terms.rank_by)
    return standing.unsettled if standing else ()


def check_stages(season: Season, budget: Budget, parts: Parts) -> Iterator[str]:
    """Draws every stage again, and yields what does not agree. `parts` has all matches, counting or not."""
    plan, players = season.plan, season.conditions.game.players
    field: tuple[Entry, ...] = ()
    made = 0
    for number, stage in enumerate(plan.stages):
        field = stage.entries or field
        then = evolve(season, rulings=season.rulings[: stage.rulings])
        past = _Past(then, field, plan.stages[:number])
        results = {match: parts[match] for match in parts.keys() - set(stage.missing)}
        drawable = (
            season.terms.deals > 0 and len(set(past.sides)) >= players and len(past.names) == len(field)
        )
        if not drawable or stage.rulings < made or past.next_stage(stage, results) != stage:
            yield f"Stage {number + 1} of the budget does not follow from the secret and the results before it."
            return
        made = stage.rulings
        allowed = stage.allowed if budget.games is None else _matches_in(budget.games, season)
        amended = any(ruling.kind == "terms" for ruling in season.rulings[made:])
        wanted = allowed, budget.places, season.terms.rank_by
        if (stage.allowed, stage.places, stage.rank_by) != wanted and not amended:
            yield f"Stage {number + 1} of the budget was drawn on other terms than the plan's."
    final, out = season.entries, season.disqualified.keys()
    stopped = _has_stopped(plan) and final == tuple(entry for entry in field if entry.bot not in out)
    if len(final) >= players and not stopped:
        yield "The stages end before the budget is spent or the places are settled."
    if _Past(season, final, plan.stages).tables != tuple(t for t in plan.tables if out.isdisjoint(t.bots)):
        yield "The plan's tables are not those of its stages."


@frozen
class _Past:
    """The stages so far, as they bear on a field. Bots are numbered as in `names`."""

    season: Season
    field: tuple[Entry, ...]
    stages: tuple[Stage, ...]

    def next_stage(self, terms: Stage, parts: Parts) -> Stage:
        """`terms` with everything that follows from them filled in."""
        players, extra = self.season.conditions.game.players, self._extra(terms.allowed)
        hosts = self.opening
        standing = None if hosts else self.contention(parts, terms.places, terms.rank_by)
        if standing and standing.unsettled:
            hosts = hosted.steered_hosts(self._hosted, standing.doubt, len(self.tables))
        room = max(terms.allowed + extra - len(self.tables), 0)
        numbers = {name: number for number, name in enumerate(self.names)}
        old = [[numbers[bot] for bot in table.bots] for table in self.tables]
        key = derive(self._key, "stage", len(self.stages), len(old))
        drawn = hosted.with_guests(key, hosts[:room], self.sides, players, old)
        seatings = (tuple(self.names[bot] for bot in seats) for seats in drawn)
        tables = tuple(further_tables(seatings, (table for stage in self.stages for table in stage.tables)))
        entries = () if self.field == self._last_field else self.field
        return evolve(terms, tables=tables, entries=entries, rulings=len(self.season.rulings), extra=extra)

    def contention(self, parts: Parts, places: int | None, rank_by: str) -> Contention | None:
        """None while there are no results."""
        conditions = self.season.conditions
        played = [(match, part) for match in self.matches for part in parts.get(match.id, ())]
        if not played:
            return None
        arrays = game_arrays(
            self.names, played, conditions.game.players, conditions.margin, hosted=True, steering=True
        )
        if rank_by == "score" and arrays.scores is not None:
            matches, merits = arrays.games.units(), less_luck(arrays.games, arrays.scores)
        else:
            matches, merits = arrays.rated.units(), less_luck(arrays.rated, arrays.rated.shares())
        assert matches
        entrants = contestants(self.field) or set(self.names)
        prized = np.flatnonzero([name in entrants for name in self.names])
        return contention(matches, matches.means(merits), len(self.names), prized, places or len(prized))

    @cached_property
    def names(self) -> list[str]:
        """In a secret order, since ties go to the first."""
        return sorted({entry.bot for entry in self.field}, key=lambda name: derive(self._key, "order", name))

    @cached_property
    def sides(self) -> list[int]:
        return sides_of(self.names, self.season.conditions.game.players, owners_of(self.field))

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        """Those that count for this field."""
        versions, owners = _versions(self.field), owners_of(self.field)
        tables: list[Table] = []
        same: set[str] = set()
        for stage in self.stages:
            if stage.entries:
                same = {bot for bot, _ in versions & _versions(stage.entries)}
            tables += (
                t for t in stage.tables if same.issuperset(t.bots) and not could_collude(t.bots, owners)
            )
        return tuple(tables)

    @cached_property
    def matches(self) -> list[Match]:
        return self.season.matches_at(self.tables, self.field)

    @cached_property
    def opening(self) -> list[int]:
        return hosted.opening_hosts(self._hosted, self.season.conditions.game.players)

    @cached_property
    def newcomers(self) -> int:
        return len(_versions(self.field) - _versions(self._last_field))

    def _extra(self, allowed: int) -> int:
        """A bot that joins later gets an average share of the budget, even if that is spent."""
        if not self.stages:
            return 0
        last = self.stages[-1]
        share = max(allowed // len(self.field), hosted.opening_tables(self.season.conditions.game.players))
        wanted = len(self.tables) + min(self.newcomers * share, allowed) if self.newcomers else 0
        return max(wanted - allowed, last.extra and last.allowed + last.extra - allowed, 0)

    @property
    def _last_field(self) -> tuple[Entry, ...]:
        return next((stage.entries for stage in reversed(self.stages) if stage.entries), ())

    @cached_property
    def _hosted(self) -> list[int]:
        hosts = Counter(table.bots[0] for table in self.tables)
        return [hosts[name] for name in self.names]

    @cached_property
    def _key(self) -> bytes:
        return derive(self.season.secret[:KEY_BYTES], "budget")


def _versions(field: Sequence[Entry]) -> set[tuple[str, str]]:
    return {(entry.bot, entry.digest) for entry in field}


def _matches_in(games: int, season: Season) -> int:
    return min(games // (season.terms.deals * season.conditions.game.players), MOST_TABLES)


def _allowed(past: _Past, budget: Budget, parts: Parts, cores: int) -> int:
    """How many matches the budget allows in all. A time is turned into matches at the latest pace."""
    if budget.games is not None:
        return _matches_in(budget.games, past.season)
    seconds = [sum(part.seconds for part in parts[match.id]) for match in past.matches if match.id in parts]
    if not seconds:
        return len(past.field)
    latest = seconds[-max(len(seconds) // 5, len(past.field)) :]
    left = (budget.seconds or 0) * cores - sum(seconds)
    return min(len(past.tables) + max(int(left * len(latest) / max(sum(latest), 1e-6)), 0), MOST_TABLES)
