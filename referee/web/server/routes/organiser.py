"""What the server is doing: all of it for the organiser, and yes or no for a monitor."""

import anyio
from attrs import frozen
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from referee.report.status import status_facts
from referee.settings import to_json
from referee.upkeep.activity import ROLES, Activity, read_activity
from referee.upkeep.status import Status, read_status
from referee.web.server.access import Access
from referee.web.server.answers import Answers


@frozen
class OrganiserRoutes:
    _access: Access
    _answers: Answers

    async def page(self, request: Request) -> Response:
        status = await self._status(request)
        return self._answers.html(request, "organiser.html", status=status, facts=status_facts(status))

    async def data(self, request: Request) -> Response:
        return Response(to_json(await self._status(request)), media_type="application/json")

    async def health(self, _: Request) -> Response:
        """Anyone may ask, so it does not say why: the cause may name a path or a hidden season."""
        folder = self._access.ladder().folder
        stuck = await anyio.to_thread.run_sync(
            lambda: [role for role in ROLES if (read_activity(folder, role) or Activity()).trouble()]
        )
        problems = "".join(f"The {role} is stuck, or has not started yet.\n" for role in stuck)
        return PlainTextResponse(problems or "ok\n", 503 if stuck else 200)

    async def _status(self, request: Request) -> Status:
        self._access.require_organiser(request)
        ladder = self._access.ladder()
        return await self._answers.read_at_length(lambda: read_status(ladder))
