"""What a contestant needs to play under the ladder's conditions at home."""

import json
import re
from typing import Any

import attrs

from referee.ladder.file import Ladder

SETTINGS = "settings.toml"
GAME = "game.py"


def contestant_files(ladder: Ladder) -> dict[str, bytes]:
    """Settings are copied by name, so a key that the ladder file gains stays private until it is added here."""
    file, source = ladder.file, ladder.game_spec.source
    keys = {"name": ladder.name, "game": file.game if source is None else GAME, "players": file.players}
    tables = {
        "limits": attrs.asdict(file.limits),
        "rules": ladder.game.rules,
        "docker": {"base_image": file.docker.base_image, "build_network": file.docker.build_network or None},
        **{f"languages.{_key(name)}": attrs.asdict(table) for name, table in file.languages.items()},
    }
    lines = ["# This ladder's conditions, without its bots and its secret.", *_pairs(keys)]
    for name, table in tables.items():
        if pairs := _pairs(table):
            lines += ["", f"[{name}]", *pairs]
    settings = {SETTINGS: "\n".join([*lines, ""]).encode()}
    return settings if source is None else settings | {GAME: source.encode()}


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items() if value is not None]


def _key(key: str) -> str:
    return key if re.fullmatch("[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: object) -> str:
    match value:
        case dict():
            return f"{{ {', '.join(_pairs(value))} }}"
        case list() | tuple():
            return f"[{', '.join(map(_value, value))}]"
        case str() | bool():
            # TOML reads JSON's strings, except that it wants DEL escaped too.
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)
