"""What a contestant needs to play under the ladder's conditions at home."""

import io
import stat
import zipfile
from functools import lru_cache
from typing import Any

import attrs
import tomli_w

from referee.games.loading.folder import GameFiles
from referee.games.loading.registry import GameSpec
from referee.ladder.file import Ladder
from referee.settings import fields_of
from referee.tournament.deadlines import withheld_labels
from referee.web.site.addresses import slug
from referee.wire.limits import Limits

SETTINGS = "settings.toml"
GAME_FILE = "game.py"
GAME_FOLDER = "game.zip"  # with the settings in it


def game_download(spec: GameSpec) -> str | None:
    return GAME_FOLDER if spec.files else None if spec.source is None else GAME_FILE


def downloads(ladder: Ladder) -> list[str]:
    """The site's files that a contestant must save."""
    game = game_download(ladder.setup.game_spec)
    return [GAME_FOLDER] if game == GAME_FOLDER else [SETTINGS, game] if game else [SETTINGS]


def season_settings(ladder: Ladder) -> dict[str, str]:
    """By label, the settings file of each season that has rules, limits or a table size of its own.

    A hidden season has none, since its rules may be the surprise.
    """
    own = [season.label for season in ladder.file.seasons if season.players or season.rules or season.limits]
    withheld = withheld_labels(ladder) if own else set()
    return {label: f"settings-{slug(label)}.toml" for label in own if label not in withheld}


def contestant_files(ladder: Ladder) -> dict[str, bytes]:
    def settings(label: str | None) -> bytes:
        return _settings(ladder, ladder.setup_of(label).game_spec, ladder.setup_of(label).limits)

    files = {SETTINGS: settings(None)} | {
        path: settings(label) for label, path in season_settings(ladder).items()
    }
    if name := game_download(ladder.setup.game_spec):
        files[name] = game_file(ladder, ladder.setup.game_spec, ladder.setup.limits)
    return files


def game_file(ladder: Ladder, spec: GameSpec, limits: Limits) -> bytes:
    """What `game_download` names."""
    if spec.source is not None:
        return spec.source.encode()
    public = spec.published()
    return _archive(spec.name, public.files + public.extras, _settings(ladder, spec, limits))


def _settings(ladder: Ladder, spec: GameSpec, limits: Limits) -> bytes:
    """Settings are copied by name, so a key that the ladder file gains stays private until it is added here."""
    file = ladder.file
    settings = {
        "name": ladder.name,
        "game": f"./{spec.name}" if spec.files else spec.name if spec.source is None else GAME_FILE,
        "players": spec.players,
        "deals": file.deals,
        "rank_by": file.rank_by,
        "trust_openspiel": file.trust_openspiel or None,
        "dependencies": file.dependencies,
        "limits": fields_of(limits),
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
