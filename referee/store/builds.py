"""What is known of building each version of a bot: its recipe, packages, images and trial."""

import hashlib
import sqlite3
from collections.abc import Mapping

import attrs
from attrs import frozen

from referee.bots.entrant import Entrant
from referee.bots.recipes.needs import Pins
from referee.bots.recipes.recipe import Recipe
from referee.sandbox.spec import SandboxSpec
from referee.season.season import Season
from referee.settings import to_json
from referee.store.blobs import packed, unpacked
from referee.store.database import transaction


@frozen
class Image:
    digest: str  # of the bot
    image: str
    built_on: str
    substitutes: str = ""  # the Debian packages that it has in place of pinned versions that are gone


class BuildRecords:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def trials(self, season: Season) -> dict[str, str | None]:
        """For each build that was tried, why it failed, or None."""
        return dict(self._db.execute("SELECT build, failure FROM trials WHERE season = ?", (season.number,)))

    def save_trial(self, season: Season, build: str, failure: str | None) -> None:
        self._db.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?)", (season.number, build, failure))

    def recipes(self, season: Season) -> dict[str, Recipe]:
        """By digest. A season begun in format 1 has none until it is next played."""
        rows = self._db.execute("SELECT digest, recipe FROM recipes WHERE season = ?", (season.number,))
        return {digest: unpacked(recipe, Recipe) for digest, recipe in rows}

    def save_recipes(self, season: Season, recipes: Mapping[str, Recipe]) -> None:
        rows = [(season.number, digest, packed(recipe)) for digest, recipe in recipes.items()]
        with transaction(self._db):
            self._db.executemany("INSERT OR REPLACE INTO recipes VALUES (?, ?, ?)", rows)

    def pins(self, entrant: Entrant, sandbox: SandboxSpec) -> Pins | None:
        """The package versions that this version of a bot is built with, in whichever season."""
        query = "SELECT pins FROM pins WHERE digest = ? AND needs = ?"
        row = self._db.execute(query, _pins_key(entrant, sandbox)).fetchone()
        return unpacked(row[0], Pins) if row else None

    def complete_pins(self, entrant: Entrant, sandbox: SandboxSpec) -> Pins | None:
        """None also if a package could not be had, so that a check or a trial asks for it again."""
        pins = self.pins(entrant, sandbox)
        return pins if pins and not pins.left_out else None

    def save_pins(self, entrant: Entrant, sandbox: SandboxSpec, pins: Pins | None) -> None:
        if pins is not None and not self.complete_pins(entrant, sandbox):
            self._db.execute(
                "INSERT OR REPLACE INTO pins VALUES (?, ?, ?)", (*_pins_key(entrant, sandbox), packed(pins))
            )

    def images(self, season: Season) -> list[Image]:
        rows = self._db.execute(
            "SELECT digest, image, built_on, substitutes FROM images WHERE season = ?", (season.number,)
        )
        return [Image(*row) for row in rows]

    def save_image(self, season: Season, image: Image) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?, ?)", (season.number, *attrs.astuple(image))
        )


def _pins_key(entrant: Entrant, sandbox: SandboxSpec) -> tuple[str, str]:
    """Other packages suit another image."""
    recipe = entrant.recipe
    return entrant.digest, hashlib.sha256(
        to_json([recipe.needs, recipe.image, recipe.packages, sandbox.dependencies])
    ).hexdigest()
