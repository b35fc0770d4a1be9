"""What a game's folder gives the site: its viewer, its rules page, and the pictures that those name."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from attrs import field, frozen
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from referee.errors import blaming
from referee.files import as_text
from referee.games import Game
from referee.games.loading.folder import is_private, list_folder, unpacked
from referee.games.loading.registry import GameSpec

SCRIPT, STYLE, RULES = "viewer.js", "viewer.css", "rules.md"
_TYPES = {
    ".css": "text/css;charset=utf-8",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".js": "text/javascript;charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
_MARKDOWN = MarkdownIt("js-default")  # has tables, and keeps HTML as text
_CSS_URL = re.compile(r"""url\(\s*["']?([^"')]+?)["']?\s*\)""")


@frozen
class Look:
    files: dict[str, bytes] = field(factory=dict)  # to publish in `folder`
    folder: str = ""  # on the site. It is named for the content, since seasons can differ in it
    rules: Markup | None = None  # for a page at the top of the site

    @property
    def has_viewer(self) -> bool:
        return SCRIPT in self.files

    def embedded(self, name: str) -> str:
        """The address of the script or the style sheet, for a page that must stand alone."""
        content = self.files[name]
        if name == STYLE:
            content = _CSS_URL.sub(self._embedded_picture, content.decode()).encode()
        return data_url(name, content)

    def _embedded_picture(self, found: re.Match[str]) -> str:
        path = _plain(found[1])
        return f'url("{data_url(path, self.files[path])}")' if path in self.files else found[0]


def data_url(name: str, content: bytes) -> str:
    return f"data:{_TYPES[Path(name).suffix.lower()]};base64,{base64.b64encode(content).decode()}"


def look_of(game: Game, spec: GameSpec) -> Look:
    """A game that is built in or installed may name a folder of its own."""
    public = spec.published()
    folder = unpacked(public.files + public.extras) if spec.files else getattr(game, "folder", None)
    return _read_look(folder) if isinstance(folder, Path) and folder.is_dir() else Look()


@cache
def _read_look(root: Path) -> Look:
    texts = {name: _text(root / name) for name in (SCRIPT, STYLE, RULES) if (root / name).is_file()}
    rules = texts.pop(RULES, None)
    named = {_plain(address) for address in _CSS_URL.findall(texts.get(STYLE, ""))}
    tokens = _MARKDOWN.parse(rules or "")
    pictures = [child for token in tokens for child in token.children or () if child.type == "image"]
    named |= {_plain(str(picture.attrs["src"])) for picture in pictures}
    files = {name: text.encode() for name, text in texts.items()}
    for file in list_folder(root) if named else ():
        path = file.relative_to(root).as_posix()
        if path in named and not is_private(path) and _TYPES.get(file.suffix.lower(), "").startswith("image"):
            files[path] = file.read_bytes()
    folder = f"games/{hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]}/"
    for picture in pictures:
        if (path := _plain(str(picture.attrs["src"]))) in files:
            picture.attrs["src"] = quote(folder + path)
    return Look(files, folder, None if rules is None else _rules_html(tokens))


def _rules_html(tokens: list[Token]) -> Markup:
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # one level down, since the page has its own
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        token.attrs.pop("style", None)  # a column's alignment, which a strict host would refuse
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _plain(address: str) -> str:
    return PurePosixPath(unquote(address)).as_posix()


def _text(file: Path) -> str:
    with blaming(file):
        return as_text(file.read_bytes())
