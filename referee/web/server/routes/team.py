"""A team's page and its uploads."""

from typing import Any

import anyio
from attrs import frozen
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from referee.bots.files.limits import MIB
from referee.web.server import team_data
from referee.web.server.access import Access
from referee.web.server.advice import CheckFault, reproduce_check
from referee.web.server.answers import Answers, found, number, page_of
from referee.web.server.middleware import require_same_origin
from referee.web.server.site_cache import SiteCache
from referee.web.server.uploads import UploadReceiver, too_large

_VERSIONS_A_PAGE = 20


@frozen
class TeamRoutes:
    _access: Access
    _answers: Answers
    _site_cache: SiteCache
    _receiver: UploadReceiver

    async def data(self, request: Request) -> Response:
        team = self._access.team_of(request)
        return JSONResponse(await anyio.to_thread.run_sync(team_data.team_data, self._access.ladder(), team))

    async def page(self, request: Request) -> Response:
        team, most_mb = self._access.team_of(request), self._access.ladder().file.server.upload_mb
        own = team_data.overview(await self._site_cache.calendar(), self._access.teams, team)
        versions, links = page_of(request, own.uploads, _VERSIONS_A_PAGE)
        limit = {"most_bytes": most_mb * MIB, "too_large": too_large(most_mb).detail}
        return self._answers.html(
            request, "team.html", team=team, own=own, versions=versions, **limit, **links
        )

    async def upload_body(self, request: Request) -> Response:
        upload = await self._receiver.accept(request)
        return JSONResponse(await self._upload(upload.team, upload.version), 201)

    async def upload_form(self, request: Request) -> Response:
        require_same_origin(request.headers)
        upload = await self._receiver.accept(request)
        return RedirectResponse(f"versions/{upload.version}", 303)

    async def version_data(self, request: Request) -> Response:
        return JSONResponse(await self._asked_upload(request))

    async def version_page(self, request: Request) -> Response:
        upload = await self._asked_upload(request)
        commands = upload["fault"] and reproduce_check(upload["version"], CheckFault(**upload["fault"]))
        return self._answers.html(request, "version.html", upload=upload, commands=commands)

    async def _asked_upload(self, request: Request) -> dict[str, Any]:
        return await self._upload(self._access.team_of(request), number(request.path_params["version"]))

    async def _upload(self, team: str, version: int) -> dict[str, Any]:
        return found(
            await anyio.to_thread.run_sync(team_data.upload_data, self._access.ladder(), team, version)
        )
