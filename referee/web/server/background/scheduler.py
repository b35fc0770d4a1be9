"""Plays whatever is owed: seasons whose deadline has passed, what rulings order, and then practice."""

import attrs
import trio

from referee.errors import RefereeError
from referee.games.registry import load_game
from referee.ladder.deadlines import ChecksPending, due_seasons, frozen_field, is_finished, needs_planning
from referee.ladder.entrants import Field, from_shelf
from referee.ladder.file import Ladder
from referee.ladder.plan import Entry, Plan
from referee.ladder.season import Season, require_usable
from referee.ladder.season_player import SeasonPlayer, find_season
from referee.ladder.store.database import sole_writer
from referee.ladder.tournament import Options, open_runner
from referee.notices import Notify
from referee.play.setup import Setup
from referee.web.server.background.practice import practice_field, practise
from referee.web.server.live_contest import POLL_SECONDS, LiveContest

_RETRY_SECONDS = 5
_RESCAN_SECONDS = 30  # for changes to the bots that the ladder file names


class Scheduler:
    """Holds a lock only while it plays."""

    def __init__(self, contest: LiveContest, options: Options, notify: Notify) -> None:
        self._contest = contest
        self._options = options
        self._notify = notify
        self._practised: object = None

    async def run(self) -> None:
        obstacles: list[str] = []
        while True:
            seen, reported = self._news(), obstacles
            obstacles = await self._catch_up()
            for obstacle in obstacles:
                if obstacle not in reported:
                    self._notify(obstacle)
            with trio.move_on_after(_RETRY_SECONDS if obstacles else _RESCAN_SECONDS):
                while self._news() == seen:
                    await trio.sleep(POLL_SECONDS)

    def _orders(self) -> tuple[Ladder, int, int]:
        """Changes with the ladder file, at a deadline and at a ruling."""
        ladder = self._contest.ladder()
        return ladder, len(due_seasons(ladder)), self._contest.results_revision()

    def _news(self) -> object:
        """Also changes with a team's bot, and when the last check that a deadline waits for is done."""
        orders, teams = self._orders(), self._contest.teams
        oldest = teams.undecided()[:1]
        held_up = [upload.received < season.due for season in due_seasons(orders[0]) for upload in oldest]
        return orders, teams.current(), sum(held_up)

    async def _catch_up(self) -> list[str]:
        """Returns what stood in the way."""
        obstacles: list[str] = []
        orders, store = self._orders(), self._contest.store
        ladder = orders[0]
        due = [season.label for season in due_seasons(ladder)]
        ruled_on = [season.label for season in store.seasons() if season.label and season.rulings]
        for label in dict.fromkeys(due + ruled_on):
            try:
                if not is_finished(store, store.labelled(label)):
                    await self._play_season(ladder, label)
            except ChecksPending:
                return [
                    *obstacles,
                    f"Season {label} waits for the checks of uploads from before its deadline.",
                ]
            except RefereeError as error:
                obstacles.append(f"Season {label} is held up, and will be tried again. {error}")
                if store.labelled(label) is None:  # seasons begin in their order
                    return obstacles
        over = bool(due) and len(due) == len(ladder.file.seasons)
        try:
            if ladder.file.server.practice and not over:
                await self._practise(orders)
        except RefereeError as error:
            obstacles.append(f"Practice is held up, and will be tried again. {error}")
        return obstacles

    async def _play_season(self, ladder: Ladder, label: str) -> None:
        store = self._contest.store
        require_usable(label, ladder.file.seed)
        with sole_writer(ladder.folder):
            season = store.labelled(label)
            if season and season.plan.deals:
                ladder = _as_begun(ladder, season)
            if (field := frozen_field(ladder, store, label, self._notify)) is None:
                assert season, "a season with no deadline is played only after a ruling"
                field = from_shelf(ladder, season.plan.entries, season.plan.excluded)
            if season and season.conditions.sandbox != self._options.sandbox:
                raise RefereeError(
                    f"It was begun with --sandbox {season.conditions.sandbox}. Serve with that."
                )
            async with open_runner(ladder, self._options, field.entrants, self._notify) as runner:
                run = SeasonPlayer(ladder, field, store, runner, self._notify)
                if season is None or needs_planning(season):
                    season = await run.prepare(label)
                await run.play(season, run.announce(season), lambda *_: None)
        self._notify(f"Season {label} is played.")

    async def _practise(self, orders: tuple[Ladder, int, int]) -> None:
        ladder, contest = orders[0], self._contest
        field = await practice_field(ladder, contest.teams.current())
        if self._is_practised(ladder, field):
            return  # planning it again would also push the last season off the front page

        def notify(message: str) -> None:
            self._notify(f"Practice: {message}")

        with sole_writer(ladder.practice_lock):
            async with open_runner(ladder, self._options, field.entrants, notify) as runner:
                played = await practise(contest, ladder, runner, lambda: self._orders() != orders, notify)
        self._practised = ladder, played

    def _is_practised(self, ladder: Ladder, field: Field) -> bool:
        store, file, owners = self._contest.store, ladder.file, ladder.owner_of
        season = find_season(ladder, store, None, self._options.sandbox or "docker")
        if not season.number:
            return not field.entrants
        entries = tuple(
            Entry(bot.name, bot.digest, bot.house, owners.get(bot.name)) for bot in field.entrants
        )
        excluded = tuple(sorted(field.excluded, key=attrs.astuple))
        wanted = Plan(entries, excluded, file.deals, ladder.meetings, file.tables, season.plan.tables)
        # The plan alone does not say which version of a bot it was that failed its trial.
        return (season.plan == wanted or self._practised == (ladder, field)) and is_finished(store, season)


def _as_begun(ladder: Ladder, season: Season) -> Ladder:
    """The file may have moved on to the next season's rules and limits."""
    conditions, plan = season.conditions, season.plan
    owners = {
        owner: tuple(bot for bot, its in plan.owner_of.items() if its == owner)
        for owner in plan.owner_of.values()
    }
    docker = attrs.evolve(ladder.file.docker, runtime=conditions.runtime)
    file = attrs.evolve(
        ladder.file,
        players=conditions.game.players,
        limits=conditions.limits,
        deals=plan.deals,
        meetings=plan.meetings,
        tables=plan.mode,
        owners=owners,
        docker=docker,
        seasons=(),  # it is frozen already
    )
    game = load_game(conditions.game)
    if game.version != conditions.game_version:
        raise RefereeError(
            f"It was begun with version {conditions.game_version} of the game. Install that again, or close it."
        )
    sandbox = attrs.evolve(ladder.setup.sandbox, docker=docker)
    return attrs.evolve(ladder, file=file, setup=Setup(game, conditions.game, conditions.limits, sandbox))
