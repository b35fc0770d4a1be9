"""The trial start that a bot must pass before it is given a seat."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio
from attrs import evolve

from referee.bots.entrant import Entrant
from referee.bots.recipes.recipe import ambiguous, recipe_for
from referee.errors import Rejected
from referee.play.seat import Faulted, Seat, Venue
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program, SandboxSpec
from referee.tasks import task_group


async def try_starting(program: Program, venue: Venue) -> None:
    """Raises Rejected unless it answers hello."""
    async with task_group() as tasks:
        seat = Seat(venue, program, tasks)
        try:
            await seat.start(seed=0, timed=False)
        except Faulted as fault:
            raise Rejected(f"It did not answer hello: {fault}") from None
        await seat.stop()


async def try_out(programs: Programs, venue: Venue, entrant: Entrant) -> None:
    """In this process, and under the clock whatever the venue says."""
    await try_starting(await programs.build(entrant), evolve(venue, clocked=True))


async def require_no_rival(
    entrant: Entrant, sandbox: SandboxSpec, start: Callable[[Entrant], Awaitable[object]]
) -> None:
    """Raises Rejected if another of the bot's programs passes the trial too.

    Hello only ever rules a choice out. If it could make one, a team's old version would enter whenever
    its new one failed to start.
    """
    main, rivals = entrant.recipe.main, entrant.recipe.rivals
    if rivals and sandbox.kind == "process":  # nobody expects their clean.sh to be run on their own machine
        raise ambiguous([main, *rivals])
    answering = []
    for rival in rivals:
        with suppress(Rejected):
            source = await trio.to_thread.run_sync(entrant.source)
            recipe = await trio.to_thread.run_sync(recipe_for, source, sandbox.languages, rival)
            await start(evolve(entrant, recipe=recipe).with_arguments(entrant.recipe.arguments))
            answering.append(rival)
    if answering:
        raise ambiguous([main, *answering])
