"""Brings a season's saved plan in line with its brief: tries out new bots, and adds the tables that they need."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

import attrs
import trio
from attrs import frozen

from referee.bots.entrant import Entrant
from referee.bots.recipes.needs import Needs
from referee.errors import NoImage, Rejected, blaming
from referee.ladder.file import Ladder
from referee.notices import Notify
from referee.runners.blame import FailsAlone, Postponed, persevere_with_entry
from referee.runners.interface import Runner
from referee.season import terms
from referee.season.budget import advance, has_budget
from referee.season.plan import Entry, Excluded, Plan, Table, entry_of, replan
from referee.season.season import Ruling, Season
from referee.store.database import timestamp
from referee.store.results import Store
from referee.tasks import gather, showing_progress
from referee.text import counted, printable
from referee.tournament.brief import Brief, find_season

T = TypeVar("T")


@frozen
class Planner:
    ladder: Ladder
    brief: Brief
    store: Store
    runner: Runner
    notify: Notify
    # By name, why a bot's trial could not be held. It is not the bot's doing, so it is never saved.
    postponed: dict[str, str] = attrs.field(factory=dict, init=False)

    async def preview(self) -> Season:
        """The season as it would be if every new bot passed its trial. Builds and saves nothing."""
        season = find_season(self.brief, self.store, self.runner.kind, self.ladder.file.seed)
        return attrs.evolve(season, plan=await self._plan(season, self.store.builds.trials(season)))

    async def prepare(self, recheck: bool = False) -> Season:
        """`recheck` forgets the verdicts of earlier trials, and takes up what was set aside."""
        store, seed = self.store, self.ladder.file.seed
        season = find_season(self.brief, store, self.runner.kind, seed)
        if not season.number:
            season = store.add_season(season, seeded=seed is not None)
        if season.secret_hash:
            self.notify(f"Season {season.label}. The SHA-256 of its secret is {season.secret_hash}")
        self._record_changed_terms(season)
        recipes = {entry_of(bot).digest: bot.recipe for bot in self.brief.field.entrants}
        if season.label and not recipes.items() <= store.builds.recipes(season).items():
            store.builds.save_recipes(season, recipes)
        await self._hold_trials(season, {} if recheck else store.builds.trials(season))
        season = await self.plan_on(season)
        if season.set_aside:
            owed = set() if recheck else {match.id for match in season.matches()}
            store.take_up(season, [one.match for one in season.set_aside if one.match not in owed])
        return store.reread(season)

    async def plan_on(self, season: Season) -> Season:
        """Saves the plan that the verdicts and results so far give: under a budget, with its next stage."""
        season = self.store.reread(season)
        return self.store.save_plan(season, await self._plan(season, self.store.builds.trials(season)))

    async def persevere(self, attempt: Callable[[], Awaitable[T]], what: str) -> T:
        """Retries an entry's build or trial, with this runner's trial as the control."""
        setup = self.brief.setup
        return await persevere_with_entry(
            attempt, what, lambda bot: self.runner.try_out(bot, setup.game_spec, setup.limits), self.notify
        )

    def leave_out(self, season: Season, entrant: Entrant, error: FailsAlone) -> None:
        """Takes effect at the next planning."""
        self.store.builds.save_trial(season, self._build_key(entrant), str(error))

    def _record_changed_terms(self, season: Season) -> None:
        if (committed := season.committed_terms) is None:
            return
        # A bot that failed its trial keeps its terms, though a stored brief no longer has its version.
        gone = {left.bot for left in self.brief.field.excluded} | {*season.disqualified}
        wanted = self.brief.terms(season.conditions.fingerprint)
        if changed := terms.changes(terms.without_bots(committed, gone), terms.without_bots(wanted, gone)):
            checked = terms.AWAITED in map(committed.get, changed)
            reason = (
                "A check from before the deadline has ended."
                if checked
                else "The organiser changed the ladder."
            )
            ruling = Ruling("terms", terms.encoded(changed), reason, timestamp())
            self.store.add_ruling(season, ruling)
            self.notify(f"Recorded as a ruling: {printable(ruling.summary)}.")

    async def _hold_trials(self, season: Season, verdicts: Mapping[str, str | None]) -> None:
        untried: dict[str, list[Entrant]] = {}  # equal bots share a trial
        for bot in self.brief.field.entrants:
            if bot.name not in season.disqualified and (key := self._build_key(bot)) not in verdicts:
                untried.setdefault(key, []).append(bot)
        self.postponed.clear()
        if not untried:
            return
        self.notify(f"Building and starting {counted(len(untried), 'bot')}.")
        done: list[str] = []

        async def hold(key: str) -> None:
            await self._try_out(season, untried[key])
            done.append(key)

        async with showing_progress(
            self.notify, "Building and starting", lambda: f"{len(done)} of {len(untried)} done"
        ):
            await gather(hold, untried, self.runner.slots + 1)

    async def _try_out(self, season: Season, equals: Sequence[Entrant]) -> None:
        entrant, setup = equals[0], self.brief.setup

        async def attempt() -> None:
            if entrant.recipe.needs != Needs() and not self.store.builds.complete_pins(
                entrant, setup.sandbox
            ):
                pins = (await self.runner.build(entrant)).pins
                self.store.builds.save_pins(entrant, setup.sandbox, pins)
                for warning in pins.warnings if pins else ():
                    self.notify(f"{printable(entrant.name)}: {warning}")
            await self.runner.try_out(
                entrant.pinned(self.store.builds.pins(entrant, setup.sandbox)), setup.game_spec, setup.limits
            )

        try:
            await self.persevere(attempt, f"the trial of {printable(entrant.name)}")
        except Rejected as reason:
            self.store.builds.save_trial(season, self._build_key(entrant), str(reason))
        except FailsAlone as error:
            self.leave_out(season, entrant, error)
        except (NoImage, Postponed) as reason:
            self.postponed.update({bot.name: str(reason) for bot in equals})
        else:
            self.store.builds.save_trial(season, self._build_key(entrant), None)

    def _build_key(self, entrant: Entrant) -> str:
        """A trial's verdict stands until the bot changes, or the way in which it is built."""
        sandbox, recipe = self.brief.setup.sandbox, entrant.recipe
        parts: tuple[object, ...] = (
            entrant.digest,
            recipe.identity,
            sandbox.docker.base_image,
            sandbox.docker.build_network,
        )
        if recipe.needs != Needs():
            parts += (sandbox.dependencies, sandbox.submissions)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    async def _plan(self, season: Season, verdicts: Mapping[str, str | None]) -> Plan:
        brief = self.brief
        failures = {bot.name: verdicts.get(self._build_key(bot)) for bot in brief.field.entrants}
        if season.label is None:  # a labelled season keeps the bot's seats, and waits for it
            failures |= self.postponed
        playing = [entry for entry in brief.plan.entries if entry.bot not in season.disqualified]
        entries = tuple(entry for entry in playing if not failures[entry.bot])
        failed = [Excluded(entry.bot, reason) for entry in playing if (reason := failures[entry.bot])]
        excluded = tuple(sorted([*brief.plan.excluded, *failed], key=attrs.astuple))
        wanted = attrs.evolve(brief.plan, entries=entries, excluded=excluded)
        if has_budget(wanted):
            stages = season.plan.stages
            wanted = attrs.evolve(wanted, stages=stages, deals=season.plan.deals if stages else wanted.deals)
            # A labelled season waits for the host, so that a hiccup cannot change what its stages are drawn from.
            set_aside = [one.match for one in season.set_aside if one.cause == "game" or season.label is None]
            return await self._at_length(
                advance,
                attrs.evolve(season, plan=wanted),
                self.store.parts(season),
                self.runner.cores,
                set_aside,
            )
        players, played = brief.setup.game.players, self._played_tables(season, entries)
        return attrs.evolve(
            wanted, tables=await self._at_length(replan, season.plan, wanted, players, played)
        )

    async def _at_length(self, planning: Callable[..., T], *arguments: object) -> T:
        """In a thread, so that Ctrl-C need not wait."""
        with blaming(self.ladder.path):
            return await trio.to_thread.run_sync(planning, *arguments, abandon_on_cancel=True)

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
