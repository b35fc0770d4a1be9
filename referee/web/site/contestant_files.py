"""What a contestant needs to play under the ladder's conditions at home."""

from typing import Any

import attrs
import tomli_w

from referee.ladder.file import Ladder

SETTINGS = "settings.toml"
GAME = "game.py"


def contestant_files(ladder: Ladder) -> dict[str, bytes]:
    """Settings are copied by name, so a key that the ladder file gains stays private until it is added here."""
    file, source = ladder.file, ladder.setup.game_spec.source
    settings = {
        "name": ladder.name,
        "game": file.game if source is None else GAME,
        "players": file.players,
        "limits": attrs.asdict(file.limits),
        "rules": ladder.setup.game.rules,
        "docker": {"base_image": file.docker.base_image, "build_network": file.docker.build_network or None},
        "languages": {name: attrs.asdict(table) for name, table in file.languages.items()},
    }
    tables = {key: value for key, value in _without_none(settings).items() if value != {}}
    text = f"# This ladder's conditions, without its bots and its secret.\n{tomli_w.dumps(tables)}"
    return {SETTINGS: text.encode()} | ({} if source is None else {GAME: source.encode()})


def _without_none(value: Any) -> Any:
    """TOML has no null: a key that is left out takes its default."""
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items() if inner is not None}
    return [_without_none(item) for item in value if item is not None] if isinstance(value, list) else value
