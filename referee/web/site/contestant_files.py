"""What a contestant needs to play under the ladder's conditions at home."""

import io
import stat
import zipfile
from functools import lru_cache
from typing import Any

import attrs
import tomli_w

from referee.games.loading.folder import GameFiles
from referee.ladder.file import Ladder
from referee.play.setup import Setup
from referee.settings import fields_of
from referee.tournament.deadlines import withheld_labels
from referee.web.site.addresses import slug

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


def season_settings(ladder: Ladder) -> dict[str, str]:
    """By label, the settings file of each season that has rules, limits or a table size of its own.

    A hidden season has none, since its rules may be the surprise.
    """
    own = [season.label for season in ladder.file.seasons if season.players or season.rules or season.limits]
    withheld = withheld_labels(ladder) if own else set()
    return {label: f"settings-{slug(label)}.toml" for label in own if label not in withheld}


def contestant_files(ladder: Ladder) -> dict[str, bytes]:
    spec, settings = ladder.setup.game_spec.published(), _settings(ladder, ladder.setup)
    files = {
        path: _settings(ladder, ladder.setup_of(label)) for label, path in season_settings(ladder).items()
    }
    if spec.files:
        files[GAME_FOLDER] = _archive(spec.name, spec.files + spec.extras, settings)
    elif spec.source is not None:
        files[GAME_FILE] = spec.source.encode()
    return files | {SETTINGS: settings}


def _settings(ladder: Ladder, setup: Setup) -> bytes:
    """Settings are copied by name, so a key that the ladder file gains stays private until it is added here."""
    file, spec = ladder.file, setup.game_spec
    settings = {
        "name": ladder.name,
        "game": f"./{spec.name}" if spec.files else file.game if spec.source is None else GAME_FILE,
        "players": spec.players,
        "deals": file.deals,
        "rank_by": file.rank_by,
        "dependencies": file.dependencies,
        "limits": fields_of(setup.limits),
        "rules": spec.rules,
        "submissions": attrs.asdict(file.submissions),
        "docker": {
            key: getattr(file.docker, key) or None for key in ("base_image", "build_network", "images")
        },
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
