"""A bot's faults and what it wrote to stderr."""

import textwrap
from collections.abc import Iterator

from referee.play.match import BotReport, FaultReport
from referee.season.game_record import game_id
from referee.season.season import Match, Season
from referee.store.results import Store
from referee.text import counted, printable, printable_lines


def matches_of(store: Store, season: Season, bot: str) -> Iterator[Match]:
    """Those of the plan, played or not, or all that it played if it is disqualified. Each is made on demand."""
    if bot in season.disqualified:  # the plan has forgotten its tables
        stored = (store.match_of(season, parts[0]) for parts in store.parts(season).values())
        yield from (match for match in stored if bot in match.table.bots)
    else:
        entries = {entry.bot: entry for entry in season.entries}
        for table in season.plan.tables_by_bot.get(bot, ()):
            yield from season.matches_at([table], filter(None, map(entries.get, table.bots)))


def match_logs(store: Store, season: Season, bot: str) -> Iterator[tuple[Match, BotReport]]:
    for match in matches_of(store, season, bot):
        for part in store.parts(season, match).get(match.id, ()):
            yield match, store.reports(part)[match.table.bots.index(bot)]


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
    for match, report in match_logs(store, season, bot):
        matches, forfeits = matches + 1, forfeits + sum(report.forfeits.values())
        for fault in report.faults:
            yield fault_text(bot, match.id, fault)
        if unplayed := sum(report.forfeits.values()) - len(report.faults):
            games = counted(unplayed, "more game")
            yield f"After repeated faults it forfeited {games} of match {match.id} unplayed."
        if report.log:
            yield f"Its stderr in match {match.id}:\n{textwrap.indent(report.log, '  ')}"
    yield f"{printable(bot)} forfeited {counted(forfeits, 'game')} in {counted(matches, 'match', 'matches')}."
