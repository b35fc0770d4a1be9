"""Each format, as a pure function from a season's terms and results to its next plan."""

import hashlib
import math
from collections.abc import Sequence
from itertools import combinations

from attrs import evolve

from referee.errors import InputError
from referee.season import budget
from referee.season.bracket import bracket_of
from referee.season.plan import Plan, Table, could_collude, further_tables
from referee.season.results import Parts
from referee.season.schedule import check_size, plan_tables, require_plannable
from referee.season.season import Season
from referee.season.terms import Budget, Entry, Gauntlet, Knockout, RoundRobin, Terms, owners_of
from referee.settings import to_json
from referee.text import counted


def next_plan(season: Season, parts: Parts, played: Sequence[Table], cores: int) -> Plan:
    """`played` is the tables that have results for the present versions.

    In a round robin and a gauntlet they always stay, so that nobody can pick among results.
    """
    plan, players = season.plan, season.conditions.game.players
    match format := season.terms.format:
        case RoundRobin():
            plan = evolve(plan, tables=_round_robin(season, format, played))
        case Budget():
            plan = budget.advance(season, format, parts, cores)
        case Knockout():
            plan = evolve(plan, tables=bracket_of(season, format, parts).tables)
        case Gauntlet():
            tables = dict.fromkeys([*gauntlet_tables(season.entries, format, players), *played])
            plan = evolve(plan, tables=tuple(tables))
    return evolve(plan, format=format, basis=basis_of(season))


def is_planned(season: Season, parts: Parts) -> bool:
    """Whether the plan has every table that the format will ask for, as far as the results tell."""
    if season.plan.basis != basis_of(season):
        return False
    match format := season.terms.format:
        case Budget():
            return budget.is_over(season)
        case Knockout():
            return season.plan.tables == bracket_of(season, format, parts).tables
    return True


def basis_of(season: Season) -> str:
    """A disqualification matters only where it takes away the meetings of others, so a spent budget stays so."""
    terms, shared = season.terms, season.conditions.game.players > 2
    out = season.disqualified if shared and isinstance(terms.format, RoundRobin) else {}
    entries = [(one.bot, one.digest, one.owner, one.house, one.guest) for one in terms.lineup.entries]
    left_out = [left.bot for left in season.plan.left_out]
    return hashlib.sha256(to_json([terms.format, terms.rank_by, entries, left_out, sorted(out)])).hexdigest()


def require_possible(terms: Terms, players: int) -> None:
    """Quick, so that terms which cannot be played are refused before any bot is built."""
    entries = terms.lineup.entries
    match terms.format:
        case RoundRobin(meetings, tables) if len(entries) >= players:
            require_plannable([entry.bot for entry in entries], players, meetings, tables, owners_of(entries))
        case Budget(games=int(games)) if games < (least := len(entries) * terms.deals * players):
            raise InputError(
                f"budget: {counted(len(entries), 'bot')} need at least {least:,} games. Raise it."
            )
        case Gauntlet(meetings):
            house = sum(entry.house for entry in entries)
            if house < players - 1:
                raise InputError(
                    f"format: a gauntlet at {players} seats needs {counted(players - 1, 'house bot')}, and there"
                    f" {'is' if house == 1 else 'are'} {house}. List more under house_bots."
                )
            check_size((len(entries) - house) * math.comb(house, players - 1) * meetings)


def gauntlet_tables(entries: Sequence[Entry], format: Gauntlet, players: int) -> list[Table]:
    """Each entry meets every set of house bots that fills its table."""
    house = [entry.bot for entry in entries if entry.house]
    return [
        Table((entry.bot, *rivals), meeting)
        for meeting in range(format.meetings)
        for entry in entries
        if not entry.house
        for rivals in combinations(house, players - 1)
    ]


def _round_robin(season: Season, format: RoundRobin, played: Sequence[Table]) -> tuple[Table, ...]:
    """The old tables that still serve, and then the new ones that are needed.

    Tables go by name, so a changed bot takes over its old version's.
    """
    old, players = season.plan, season.conditions.game.players
    names, owners = {entry.bot for entry in season.entries}, owners_of(season.entries)
    if len(names) < players:
        return ()
    grown = (
        isinstance(old.format, RoundRobin)
        and old.format.meetings <= format.meetings
        and old.format.tables == format.tables
    )
    tables = [
        table
        for table in dict.fromkeys([*(old.tables if grown else ()), *played])
        if names.issuperset(table.bots) and not could_collude(table.bots, owners)
    ]
    kept = [table.bots for table in tables]
    needed = plan_tables(sorted(names), players, format.meetings, format.tables, owners, kept)
    return (*tables, *further_tables(needed, tables))
