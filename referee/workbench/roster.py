"""A ladder file's entrants by name, for an organiser who is checking an appeal."""

from contextlib import suppress
from pathlib import Path

from attrs import evolve

from referee.bots.entrant import Entrant
from referee.bots.files.intake import bot_name
from referee.errors import InputError, Rejected
from referee.ladder.entrants import find_bots, find_uploads, from_shelf, read_field
from referee.ladder.file import Ladder
from referee.play.setup import Setup
from referee.store.results import open_store
from referee.text import printable
from referee.tournament.brief import setup_as_begun


class Roster:
    """As they are now, or with a `label` the very versions that entered that season."""

    def __init__(self, ladder: Ladder, label: str | None) -> None:
        self._ladder = ladder
        self.season = None
        if label is not None:
            with open_store(ladder.folder) as store:
                self.season = store.season(label)

    def setup(self) -> Setup | None:
        """The season's own game, rules and limits, on duplicate deals."""
        return evolve(setup_as_begun(self._ladder, self.season), duplicate=True) if self.season else None

    def names(self) -> set[str]:
        if self.season:
            return {entry.bot for entry in self.season.terms.entered.entries}
        return {*map(bot_name, self._paths()), *self._ladder.file.versions, *find_uploads(self._ladder)}

    def entrant(self, name: str, shelf: Path) -> Entrant:
        """With the packages that the ladder gave it."""
        ladder = self._ladder
        with open_store(ladder.folder) as store:
            if self.season:
                entries = [entry for entry in self.season.terms.entered.entries if entry.bot == name]
                field = from_shelf(ladder, entries, store.builds.recipes(self.season))
            else:
                paths = {path: house for path, house in self._paths().items() if bot_name(path) == name}
                uploads = {team: upload for team, upload in find_uploads(ladder).items() if team == name}
                field = read_field(ladder, paths, shelf, uploads)
            if entrant := next((one for one in field.entrants if one.name == name), None):
                return entrant.pinned(store.builds.pins(entrant, ladder.setup.sandbox))
        raise Rejected(f"{printable(name)}: {next(one.reason for one in field.excluded if one.bot == name)}")

    def _paths(self) -> dict[Path, bool]:
        with suppress(InputError):  # a contestant may have the ladder file without its bots
            return find_bots(self._ladder)
        return {}
