"""`referee init`: a working ladder to start from."""

import json
import os
from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError, os_errors_as
from referee.text import command_line

_LADDER = """\
game = {game}
bots = ["submissions/*"]  # folders, archives or single files; only ever run in a sandbox
house_bots = {house_bots}  # your own; they run as plain processes where there is no Docker

players = {players}  # seats at a table
deals = {deals}  # games in each rotation of the seats, in each match
{meetings}
[limits]
move_ms = 100
bank_ms = 1000
memory_mb = 256
"""
_SAVANNA = {"game": "savanna", "house_bots": ["house_bots/*"], "players": 2, "deals": 50}
_MEETINGS = (
    "meetings = 12  # of each pair; at larger tables, many short matches say more than a few long ones\n"
)


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option("--game", metavar="FOLDER", help="A game's folder, its .py file or its name. Default: savanna.")
def init(folder: Path, game: str | None) -> None:
    """Write a ladder with the house bots, ready to run."""
    from referee.bots.files.intake import read_submission
    from referee.shipped import house_bots

    file, copied = folder / "ladder.toml", house_bots() if game in (None, "savanna") else {}
    for path in (file, folder / "house_bots") if copied else (file,):
        if path.exists():
            raise InputError(f"{path} exists already. Choose another folder.")
    settings = _SAVANNA if game is None or copied else _settings_for(game, folder)
    with os_errors_as(InputError, f"Cannot write in {folder}", "Choose another folder."):
        for name, path in copied.items():
            read_submission(path).write_to(folder / "house_bots" / name)
        (folder / "submissions").mkdir(parents=True, exist_ok=True)
        values = {key: json.dumps(value, ensure_ascii=False) for key, value in settings.items()}
        file.write_text(_LADDER.format(**values, meetings=_MEETINGS * (settings["players"] != 2)), "utf-8")
    common.notify(f"Put entries in {folder / 'submissions'}, and run: {command_line('ladder', file)}")


def _settings_for(game: str, folder: Path) -> dict[str, object]:
    """The game stays where it is, and the ladder file points to it."""
    from referee.games.loading.registry import at_smallest_table, game_spec_for
    from referee.play.setup import set_up
    from referee.sandbox.spec import SandboxSpec
    from referee.wire.limits import Limits

    spec = at_smallest_table(game_spec_for(game, 2, {}, Path()))
    setup = set_up(spec, Limits(), SandboxSpec("docker"))
    setup.announce(common.notify)
    if spec.digest is not None:
        if folder.resolve().is_relative_to(Path(game).resolve()):
            raise InputError(
                f"{folder} is inside the game's folder, which is published. Choose another folder."
            )
        game = os.path.relpath(Path(game).resolve(), folder.resolve())
        game = f"./{game}" if spec.files and "/" not in game else game  # or it could be taken for a name
    bots = list(dict.fromkeys([*setup.own_bots("house_bots"), "random"]))
    deals = 10 if spec.players == 2 else 3
    return {"game": game, "house_bots": bots, "players": spec.players, "deals": deals}
