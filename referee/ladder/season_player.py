"""Plays whatever a season is missing."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import attrs
import trio
from attrs import frozen

from referee.bots.entrant import Entrant
from referee.errors import InputError, NoImage, RefereeError, Rejected, blaming
from referee.ladder.entrants import Field
from referee.ladder.estimate import forecast
from referee.ladder.file import Ladder
from referee.ladder.plan import Entry, Excluded, Plan, Table, replan
from referee.ladder.season import Match, Season, conditions_of, new_secret
from referee.ladder.store.results import Image, Part, Store
from referee.notices import Notify
from referee.play.match import MatchResult, MatchSpec
from referee.runners.interface import Runner, retrying
from referee.sandbox.spec import SandboxKind
from referee.tasks import gather
from referee.text import counted, printable

Progress = Callable[[int, int], None]  # games played, games to play


@frozen
class Owed:
    match: Match
    deals: range


@frozen
class SeasonPlayer:
    ladder: Ladder
    field: Field
    store: Store
    runner: Runner
    notify: Notify

    async def preview(self, label: str | None) -> None:
        """Says what a run would do if every new bot passed its trial. Builds and saves nothing."""
        season = find_season(self.ladder, self.store, label, self.runner.kind)
        self.announce(attrs.evolve(season, plan=await self._plan(season, self.store.trials(season))))

    async def prepare(self, label: str | None, recheck: bool = False) -> Season:
        """Tries out the bots that are new to the season, and saves the plan."""
        season = find_season(self.ladder, self.store, label, self.runner.kind)
        if not season.number:
            season = self.store.add_season(season, seeded=self.ladder.file.seed is not None)
        if season.secret_hash:
            self.notify(f"Season {season.label}. The SHA-256 of its secret is {season.secret_hash}")
        failures = {} if recheck else self.store.trials(season)
        builds = {
            self._build_key(bot): bot for bot in self.field.entrants if bot.name not in season.disqualified
        }
        if untried := {key: entrant for key, entrant in builds.items() if key not in failures}:
            self.notify(f"Building and starting {counted(len(untried), 'bot')}.")
            verdicts = await gather(partial(self._try_out, season), untried.values(), self.runner.slots + 1)
            failures.update(zip(untried, verdicts, strict=True))
        return self.store.save_plan(season, await self._plan(season, failures))

    def announce(self, season: Season) -> list[Owed]:
        """Says what is kept and what is to be played, and returns the latter."""
        parts, matches, players = self.store.parts(season), list(season.matches()), self.ladder.file.players
        kept = [part for match in matches for part in parts.get(match.id, ())]
        owed = still_owed(matches, parts, season.plan.deals)
        if len(season.plan.entries) < players:
            self.notify(
                f"Only {counted(len(season.plan.entries), 'bot')} can play, and a table seats {players}."
            )
        anchor = self.ladder.file.anchor
        if anchor and all(entry.bot != anchor.bot for entry in season.plan.entries):
            self.notify(f"The anchor {anchor.bot} is not playing, so the median rating is 1500.")
        summary = f"Keeping {counted(sum(len(part.deals) for part in kept) * players, 'game')}."
        if not owed:
            self.notify(f"{summary} Nothing to play.")
            return owed
        deals = [len(debt.deals) for debt in owed]
        self.notify(
            f"{summary} To play: {counted(sum(deals) * players, 'game')} in {counted(len(owed), 'match', 'matches')};"
            f" {forecast(self.ladder.setup.game, season.conditions, deals, kept, self.runner.cores)}."
        )
        return owed

    async def play(self, season: Season, owed: Sequence[Owed], progress: Progress) -> int:
        """Saves each match as it ends. Returns the number of games played."""
        entrants = {entrant.name: entrant for entrant in self.field.entrants}
        needed = sorted({bot for debt in owed for bot in debt.match.table.bots})
        await gather(partial(self._build, season), [entrants[bot] for bot in needed], self.runner.slots)
        conditions, saved, warned = season.conditions, 0, False
        total = sum(len(debt.deals) for debt in owed) * conditions.game.players
        under_way: dict[str, int] = {}

        def advance(match: Match, games: int) -> None:
            under_way[match.id] = games
            progress(saved + sum(under_way.values()), total)

        async def settle(debt: Owed) -> None:
            nonlocal saved, warned
            match = debt.match
            spec = MatchSpec(conditions.game, conditions.limits, match.key, debt.deals)
            attempt = partial(
                self.runner.play, spec, [entrants[bot] for bot in match.table.bots], partial(advance, match)
            )
            result: MatchResult = await retrying(attempt, f"match {match.id}", self.notify)
            self.store.save_part(season, match, debt.deals, result)
            if not (result.metered or warned):
                warned = True
                self.notify(
                    "The kernel's CPU figures cannot be read here, so moves are timed by the wall clock."
                )
            saved += len(debt.deals) * conditions.game.players
            under_way.pop(match.id, None)
            progress(saved + sum(under_way.values()), total)

        if owed:
            progress(0, total)
        await gather(settle, owed, self.runner.slots)
        return saved

    def _build_key(self, entrant: Entrant) -> str:
        """A trial's verdict stands until the bot changes, or the way in which it is built."""
        docker = self.ladder.file.docker
        parts = (entrant.digest, attrs.astuple(entrant.recipe), docker.base_image, docker.build_network)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    async def _try_out(self, season: Season, entrant: Entrant) -> str | None:
        """Why it must be left out, if it must."""
        attempt = partial(self.runner.try_out, entrant, season.conditions.game, season.conditions.limits)
        failure = None
        try:
            await retrying(attempt, f"the trial of {printable(entrant.name)}", self.notify)
        except Rejected as reason:
            failure = str(reason)
        except NoImage as reason:  # not the bot's doing, so the next run tries again
            return str(reason)
        self.store.save_trial(season, self._build_key(entrant), failure)
        return failure

    async def _build(self, season: Season, entrant: Entrant) -> None:
        name = printable(entrant.name)
        try:
            program = await retrying(partial(self.runner.build, entrant), f"the build of {name}", self.notify)
        except Rejected as reason:
            raise RefereeError(
                f"{name} was built before, but not now. {reason}\nRun with --recheck to try it again or leave it out."
            ) from None
        if self.runner.kind == "docker":
            self.store.save_image(season, Image(entrant.digest, program.location, program.built_on))

    async def _plan(self, season: Season, failures: Mapping[str, str | None]) -> Plan:
        entries, excluded, file = [], list(self.field.excluded), self.ladder.file
        owners, disqualified = self.ladder.owner_of, season.disqualified
        for entrant in self.field.entrants:
            if entrant.name in disqualified:
                continue
            if failure := failures.get(self._build_key(entrant)):
                excluded.append(Excluded(entrant.name, failure))
            else:
                entries.append(Entry(entrant.name, entrant.digest, entrant.house, owners.get(entrant.name)))
        excluded.sort(key=attrs.astuple)
        wanted = Plan(tuple(entries), tuple(excluded), file.deals, self.ladder.meetings, file.tables)

        planning = partial(replan, season.plan, wanted, file.players, self._played_tables(season, entries))
        with blaming(self.ladder.path):
            tables = await trio.to_thread.run_sync(planning, abandon_on_cancel=True)  # it can take long
        return attrs.evolve(wanted, tables=tables)

    def _played_tables(self, season: Season, entries: Sequence[Entry]) -> list[Table]:
        versions = {(entry.bot, entry.digest) for entry in entries}
        planned = {match.id: match for match in season.matches()}
        played = (
            planned.get(match_id) or self.store.match_of(season, parts[0])
            for match_id, parts in self.store.parts(season).items()
        )
        return [
            match.table
            for match in played
            if versions.issuperset(zip(match.table.bots, match.digests, strict=True))
        ]


def find_season(ladder: Ladder, store: Store, label: str | None, sandbox: SandboxKind) -> Season:
    """The season to continue, or a new one, with the number 0, that is not saved yet."""
    conditions, seed = conditions_of(ladder.setup, sandbox), ladder.file.seed
    secret = new_secret(seed, label)
    if label is None:
        for season in store.open_ladders(None if seed is None else secret):
            if not season.conditions.differences(conditions):
                return season
    elif found := store.labelled(label):
        if found.closed:
            raise InputError(
                f"The season {label} is closed. Start another, or read it with `referee standings`."
            )
        if changed := found.conditions.differences(conditions):
            raise InputError(
                f"The season {label} was begun with another {' and '.join(changed)} setting, and results never mix."
                " Change it back, or start a new season."
            )
        return found
    return Season(0, label, conditions, secret)


def still_owed(matches: Sequence[Match], parts: Mapping[str, Sequence[Part]], deals: int) -> list[Owed]:
    done = (parts[match.id][-1].deals.stop if match.id in parts else 0 for match in matches)
    return [
        Owed(match, range(first, deals)) for match, first in zip(matches, done, strict=True) if first < deals
    ]
