"""One version of a bot, set aside so that later edits to its files cannot change it."""

import gzip
import tarfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from referee.bots.files.intake import bot_name, read_submission, read_trusted
from referee.bots.files.limits import DEFAULT_LIMITS, SubmissionLimits
from referee.bots.files.source import Source, unpack
from referee.bots.recipes.languages import Language
from referee.bots.recipes.needs import Pins
from referee.bots.recipes.recipe import Recipe, recipe_for, trusted_recipe
from referee.errors import HostBusy, RefereeError, Rejected, os_errors_as
from referee.files import drafting, sync

MOST_NAME_CHARACTERS = 100


@frozen
class Entrant:
    name: str
    digest: str
    recipe: Recipe
    archive: Path
    house: bool = False

    def source(self) -> Source:
        return read_shelved(self.archive, self.digest)

    def pinned(self, pins: Pins | None) -> "Entrant":
        """The same bot, always built with the packages that one build of it was given."""
        return evolve(self, recipe=evolve(self.recipe, pins=pins))

    def with_arguments(self, words: Sequence[str]) -> "Entrant":
        return evolve(self, recipe=evolve(self.recipe, arguments=(*self.recipe.arguments, *words)))


def take_in(
    path: Path,
    shelf: Path,
    languages: Mapping[str, Language],
    house: bool = False,
    limits: SubmissionLimits = DEFAULT_LIMITS,
) -> Entrant:
    """Raises Rejected if `path` is no bot."""
    source = (read_trusted if house else read_submission)(path, limits)
    return enter(bot_name(path), source, shelf, languages, house)


def enter(
    name: str, source: Source, shelf: Path, languages: Mapping[str, Language], house: bool = False
) -> Entrant:
    if len(name) > MOST_NAME_CHARACTERS:
        raise Rejected(f"Its name has over {MOST_NAME_CHARACTERS} characters. Rename it.")
    recipe = (trusted_recipe if house else recipe_for)(source, languages)
    return Entrant(name, source.digest, recipe, shelve(source, shelf), house)


def shelf_path(shelf: Path, digest: str) -> Path:
    return shelf / f"{digest}.tar.gz"


def shelve(source: Source, shelf: Path) -> Path:
    """Saves the source under its digest, whole or not at all."""
    archive = shelf_path(shelf, source.digest)
    with os_errors_as(HostBusy, f"Cannot save a bot's source in {shelf}", "Make room there."):
        if not archive.exists():
            shelf.mkdir(0o700, exist_ok=True)
            with drafting(archive) as draft:
                draft.write_bytes(gzip.compress(source.pack(), 6, mtime=0))
                sync(draft)
    return archive


def read_shelved(archive: Path, digest: str) -> Source:
    try:
        source = unpack(gzip.decompress(archive.read_bytes()))
    except (OSError, EOFError, zlib.error, tarfile.TarError):
        source = None
    if source is None or source.digest != digest:
        raise RefereeError(
            f"{archive} is missing or damaged. Restore it, or delete it if the bot is still there."
        )
    return source
