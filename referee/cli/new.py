"""`referee new`: a starter bot, or a starter game."""

from collections.abc import Mapping
from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError, os_errors_as
from referee.text import command_line, printable


@click.command()
@click.argument("language")
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option(
    "--ladder",
    "ladder_file",
    type=common.PATH,
    metavar="FILE",
    help="Use the kits and house bots of its game.",
)
def new(language: str, folder: Path, ladder_file: Path | None) -> None:
    """Write a starter bot, or a starter game.

    LANGUAGE is python, javascript, typescript, c, cpp, csharp, java, kotlin, go, rust, ruby, haskell or bash,
    or dockerfile for any other. A house bot's name, such as tips, copies that bot.

    `referee new game DIR` writes a game's folder, for an organiser.
    """
    from referee.bots.files.intake import read_submission
    from referee.games.loading.folder import read_folder
    from referee.shipped import NEW_GAME

    if language == "game":
        files = {file.path: file.content for file in read_folder(NEW_GAME)}
        sequel = command_line("test-game", folder)
    else:
        files = dict(read_submission(_model(language, ladder_file)).files)
        sequel = command_line("check", folder, ladder=ladder_file)
    _write(files, folder)
    common.notify(f"Wrote {', '.join(files)} in {folder}. Next: {sequel}")


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    with os_errors_as(InputError, f"Cannot write in {folder}", "Choose another folder."):
        if taken := [name for name in files if (folder / name).is_symlink() or (folder / name).exists()]:
            raise InputError(f"{folder / taken[0]} exists already. Choose another folder.")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def _model(wanted: str, ladder_file: Path | None) -> Path:
    """The kit or the house bot to copy."""
    from referee.bots.recipes.languages import LANGUAGES
    from referee.settings import suggestion
    from referee.shipped import KITS
    from referee.workbench.setup import friendly_setup

    setup = friendly_setup(common.load(ladder_file) if ladder_file else None)
    own_kits = setup.own_bots("kits")
    kits = {kit.name: kit for kit in KITS.iterdir() if kit.is_dir()} | own_kits
    models = setup.house_bots() | kits
    aliases = {
        alias.lower().lstrip("."): row.name
        for row in LANGUAGES.values()
        for alias in (row.title, *row.extensions)
    }
    name = wanted if wanted in models else aliases.get(wanted.lower(), wanted.lower())
    if name not in models:
        raise InputError(
            f"There is no starter kit for {printable(wanted)}. {suggestion(wanted, models)}"
            " The dockerfile kit suits any language."
        )
    if own_kits and name in kits.keys() - own_kits.keys():
        common.notify(
            f"This is the general kit, which plays any game. This game has its own in {', '.join(own_kits)}."
        )
    return models[name]
