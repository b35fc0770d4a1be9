"""Which names a team may take: visible ones, that nobody could mistake for another entrant's."""

import unicodedata
from functools import cache

from referee.bots.entrant import MOST_NAME_CHARACTERS
from referee.errors import InputError
from referee.ladder.entrants import listed_names
from referee.ladder.file import Ladder
from referee.store.teams import Teams, name_key
from referee.text import printable, shortened

# Unicode counts these as letters, symbols or marks, but they draw nothing.
_BLANKS = (
    "FILLER",
    "BRAILLE PATTERN BLANK",
    "NULL NOTEHEAD",
    "VARIATION SELECTOR",
    "GRAPHEME JOINER",
    "VOWEL INHERENT",
)
_MOST_STACKED_MARKS = 4


class TakenNames:
    """The names of the ladder file's bots, and those that teams have or had. `but` is a team to leave out."""

    def __init__(
        self, ladder: Ladder, teams: Teams, but: str | None = None, for_organiser: bool = True
    ) -> None:
        self._holders: dict[str, tuple[str, str]] = {}
        for name in listed_names(ladder):
            self._hold(name, "a bot of the ladder file. Choose another")
        for former, team in teams.renamed().items():
            if team != but:
                self._hold(former, "a team that was since renamed. Choose another")
        for other in teams.all():
            if other.name != but:
                revoked = "a revoked team. `referee teams reissue` lets it back in"
                holder = revoked if other.revoked and for_organiser else "a team already. Choose another"
                self._hold(other.name, holder)

    def claim(self, given: str) -> str:
        """The name as it is to be stored. Raises InputError if it cannot be had."""
        name = " ".join(unicodedata.normalize("NFC", given).split())
        if not (len(name) <= MOST_NAME_CHARACTERS and name.isprintable() and _is_legible(name)):
            raise InputError(
                f'"{printable(shortened(given, 40))}" cannot be a name.'
                f" Use 1 to {MOST_NAME_CHARACTERS} visible characters."
            )
        for look in _looks(name):
            if look in self._holders:
                other, holder = self._holders[look]
                same = name_key(other) == name_key(name)
                raise InputError(f"{name} {'is' if same else f'looks like {other},'} the name of {holder}.")
        self._hold(name, "another team in this list. Choose another")
        return name

    def _hold(self, name: str, holder: str) -> None:
        self._holders |= dict.fromkeys(_looks(name), (name, holder))


def _is_legible(name: str) -> bool:
    kinds = "".join(unicodedata.category(char)[0] for char in _drawn(name))
    return bool(kinds.strip("MZ")) and "M" * (_MOST_STACKED_MARKS + 1) not in kinds


def _drawn(name: str) -> str:
    return "".join(char for char in name if not any(word in unicodedata.name(char, "") for word in _BLANKS))


def _looks(name: str) -> list[str]:
    """Names look alike if they share one of these. Both are needed, since I passes for l but i does not."""
    drawn = unicodedata.normalize("NFKC", _drawn(name))
    return [_skeleton(name_key(drawn)), _skeleton(name_key(_skeleton(drawn)))]


def _skeleton(text: str) -> str:
    return "".join(map(_prototype, unicodedata.normalize("NFD", text)))


@cache
def _prototype(char: str) -> str:
    """What stands for all the characters that Unicode lists as confusable with this one."""
    twins = _twins(char)
    # A prototype has all its look-alikes as twins, and each of those has only the prototype.
    if len(twins) != 1:
        return char
    return min(char, twins[0]) if _twins(twins[0]) == [char] else twins[0]


def _twins(char: str) -> list[str]:
    from confusable_homoglyphs.confusables import is_confusable  # loads a large table

    found = len(char) == 1 and is_confusable(char)
    return [twin["c"] for twin in found[0]["homoglyphs"]] if found else []
