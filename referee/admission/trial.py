"""The trial start that a bot must pass before it is given a seat."""

from referee.errors import Rejected
from referee.play.seat import Faulted, Seat, Venue
from referee.sandbox.spec import Program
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
