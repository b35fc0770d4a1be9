"""Makes the set-up of the open ladder and of each listed season. Each has only the private files it names."""

import glob
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from referee.bots.recipes.languages import with_settings
from referee.errors import InputError
from referee.games.loading.registry import OPENSPIEL, GameSpec, game_spec_for, require_playable
from referee.play.setup import Setup, set_up
from referee.sandbox.spec import SandboxSpec
from referee.settings import structure
from referee.text import printable
from referee.wire.limits import Limits

if TYPE_CHECKING:
    from referee.ladder.file import LadderFile


def make_setups(file: "LadderFile", base: Path, reading: bool) -> tuple[Setup, dict[str, Setup]]:
    """The open ladder's, and the seasons' by label. `base` is the ladder file's folder.

    What could leak a secret is refused, unless the file is only for `reading` stored results.
    """
    whole, folder = game_spec_for(file.game, file.players, file.rules, base), base / file.game
    unspoken = file.private is None and all(one.private is None for one in file.seasons)
    if whole.private_files and unspoken and not reading:
        raise InputError(
            f"private: the game has private files, such as {whole.private_files[0].path}, and nothing says who"
            ' plays with them. To keep some for one season, add a line such as private = ["private/final/*"]'
            " to that season. To use them in every game, public practice included, add"
            ' private = ["**"] at the top of the file.'
        )
    sandbox = SandboxSpec(
        "docker", file.docker, with_settings(file.languages), file.dependencies, file.submissions
    )
    usual = _with_private(whole, folder, file.private or ())
    general, own = set_up(usual, file.limits, sandbox, file.duplicate), {}
    for number, season in enumerate(file.seasons):
        try:
            game = usual if season.private is None else _with_private(whole, folder, season.private)
            own[season.label] = set_up(
                attrs.evolve(game, players=season.players or file.players, rules=file.rules | season.rules),
                structure(attrs.asdict(file.limits) | season.limits, Limits, "limits"),
                sandbox,
                file.duplicate if season.duplicate is None else season.duplicate,
            )
        except InputError as error:
            raise InputError(f"seasons[{number}]: {error}") from None
    if whole.name.startswith(OPENSPIEL) and not (file.trust_openspiel or reading):
        for setup in (general, *own.values()):
            if setup.game.warning:
                require_playable(setup.game_spec, setup.game)  # or else the remedy would not work
                raise InputError(
                    f"game: {setup.game.warning} To play it, add trust_openspiel = true at the top of the file."
                )
    return general, own


def _with_private(whole: GameSpec, folder: Path, patterns: tuple[str, ...]) -> GameSpec:
    """A pattern that matches a folder names all that is in it."""
    named = set()
    for pattern in patterns:
        found = glob.glob(pattern, root_dir=folder, recursive=True) if pattern.isprintable() else []
        places = set(map(Path, found))
        matched = {one for one in whole.private_files if places & {Path(one.path), *Path(one.path).parents}}
        if not matched:
            raise InputError(
                f"private: {printable(pattern)} matches no private file of the game. Give a path from the"
                ' top of the game\'s folder, through a folder called private, as in "private/final/*".'
            )
        named |= matched
    return attrs.evolve(whole, files=tuple(one for one in whole.files if one in named or not one.private))
