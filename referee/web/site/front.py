"""What the organiser adds to the site: a front page, a logo and announcements.

None of it can put script on a page, with or without a content security policy. HTML in the Markdown stays
text, and a picture is embedded in its page or stylesheet, since an SVG file opened by itself would run its
scripts.
"""

import base64
import mimetypes
import shlex
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markupsafe import Markup

from referee.errors import InputError, blaming
from referee.extras import installed_from
from referee.files import as_text
from referee.ladder.file import Ladder
from referee.ladder.web_settings import Announcement
from referee.tournament.deadlines import season_after

LEADERBOARD = "leaderboard.html"  # where it moves to when there is a front page
_LOGO, _STYLE = "assets/logo.css", "assets/front.css"
_MOST_BYTES = 1 << 20
_PICTURES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"}


def has_front_page(ladder: Ladder) -> bool:
    return bool(ladder.file.site.front_page or ladder.file.site.announcements)


def frame_variables(ladder: Ladder) -> dict[str, Any]:
    """What `base.html` needs on every page."""
    return {
        "site_name": ladder.name,
        "has_front": has_front_page(ladder),
        "has_logo": bool(ladder.file.site.logo),
    }


def front_paths(ladder: Ladder) -> list[str]:
    """What these settings add to the site."""
    return [LEADERBOARD, _STYLE] * has_front_page(ladder) + [_LOGO] * bool(ladder.file.site.logo)


def front_stylesheet(ladder: Ladder, path: str) -> bytes | None:
    """None for any other path. Raises InputError."""
    if path == _STYLE and has_front_page(ladder):
        return (files("referee.web.site") / "front.css").read_bytes()
    if path == _LOGO and ladder.file.site.logo:
        with blaming(ladder.path):
            picture = _embedded(ladder.path.parent / ladder.file.site.logo, "site.logo")
        fitted = ".brand .logo { width: auto; max-width: 7rem; object-fit: contain; }"
        return f'.logo {{ content: url("{picture}"); }}\n{fitted}\n'.encode()
    return None


def front_variables(ladder: Ladder) -> dict[str, Any]:
    """For `front.html`. Raises InputError."""
    page, home = ladder.file.site.front_page, ladder.path.parent
    with blaming(ladder.path):
        body = _html(_text(home / page), (home / page).parent, "site.front_page") if page else Markup()
        news = [(one.time, _html(one.text, home, "site.announcements")) for one in _announced(ladder)]
    return {"body": body, "announcements": news, "next_season": season_after(ladder, datetime.now(UTC))}


def require_readable(ladder: Ladder) -> None:
    front_variables(ladder)
    front_stylesheet(ladder, _LOGO)


def front_stamp(ladder: Ladder) -> object:
    """Changes when the front page would: with its files, at a deadline, and when an announcement is due."""
    site, times = ladder.file.site, []
    for name in filter(None, (site.front_page, site.logo)):
        try:
            times.append((ladder.path.parent / name).stat().st_mtime_ns)
        except (OSError, ValueError):  # drawing the page will say why
            times.append(0)
    return times, season_after(ladder, datetime.now(UTC)), _announced(ladder)


def install_command(ladder: Ladder) -> str | None:
    """For contestants: the organiser's choice, or else the public repository that this referee came from."""
    source = ladder.file.site.install_from or _public_origin()
    return source and shlex.join(["python3", "-m", "pip", "install", source])


def _public_origin() -> str | None:
    origin = installed_from()
    vcs, address = origin.get("vcs_info"), urlsplit(origin.get("url", ""))
    if vcs and address.scheme == "https" and "@" not in address.netloc:
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return None


def _announced(ladder: Ladder) -> list[Announcement]:
    """The newest first."""
    now = datetime.now(UTC)
    due = (one for one in ladder.file.site.announcements if one.time <= now)
    return sorted(due, key=lambda one: one.time, reverse=True)


def _html(text: str, folder: Path, key: str) -> Markup:
    markdown = MarkdownIt("js-default")  # tables, no HTML, and no link that runs script
    tokens = markdown.parse(text)
    for picture in (child for token in tokens for child in token.children or () if child.type == "image"):
        source = str(picture.attrs["src"])
        if "//" in source:
            raise InputError(
                f"{key}: pages load nothing from other sites. Save {source} in {folder}, and name that."
            )
        if not source.startswith("data:"):
            picture.attrs["src"] = _embedded(folder / unquote(source), key)
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))


def _embedded(path: Path, key: str) -> str:
    if path.suffix.lower() not in _PICTURES:
        raise InputError(f"{key}: {path} is not a picture. Use a PNG, JPEG, GIF, WebP or SVG file.")
    kind = mimetypes.guess_type(path.name)[0] or "image/webp"  # which Python does not know before 3.13
    return f"data:{kind};base64,{base64.b64encode(_read(path, key)).decode()}"


def _text(path: Path) -> str:
    data = _read(path, "site.front_page")
    with blaming(path):
        return as_text(data)


def _read(path: Path, key: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{key}: cannot read {path}: {getattr(error, 'strerror', error)}. Correct the path."
        ) from None
    if len(data) > _MOST_BYTES:
        raise InputError(f"{key}: {path} is larger than 1 MiB. Use a smaller file.")
    return data
