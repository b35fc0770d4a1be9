"""What anyone may ask for."""

from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response

from referee.audit.file import audit_lines
from referee.web.server.access import Access
from referee.web.server.answers import Answers, found
from referee.web.server.site_cache import SiteCache, as_page
from referee.web.site.front_audits import published_audits


class PublicRoutes:
    def __init__(self, access: Access, answers: Answers, site_cache: SiteCache) -> None:
        self._access = access
        self._answers = answers
        self._site_cache = site_cache
        # Ready beforehand, so that a team's pages keep their looks while the site is slow or cannot be made.
        self._assets = {
            f"assets/{asset.name}": as_page(asset.name, asset.read_bytes())
            for package in ("referee.web.site", "referee.web.server")
            for asset in (files(package) / "assets").iterdir()
        }

    async def audit(self, request: Request) -> Response:
        """Never through the cache, since it has every game of a season."""
        ladder, cache = self._access.ladder(), self._site_cache
        season = found(
            published_audits(ladder, (await cache.calendar()).public).get(
                request.scope["path"].removeprefix("/")
            )
        )
        return self._answers.download("audit.jsonl", audit_lines(ladder, cache.store, season))

    async def page(self, request: Request) -> Response:
        path = request.path_params["path"]
        path += "index.html" if not path or path.endswith("/") else ""
        page = found(self._assets.get(path) or await self._site_cache.page(path))
        headers = {"ETag": page.etag, "Cache-Control": "no-cache"}
        if page.etag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return Response(page.content, headers=headers, media_type=page.media_type)
