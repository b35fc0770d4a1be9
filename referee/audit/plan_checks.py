"""Checks an audit's first line: that its plan is the one committed to, and that its rulings explain the rest."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from referee.audit.file import AuditHeader
from referee.season import commitment
from referee.season.formats import gauntlet_tables, require_possible
from referee.season.older import departures
from referee.season.plan import could_collude
from referee.season.schedule import unmet_pairs
from referee.season.season import Match
from referee.season.terms import Budget, Gauntlet, Knockout, RoundRobin, owners_of
from referee.text import counted


class PlanChecks:
    def __init__(self, header: AuditHeader) -> None:
        self._header = header
        self._season = season = header.as_season()
        self.matches: dict[str, Match] = {
            listed.id: season.match(listed.table, listed.digests, listed.attempt) for listed in header.matches
        }

    @cached_property
    def counting(self) -> set[str]:
        return {match.id for match in self._season.matches()}

    def problems(self, published_hash: str | None) -> Iterator[str]:
        header, actual = self._header, self._season.secret_hash
        if actual != header.secret_hash:
            yield f"The secret's hash is {actual}, not the {header.secret_hash} that the file states."
        if published_hash is not None and actual != published_hash.strip().lower():
            yield f"The secret's hash is {actual}, not the published {published_hash}."
        for listed_id, match in self.matches.items():
            if match.id != listed_id:
                yield f"Match {listed_id} does not follow from the secret, the rules and its table."
        yield from self._repeats()
        yield from self._broken_terms()
        yield from self._baseless_rulings()
        yield from self._unfair_tables()
        for match_id, reason in self._not_counting():
            if reason is None:
                yield f"Match {match_id} was played by the final entries but does not count, and no ruling says why."

    def notes(self) -> list[str]:
        """These are no inconsistencies, but a reader must judge them."""
        plan, terms = self._header.plan, self._header.terms
        match terms.format:
            case RoundRobin(meetings):
                size = f"{counted(meetings, 'meeting')} of"
            case Gauntlet(meetings):
                size = f"a gauntlet with {counted(meetings, 'meeting')} of"
            case Budget():
                size = "a budget in stages, in matches of"
            case Knockout(kind, seeds):
                size = f"a {kind} seeded {', '.join(seeds)}, in ties of"
        entrants = counted(len(self._season.entries), "entrant") + (
            f" from {terms.origin.season}" if terms.origin else ""
        )
        stated = f"{entrants}, {size} {counted(terms.deals, 'deal')}, ranked by {terms.rank_by}"
        notes = [f"Terms, as fixed by the secret's hash and changed by the rulings above: {stated}."]
        if self._season.committed is None:
            notes = [
                f"Warning: the hash does not fix this season's terms. Compare them with those announced: {stated}."
            ]
        lengths = sorted({listed.deals for listed in self._header.matches if listed.id in self.counting})
        if len(lengths) > 1:
            notes.append(
                f"Warning: the matches that count are of unequal length, from {lengths[0]} to {lengths[-1]} deals."
            )
        notes += [
            f"Warning: stage {number} lacked the results of {counted(len(stage.missing), 'match', 'matches')}."
            for number, stage in enumerate(plan.stages, 1)
            if stage.missing
        ]
        reasons = Counter(reason for _, reason in self._not_counting() if reason)
        return notes + [
            f"Set aside: {counted(count, 'match', 'matches')}, {reason}."
            for reason, count in sorted(reasons.items())
        ]

    def _repeats(self) -> Iterator[str]:
        plan = self._header.plan
        for bot, count in Counter(entry.bot for entry in self._header.terms.lineup.entries).items():
            if count > 1:
                yield f"The plan lists the entry {bot} twice."
        if len(set(plan.tables)) < len(plan.tables):
            yield "The plan counts a table twice."
        if len(self.matches) < len(self._header.matches):
            yield "A match is listed twice."

    def _broken_terms(self) -> Iterator[str]:
        season, plan = self._season, self._header.plan
        if (committed := season.committed) is None:
            return
        for key, value in departures(season, season.terms).items():
            yield f"The season was committed to {key} = {committed.get(key)}, but has {value}, and no ruling says why."
        played = {
            bot
            for listed in self._header.matches
            if listed.deals
            for bot in zip(listed.table.bots, listed.digests, strict=True)
        }
        failed = season.terms.lineup.only([left.bot for left in plan.left_out]).entries
        for entry in failed if "method" in committed else ():
            if (entry.bot, entry.digest) in played and f"{entry.bot} is left out" not in season.ruled(
                "trial"
            ):
                yield f"{entry.bot} has games, but is left out, and no ruling says why."
        most = self._most_ever("deals")
        for listed in self._header.matches:
            if listed.deals > most:
                yield f"Match {listed.id} has {listed.deals} deals, and the terms never allowed over {most}."
        if season.conditions.game.players == 2 and isinstance(season.terms.format, RoundRobin | Gauntlet):
            for pair, count in Counter(frozenset(table.bots) for table in plan.tables).items():
                if count > self._most_ever("meetings"):
                    yield f"In the plan, {' and '.join(sorted(pair))} meet more often than the terms allow."

    def _most_ever(self, key: str) -> int:
        amendments = self._season.ruled("terms")
        history = (
            commitment.in_force(self._season.secret, amendments[:count])
            for count in range(len(amendments) + 1)
        )
        return max((value for then in history if then and type(value := then.get(key)) is int), default=0)

    def _baseless_rulings(self) -> Iterator[str]:
        season, conditions = self._season, self._header.conditions
        for match_id, count in Counter([*season.ruled("replay"), *season.ruled("void")]).items():
            if match_id not in self.matches:
                yield f"A ruling names the match {match_id}, which the season does not have."
            elif count > 1 and self._header.format > 1:
                yield f"Two rulings name the match {match_id}."
        if season.ruled("patch")[-1:] != ([] if conditions.first_version is None else [conditions.code]):
            yield f"The game's code is {conditions.code}, which does not agree with the rulings that patch it."

    def _unfair_tables(self) -> Iterator[str]:
        season, plan, players = self._season, self._header.plan, self._header.conditions.game.players
        names, owners = [entry.bot for entry in season.entries], owners_of(season.entries)
        tables = [table.bots for table in plan.tables if season.disqualified.keys().isdisjoint(table.bots)]
        for bots in tables:
            if could_collude(bots, owners):
                yield f"The plan seats two bots of one owner together: {', '.join(bots)}."
        # The tables of a budget and of a knock-out follow from the results, and are checked with those.
        match format := season.terms.format:
            case Budget():
                played = {listed.id for listed in self._header.matches if listed.deals}
                if any(not stage.tables and not played.isdisjoint(stage.missing) for stage in plan.stages):
                    yield "The stages stop for want of results that the audit has."
            case Gauntlet():
                require_possible(season.terms, players)
                if not set(plan.tables).issuperset(gauntlet_tables(season.entries, format, players)):
                    yield "In the plan, an entry does not meet every house bot."
            case RoundRobin(meetings) if len(names) >= players:
                for first, second in unmet_pairs(names, players, meetings, owners, tables):
                    yield f"In the plan, {first} and {second} meet fewer than {counted(meetings, 'time')}."

    def _not_counting(self) -> Iterator[tuple[str, str | None]]:
        season = self._season
        ruled = dict.fromkeys(season.ruled("replay"), "played again by a ruling")
        ruled |= dict.fromkeys(season.ruled("void"), "void by a ruling")
        final, disqualified = {entry.bot: entry.digest for entry in season.entries}, season.disqualified
        owners = owners_of(season.entries)
        for match in self.matches.values():
            if match.id in self.counting:
                continue
            reasons = [ruled[match.id]] if match.id in ruled else []
            reasons += [f"since {bot} was disqualified" for bot in match.table.bots if bot in disqualified]
            for bot, digest in zip(match.table.bots, match.digests, strict=True):
                if bot not in final:
                    reasons.append(f"since {bot} was withdrawn or left out")
                elif digest != final[bot]:
                    reasons.append(f"played by an earlier version of {bot}")
            if could_collude(match.table.bots, owners):
                reasons.append("with two bots of what was later named as one owner")
            if season.rulings and isinstance(season.terms.format, Knockout):
                reasons.append("since a ruling changed the bracket")
            yield match.id, next(iter(reasons), None)
