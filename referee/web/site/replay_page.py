"""One game in the viewer: as a page of the site, or as a file that needs nothing else."""

import secrets
from functools import cache
from importlib.resources import files
from typing import Any

from attrs import frozen

from referee.games import Game
from referee.season.game_record import GameRecord
from referee.web.site.frames import viewer_data
from referee.web.site.look import SCRIPT, STYLE, Look, data_url
from referee.web.site.templating import template_environment

# Of the frames. A page can pass it by its last frames, but never reaches three times as much.
MOST_BYTES = 4 << 20
_OURS = ("assets/replay.css", "assets/timeline.js", "assets/viewer.js")
_environment = cache(template_environment)


@frozen
class ViewerPage:
    html: bytes
    policy: str  # the Content-Security-Policy under which it works


def replay_variables(game: Game, look: Look, record: GameRecord) -> dict[str, Any]:
    """For replay.html. `files` are paths from the top of the site. Raises Mismatch or GameError."""
    own = [look.folder + name for name in (STYLE, SCRIPT) if name in look.files]
    return {"data": viewer_data(game, record, look.has_viewer, MOST_BYTES), "files": [*_OURS, *own]}


def standalone_page(game: Game, look: Look, record: GameRecord, most_bytes: int = MOST_BYTES) -> ViewerPage:
    """Raises Mismatch or GameError."""
    nonce, package = secrets.token_hex(16), files("referee.web.site")
    addresses = [data_url(path, (package / path).read_bytes()) for path in ("assets/site.css", *_OURS)]
    addresses += [look.embedded(name) for name in (STYLE, SCRIPT) if name in look.files]
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src data: 'unsafe-inline'; img-src data:;"
        " base-uri 'none'; form-action 'none'"
    )
    html = (
        _environment()
        .get_template("standalone.html")
        .render(
            record=record,
            data=viewer_data(game, record, look.has_viewer, most_bytes),
            addresses=addresses,
            nonce=nonce,
            policy=policy,
        )
    )
    return ViewerPage(html.encode(), f"{policy}; frame-ancestors 'none'")
