"""A bot's faults and what it wrote to stderr."""

import textwrap
from collections.abc import Iterable, Iterator

from attrs import frozen

from referee.play.match import BotReport, FaultReport
from referee.season.game_record import game_id
from referee.season.results import Part
from referee.season.season import Match, Season
from referee.store.results import Store
from referee.text import counted, printable, printable_lines


@frozen
class MatchLog:
    match: Match
    report: BotReport


def played_parts(store: Store, season: Season, bot: str) -> Iterator[tuple[Match, Part]]:
    """The bot's stored matches: those of the plan, or all that it played if it is disqualified."""
    parts = store.parts(season)
    if bot in season.disqualified:  # the plan has forgotten its tables
        matches: Iterable[Match] = (store.match_of(season, stored[0]) for stored in parts.values())
    else:
        tables = tuple(table for table in season.plan.tables if bot in table.bots)
        matches = season.matches_at(tables, season.entries)
    for match in matches:
        if bot in match.table.bots:
            yield from ((match, part) for part in parts.get(match.id, ()))


def match_logs(store: Store, season: Season, bot: str) -> Iterator[MatchLog]:
    for match, part in played_parts(store, season, bot):
        yield MatchLog(match, store.reports(part)[match.table.bots.index(bot)])


def fault_text(bot: str, match_id: str, fault: FaultReport) -> str:
    when = "at its start" if fault.move is None else f"at move {fault.move}"
    return f"{printable(bot)} forfeited game {game_id(match_id, fault.deal, fault.leg)} {when}: {fault.explanation}"


def log_paragraphs(store: Store, season: Season, bot: str) -> Iterator[str]:
    """Safe to print."""
    if bot in season.disqualified:
        yield f"{printable(bot)} is disqualified. {printable(season.disqualified[bot])}"
    for excluded in season.excluded:
        if excluded.bot == bot:
            yield f"{printable(bot)} was left out. {printable_lines(excluded.reason)}"
    matches = forfeits = 0
    for entry in match_logs(store, season, bot):
        report = entry.report
        matches, forfeits = matches + 1, forfeits + sum(report.forfeits.values())
        for fault in report.faults:
            yield fault_text(bot, entry.match.id, fault)
        if unplayed := sum(report.forfeits.values()) - len(report.faults):
            games = counted(unplayed, "more game")
            yield f"After repeated faults it forfeited {games} of match {entry.match.id} unplayed."
        if report.log:
            yield f"Its stderr in match {entry.match.id}:\n{textwrap.indent(report.log, '  ')}"
    yield f"{printable(bot)} forfeited {counted(forfeits, 'game')} in {counted(matches, 'match', 'matches')}."
