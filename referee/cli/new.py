"""`referee new`: a starter bot."""

from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError
from referee.text import printable


@click.command()
@click.argument("language")
@click.argument("folder", metavar="DIR", type=common.PATH)
def new(language: str, folder: Path) -> None:
    """Write a starter bot.

    LANGUAGE is python, javascript, c, cpp, java, go, rust or bash, or dockerfile for any other.
    """
    import shlex

    from referee.bots.intake import read_submission

    files = read_submission(_kit(language)).files
    try:
        if taken := [name for name in files if (folder / name).is_symlink() or (folder / name).exists()]:
            raise InputError(f"{folder / taken[0]} exists already. Choose another folder.")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from None
    common.notify(f"Wrote {', '.join(files)} in {folder}. Next: referee check {shlex.quote(str(folder))}")


def _kit(language: str) -> Path:
    from referee.bots.languages import LANGUAGES
    from referee.settings import suggestion
    from referee.shipped import KITS

    kits = {kit.name: kit for kit in KITS.iterdir() if kit.is_dir()}
    aliases = {
        alias.lower().lstrip("."): row.name
        for row in LANGUAGES.values()
        for alias in (row.title, *row.extensions)
    }
    name = aliases.get(language.lower(), language.lower())
    if name not in kits:
        raise InputError(
            f"There is no starter kit for {printable(language)}. {suggestion(language, kits)}"
            " The dockerfile kit suits any language."
        )
    return kits[name]
