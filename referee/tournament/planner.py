"""Tries out a season's new bots, and saves the plan that its format then asks for."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import attrs
import trio
from attrs import frozen

from referee.bots.entrant import Entrant
from referee.bots.recipes.needs import Needs
from referee.errors import NoImage, RefereeError, Rejected, blaming
from referee.ladder.file import Ladder
from referee.runners.blame import FailsAlone, Postponed, persevere_with_entry
from referee.runners.interface import Runner
from referee.season.formats import is_planned, next_plan
from referee.season.season import Ruling, Season
from referee.season.terms import Excluded
from referee.store.database import timestamp
from referee.store.results import Store
from referee.tasks import gather, showing_progress
from referee.text import Notify, counted, printable
from referee.tournament.beginning import Outdated
from referee.tournament.brief import Brief
from referee.tournament.reading import played_tables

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

    async def prepare(self, season: Season, recheck: bool = False) -> Season:
        """`recheck` forgets the verdicts of earlier trials, and takes up what was set aside."""
        await self._hold_trials(season, untried(self.store, season, self.brief, recheck))
        if recheck:
            self.store.take_up(season, [one.match for one in season.set_aside])
        season = await self.plan_on(season)
        self.store.bring_to_front(season)
        return season

    async def plan_on(self, season: Season) -> Season:
        """Saves the plan that the verdicts and results so far give."""
        store = self.store
        season = attrs.evolve(season, set_aside=store.reread(season).set_aside)
        planned = await self.planned(season)
        counting = {match.id for match in planned.matches()} if season.set_aside else set()
        with store.alone():
            if not store.is_current(season):
                raise Outdated
            store.take_up(season, [one.match for one in season.set_aside if one.match not in counting])
            self._record_verdicts(season, planned)
            return store.reread(store.update(season, plan=planned.plan))

    async def planned(self, season: Season) -> Season:
        """Saves nothing."""
        season = attrs.evolve(season, plan=attrs.evolve(season.plan, left_out=self._left_out(season)))
        if season.doubt or is_planned(season, parts := self.store.parts(season)):
            return season
        played = played_tables(self.store, season, parts)
        with blaming(self.ladder.path):  # in a thread, so that Ctrl-C need not wait
            plan = await trio.to_thread.run_sync(
                next_plan, season, parts, played, self.runner.cores, abandon_on_cancel=True
            )
        return attrs.evolve(season, plan=plan)

    def pinned_entrants(self) -> dict[str, Entrant]:
        """By name, each with the packages that it was first built with."""
        pins, sandbox = self.store.builds.pins, self.brief.setup.sandbox
        return {bot.name: bot.pinned(pins(bot, sandbox)) for bot in self.brief.entrants}

    async def persevere(self, attempt: Callable[[], Awaitable[T]], what: str) -> T:
        """Retries an entry's build or trial, with this runner's trial as the control."""
        setup = self.brief.setup
        return await persevere_with_entry(
            attempt, what, lambda bot: self.runner.try_out(bot, setup.game_spec, setup.limits), self.notify
        )

    def leave_out(self, season: Season, entrant: Entrant, error: FailsAlone) -> None:
        """Takes effect at the next planning."""
        self.store.builds.save_trial(season, _build_key(self.brief, entrant), str(error))

    def _left_out(self, season: Season) -> tuple[Excluded, ...]:
        verdicts = self.store.builds.trials(season)
        failures = {bot.name: verdicts.get(_build_key(self.brief, bot)) for bot in self.brief.entrants}
        if season.label is None:  # a labelled season keeps the bot's seats, and waits for it
            failures |= self.postponed
        if unreadable := {left.bot: left.reason for left in self.brief.unreadable}:
            for bot in sorted(unreadable.keys() & _with_games(self.store, season)):
                raise RefereeError(
                    f"The season {season.label} has games of {printable(bot)}, which cannot be built now:"
                    f" {unreadable[bot]}\nPut its language back in the ladder file."
                )
        before = {left.bot: left.reason for left in season.plan.left_out}
        failures |= unreadable | {bot: before.get(bot) for bot in season.disqualified}
        entries = season.terms.lineup.entries
        return tuple(Excluded(entry.bot, why) for entry in entries if (why := failures.get(entry.bot)))

    def _record_verdicts(self, before: Season, after: Season) -> None:
        """Once a labelled season has been planned, nobody leaves or joins it in silence."""
        was_out, is_out = ({left.bot for left in one.plan.left_out} for one in (before, after))
        if before.label and before.plan.basis:
            for bot in sorted((was_out ^ is_out) & after.terms.lineup.names):
                text = f"{bot} is left out" if bot in is_out else f"{bot} is no longer left out"
                reason = (
                    "It failed its trial, or made its matches fail."
                    if bot in is_out
                    else "It was tried again."
                )
                self.store.add_ruling(before, Ruling("trial", text, reason, timestamp()))
                self.notify(f"Recorded as a ruling: {printable(text)}.")

    async def _hold_trials(self, season: Season, untried: dict[str, list[Entrant]]) -> None:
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
        entrant, setup, builds = equals[0], self.brief.setup, self.store.builds

        async def attempt() -> None:
            if entrant.recipe.needs != Needs() and not builds.complete_pins(entrant, setup.sandbox):
                pins = (await self.runner.build(entrant)).pins
                builds.save_pins(entrant, setup.sandbox, pins)
                for warning in pins.warnings if pins else ():
                    self.notify(f"{printable(entrant.name)}: {warning}")
            pinned = entrant.pinned(builds.pins(entrant, setup.sandbox))
            await self.runner.try_out(pinned, setup.game_spec, setup.limits)

        try:
            await self.persevere(attempt, f"the trial of {printable(entrant.name)}")
        except Rejected as reason:
            self.store.builds.save_trial(season, _build_key(self.brief, entrant), str(reason))
        except FailsAlone as error:
            self.leave_out(season, entrant, error)
        except (NoImage, Postponed) as reason:
            self.postponed.update({bot.name: str(reason) for bot in equals})
        else:
            self.store.builds.save_trial(season, _build_key(self.brief, entrant), None)


def untried(store: Store, season: Season, brief: Brief, recheck: bool = False) -> dict[str, list[Entrant]]:
    """The bots that need a trial. Equal ones share it. In a labelled season, games are proof enough."""
    verdicts = {} if recheck else store.builds.trials(season)
    playing = season.terms.lineup.names - season.disqualified.keys()
    found: dict[str, list[Entrant]] = {}
    for bot in brief.entrants:
        if bot.name in playing and (key := _build_key(brief, bot)) not in verdicts:
            found.setdefault(key, []).append(bot)
    proven = _with_games(store, season) if found and season.label else set()
    return {key: bots for key, bots in found.items() if proven.isdisjoint(bot.name for bot in bots)}


def _with_games(store: Store, season: Season) -> set[str]:
    parts = store.parts(season)
    return {bot for match in season.matches() if match.id in parts for bot in match.table.bots}


def _build_key(brief: Brief, entrant: Entrant) -> str:
    """A trial's verdict stands until the bot changes, or the way in which it is built."""
    sandbox, recipe = brief.setup.sandbox, entrant.recipe
    docker = sandbox.docker
    parts: tuple[object, ...] = entrant.digest, recipe.identity, docker.base_image, docker.build_network
    if recipe.dockerfile is not None:
        parts += docker.images
    if recipe.needs != Needs():
        parts += (sandbox.dependencies, sandbox.submissions)
    return hashlib.sha256(repr(parts).encode()).hexdigest()
