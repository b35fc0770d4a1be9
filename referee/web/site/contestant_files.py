"""What a contestant needs to play under the ladder's conditions at home."""

import io
import stat
import zipfile
from functools import lru_cache
from typing import Any

import attrs
import tomli_w

from referee.games.folder import GameFiles
from referee.ladder.file import Ladder
from referee.settings import fields_of

SETTINGS = "settings.toml"
GAME_FILE = "game.py"
GAME_FOLDER = "game.zip"  # with the settings in it


def game_download(ladder: Ladder) -> str | None:
    spec = ladder.setup.game_spec
    return GAME_FOLDER if spec.files else None if spec.source is None else GAME_FILE


def downloads(ladder: Ladder) -> list[str]:
    """The site's files that a contestant must save."""
    game = game_download(ladder)
    return [GAME_FOLDER] if game == GAME_FOLDER else [SETTINGS, game] if game else [SETTINGS]


def contestant_files(ladder: Ladder) -> dict[str, bytes]:
    spec, settings = ladder.setup.game_spec.published(), _settings(ladder)
    if spec.files:
        return {SETTINGS: settings, GAME_FOLDER: _archive(spec.name, spec.files, settings)}
    return {SETTINGS: settings} | ({} if spec.source is None else {GAME_FILE: spec.source.encode()})


def _settings(ladder: Ladder) -> bytes:
    """Settings are copied by name, so a key that the ladder file gains stays private until it is added here."""
    file, spec = ladder.file, ladder.setup.game_spec
    settings = {
        "name": ladder.name,
        "game": f"./{spec.name}" if spec.files else file.game if spec.source is None else GAME_FILE,
        "players": file.players,
        "limits": fields_of(file.limits),
        "rules": ladder.setup.game.rules,
        "docker": {"base_image": file.docker.base_image, "build_network": file.docker.build_network or None},
        "languages": {name: attrs.asdict(table) for name, table in file.languages.items()},
        "server": {"upload_mb": file.server.upload_mb},
    }
    tables = {key: value for key, value in _without_none(settings).items() if value != {}}
    return f"# This ladder's conditions, without its bots and its secret.\n{tomli_w.dumps(tables)}".encode()


@lru_cache(maxsize=1)  # a server asks again whenever a result comes in
def _archive(name: str, files: GameFiles, settings: bytes) -> bytes:
    members = [(SETTINGS, settings, 0o644), *((f"{name}/{one.path}", one.content, one.mode) for one in files)]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content, mode in members:
            member = zipfile.ZipInfo(path)  # with a fixed date, so that the same game gives the same bytes
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _without_none(value: Any) -> Any:
    """TOML has no null: a key that is left out takes its default."""
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items() if inner is not None}
    return [_without_none(item) for item in value if item is not None] if isinstance(value, list) else value
