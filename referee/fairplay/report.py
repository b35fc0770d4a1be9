"""The findings on a season, with their evidence in plain words."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from attrs import evolve, frozen

from referee.fairplay.favours import Gifts, Measure, lopsided
from referee.fairplay.games import SeasonGames
from referee.fairplay.similarity import LEAST_POSITIONS, Likenesses
from referee.ladder.originals import handouts, same_files
from referee.play.setup import Setup
from referee.rating.outcomes import Floats
from referee.season.game_arrays import GameArrays
from referee.season.season import Ruling, Season
from referee.season.standings import Standings, season_standings
from referee.text import printable

Kind = Literal["identical", "similar", "favour"]

_GIFTS: dict[Measure, tuple[str, str]] = {
    "results": ("the receiver's share of the rivals outranked", "{:.0%}"),
    "scores": ("the receiver's lead in points", "{:.3g}"),
    "forfeits": ("the giver's share of games forfeited", "{:.0%}"),
}


@frozen
class Evidence:
    season: Season
    setup: Setup
    games: SeasonGames
    standings: Standings
    arrays: GameArrays
    forfeits: Floats
    gifts: Mapping[Measure, Gifts]
    otherwise: Mapping[int, Mapping[int, tuple[float, float]]]  # by giver: see `played_otherwise`
    questioned: Sequence[str]  # the bots as `compared` numbers them
    compared: Likenesses


@frozen
class Finding:
    kind: Kind
    bots: list[str]  # in a favour, the giver first
    evidence: str
    games: list[str]
    without: list[str]  # the giver, or all copies but the best placed
    places: dict[str, tuple[int, int]]  # the others whose places would then change: now, and then


@frozen
class FairPlayReport:
    findings: list[Finding]
    kept: dict[str, str]  # by entry, the starter kit or house bot that it still is
    notes: list[str]


def report_of(evidence: Evidence) -> FairPlayReport:
    entries = {entry.bot: entry for entry in evidence.season.entries if not entry.house}
    digests = {bot: entry.source or entry.digest for bot, entry in entries.items()}
    compared, names, given = evidence.compared, evidence.questioned, handouts(evidence.setup)
    kept = {names[bot]: "moves at random, as the general starter kits do" for bot in compared.aimless}
    kept |= {names[bot]: f"plays like {names[model]}" for bot, model in compared.kept.items()}
    kept |= {bot: f"is {given[digest]}, unchanged" for bot, digest in digests.items() if digest in given}

    copies: list[tuple[Kind, list[str], str]] = [
        ("identical", bots, "Their files are the same.") for bots in same_files(digests, evidence.setup)
    ]
    for pair in compared.pairs:
        if digests[names[pair[0]]] != digests[names[pair[1]]]:
            words = (
                f"They made the same move in {compared.same[pair]:,} of the {compared.settled[pair]:,} positions"
                f" where each made one move twice. With common moves counting for little, that is a likeness of"
                f" {compared.likeness[pair]:.0%}, where this field explains up to {compared.bar[pair]:.0%}."
            )
            copies.append(("similar", [names[bot] for bot in pair], words))
    findings = [
        _finding(evidence, kind, bots, words)
        for kind, bots, words in copies
        if len({entries[bot].owner or (bot,) for bot in bots}) > 1  # one owner's bots may well be alike
    ]
    for bots, reasons in _favours(evidence).items():
        if entries.keys() >= set(bots):
            findings.append(_finding(evidence, "favour", list(bots), " ".join(reasons)))
    return FairPlayReport(
        findings, dict(sorted(kept.items())), list(_notes(evidence, len(evidence.otherwise), kept))
    )


def report_text(report: FairPlayReport) -> str:
    """Safe to print."""
    sections = []
    for one in report.findings:
        title = " gives to ".join(one.bots) if one.kind == "favour" else ", ".join(one.bots)
        moves = ", ".join(f"{bot} from {now} to {then}" for bot, (now, then) in one.places.items())
        effect = f"Without {', '.join(one.without)}, " + (
            f"these would move: {moves}." if moves else "no other place would change."
        )
        games = [f"Games to see with `referee replay`: {', '.join(one.games)}"] * bool(one.games)
        sections.append([f"{one.kind.capitalize()}: {title}", one.evidence, *games, effect])
    sections.append(["A finding is a reason to look, not a verdict." if sections else "Nothing was found."])
    if report.kept:
        sections.append(["Not counted as copies:", *(f"{bot} {what}." for bot, what in report.kept.items())])
    sections.append(["What this check can see:", *report.notes])
    indented = textwrap.TextWrapper(100, "  ", "  ", break_on_hyphens=False).fill
    return "\n\n".join(
        "\n".join([printable(title), *map(indented, map(printable, rest))]) for title, *rest in sections
    )


def _favours(evidence: Evidence) -> dict[tuple[str, str], list[str]]:
    names, found = evidence.standings.outcomes.bots, dict[tuple[str, str], list[str]]()
    for measure, gifts in evidence.gifts.items():
        what, size = _GIFTS[measure]
        for giver, receiver in np.argwhere(gifts.excess > gifts.bar).tolist():
            found.setdefault((names[giver], names[receiver]), []).append(
                f"In their games, {what} is {size.format(gifts.excess[giver, receiver])} above what their other"
                f" games explain. Chance and the field's spread allow {size.format(gifts.bar[giver, receiver])}."
            )
    for giver, suspects in sorted(evidence.otherwise.items()):
        for receiver, (share, usual) in suspects.items():
            found.setdefault((names[giver], names[receiver]), []).append(
                f"Shown its worst games against {names[receiver]} without their openings, {names[giver]} made"
                f" {share:.0%} of its moves again. Against others it made {usual:.0%} of them again."
            )
    return found


def _finding(evidence: Evidence, kind: Kind, bots: list[str], words: str) -> Finding:
    standings, arrays, season = evidence.standings, evidence.arrays, evidence.season
    now = {row.rating.bot: row.rank for row in standings.rows if row.rank}
    without = bots[:1] if kind == "favour" else sorted(bots, key=lambda bot: now.get(bot, np.inf))[1:]
    ousted = (*season.rulings, *(Ruling("disqualify", bot, "", "") for bot in without))
    rows = season_standings("", evolve(season, rulings=ousted), evidence.games.parts).rows
    places = {
        bot: (now[bot], row.rank)
        for row in rows
        if (bot := row.rating.bot) in now
        and row.rank
        # To move up into a place that has come free is no change of order.
        and row.rank != now[bot] - sum(now.get(gone, np.inf) < now[bot] for gone in without)
    }
    one, other = (standings.outcomes.bots.index(bot) for bot in bots[:2])
    games = lopsided(arrays.games, arrays.scores, one, other).tolist()
    games.sort(key=lambda game: not evidence.forfeits[game][arrays.games.bots[game] == one].any())
    return Finding(kind, bots, words, [evidence.games.id(game) for game in games[:3]], without, places)


def _notes(evidence: Evidence, entries: int, kept: Mapping[str, str]) -> Iterator[str]:
    compared = evidence.compared
    enough = compared.settled[:entries, :entries] >= LEAST_POSITIONS
    if silent := sorted(
        {evidence.questioned[bot] for bot in np.flatnonzero(~np.diag(enough)).tolist()} - kept.keys()
    ):
        yield f"These repeated under {LEAST_POSITIONS} moves, or failed, and were not compared: {', '.join(silent)}."
    if (pairs := np.nonzero(np.triu(enough, 1)))[0].size:
        likeness, bar = np.median(compared.likeness[pairs]), np.median(compared.bar[pairs])
        yield f"A copy would show at a likeness of about {bar:.0%}. The median pair's is {likeness:.0%}."
        if likeness < 0.02:
            yield "Whole actions hardly ever agree in this field, so a copy with any change may pass."
    for measure, gifts in evidence.gifts.items():
        what, size = _GIFTS[measure]
        bar = np.median(gifts.bar[np.isfinite(gifts.bar)].tolist() or [np.inf])
        if bar < (np.inf if measure == "scores" else 1):
            yield f"A favour would show if it raised {what} by about {size.format(bar)}."
        else:
            yield f"There are too few bots or games for a favour to show in {what}."
    yield "From four bots up, a favour also shows if it follows a handshake in the first third of a game."
