"""Finds the entrants: the bots that a ladder file names, and the teams' uploads."""

import glob
import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs
from attrs import frozen

from referee.bots.entrant import MOST_NAME_CHARACTERS, Entrant, read_shelved, shelf_path, take_in
from referee.bots.files.intake import bot_name, is_litter
from referee.bots.recipes.recipe import Recipe, recipe_for
from referee.errors import InputError, Rejected, blaming
from referee.ladder.file import Ladder
from referee.season.terms import Entry, Excluded
from referee.settings import suggestion
from referee.store.teams import Upload, open_teams
from referee.text import Notify, counted, printable


@frozen
class Field:
    entrants: list[Entrant]  # by name
    excluded: list[Excluded]


@frozen
class NamedBot:
    name: str
    path: Path
    house: bool
    arguments: Sequence[str] = ()


def find_versions(ladder: Ladder) -> list[NamedBot]:
    """The file's [versions]. Only a house bot that is given by its name is trusted."""
    found = []
    with blaming(ladder.path):
        for name, line in ladder.file.versions.items():
            key = f"versions.{printable(name)}"
            try:
                bot, *arguments = shlex.split(line)
                (path,) = _expand(ladder, key, bot, lambda _: None)
            except ValueError:
                path = None
            if path is None or "\0" in line or not 0 < len(name) <= MOST_NAME_CHARACTERS:
                raise InputError(
                    f'{key}: write one bot and its arguments, as in deep = "bots/mine --depth 5".'
                )
            found.append(NamedBot(name, path, path == ladder.setup.house_bots().get(bot), arguments))
    return found


def find_bots(ladder: Ladder, notify: Notify = lambda _: None) -> dict[Path, bool]:
    """Each bot's path, and whether it is a house bot. Reads no bot and writes nothing."""
    found: dict[Path, bool] = {}
    with blaming(ladder.path):
        for key, patterns in (("house_bots", ladder.file.house_bots), ("bots", ladder.file.bots)):
            for pattern in patterns:
                for path in _expand(ladder, key, pattern, notify):
                    found.setdefault(Path(os.path.abspath(path)), key == "house_bots")
    return found


def listed_names(ladder: Ladder) -> list[str]:
    """Of every bot that the ladder file enters."""
    return [*map(bot_name, find_bots(ladder)), *ladder.file.versions]


def find_uploads(ladder: Ladder) -> dict[str, Upload]:
    """Each team's bot as of now."""
    with open_teams(ladder.folder) as teams:
        return teams.current()


def require_enough(ladder: Ladder, notify: Notify) -> None:
    """Holds the rest of the ladder file against the bots' names."""
    file = ladder.file
    names = [
        *map(bot_name, find_bots(ladder, notify)),
        *(bot.name for bot in find_versions(ladder)),
        *find_uploads(ladder),
    ]
    with blaming(ladder.path):
        if len(names) < file.players:
            raise InputError(
                f"bots: a table has {file.players} seats, but there {'is' if len(names) == 1 else 'are'} only"
                f" {counted(len(names), 'bot')}. List more under bots or house_bots, or lower players."
            )
        if file.anchor and file.anchor.bot not in names:
            raise InputError(
                f"anchor.bot: no bot is called {file.anchor.bot}. {suggestion(file.anchor.bot, names)}"
            )
    for bot in sorted(set(ladder.owner_of) - set(names)):
        notify(f"owners: no bot is called {printable(bot)}.")


def require_known_names(ladder: Ladder) -> None:
    """A misspelt guest would take a prize, and a misspelt member would miss one."""
    file = ladder.file
    lists = {"guests": file.guests} | {f"divisions.{name}": bots for name, bots in file.divisions.items()}
    if not any(lists.values()):
        return
    with open_teams(ladder.folder) as teams:
        known = {*(team.name for team in teams.all()), *teams.renamed(), *listed_names(ladder)}
    with blaming(ladder.path):
        for key, name in ((key, name) for key, names in lists.items() for name in names if name not in known):
            raise InputError(f"{key}: no bot or team is called {printable(name)}. {suggestion(name, known)}")


def divisions_of(ladder: Ladder) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(_with_other_names(ladder, members)) for name, members in ladder.file.divisions.items()
    }


def described(ladder: Ladder, entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """With the owners and guests that the file names."""
    owners, guests = ladder.owner_of, _with_other_names(ladder, ladder.file.guests)
    return tuple(
        attrs.evolve(entry, owner=owners.get(entry.bot), guest=entry.bot in guests) for entry in entries
    )


def _with_other_names(ladder: Ladder, names: Sequence[str]) -> list[str]:
    """A team that was renamed is known by all its names, since a season keeps the one that it began with."""
    if not names:
        return []
    with open_teams(ladder.folder) as teams:
        renamed = teams.renamed()
    present = {renamed.get(name, name) for name in names}
    return sorted(present | {former for former, now in renamed.items() if now in present})


def read_field(
    ladder: Ladder, paths: dict[Path, bool], shelf: Path, uploads: Mapping[str, Upload] | None = None
) -> Field:
    """One bad entry never stops the rest. `uploads` defaults to each team's bot as of now."""
    uploads = find_uploads(ladder) if uploads is None else uploads
    uploaded = from_shelf(ladder, (Entry(team, one.digest) for team, one in uploads.items() if one.digest))
    entrants, excluded = uploaded.entrants, uploaded.excluded
    named = [NamedBot(bot_name(path), path, house) for path, house in paths.items()]
    for bot in named + find_versions(ladder):
        try:
            entrants.append(_take_in(ladder, bot, shelf))
        except Rejected as reason:
            excluded.append(Excluded(bot.name, str(reason)))
    return without_namesakes(entrants, excluded)


def from_shelf(
    ladder: Ladder,
    entries: Iterable[Entry],
    recipes: Mapping[str, Recipe] | None = None,
) -> Field:
    """A bot whose digest is not in `recipes` is recognised by the ladder file's languages."""
    entrants, excluded = [], []
    with open_teams(ladder.folder) as teams:
        mains = teams.entry_points()
    for entry in entries:
        source = entry.source or entry.digest
        archive = shelf_path(ladder.shelf, source)
        try:
            recipe = (recipes or {}).get(entry.digest) or attrs.evolve(
                recipe_for(read_shelved(archive, source), ladder.setup.sandbox.languages, mains.get(source)),
                arguments=entry.arguments,
            )
            entrants.append(Entrant(entry.bot, source, recipe, archive, entry.house))
        except Rejected as reason:
            excluded.append(Excluded(entry.bot, str(reason)))
    return Field(entrants, excluded)


def without_namesakes(entrants: Sequence[Entrant], excluded: Sequence[Excluded]) -> Field:
    """A house bot keeps its name against any entry."""
    house = {entrant.name for entrant in entrants if entrant.house}
    impostors = [
        Excluded(entrant.name, "An entry has the name of this house bot. Rename the entry.")
        for entrant in entrants
        if entrant.name in house and not entrant.house
    ]
    entrants = [entrant for entrant in entrants if entrant.house or entrant.name not in house]
    uses = Counter(entrant.name for entrant in entrants)
    clashes = [
        Excluded(name, f"{count} entries share this name. Rename or remove all but one.")
        for name, count in uses.items()
        if count > 1
    ]
    unique = [entrant for entrant in entrants if uses[entrant.name] == 1]
    return Field(sorted(unique, key=lambda entrant: entrant.name), [*excluded, *impostors, *clashes])


def _take_in(ladder: Ladder, bot: NamedBot, shelf: Path) -> Entrant:
    if any(
        secret.resolve().is_relative_to(os.path.realpath(bot.path)) for secret in (ladder.path, ladder.folder)
    ):
        raise Rejected("It holds the ladder file or the results, which no bot may see. Move it.")
    sandbox = ladder.setup.sandbox
    entrant = take_in(bot.path, shelf, sandbox.languages, bot.house, sandbox.submissions)
    return attrs.evolve(entrant.with_arguments(bot.arguments), name=bot.name)


def _expand(ladder: Ladder, key: str, pattern: str, notify: Notify) -> Iterator[Path]:
    folder = ladder.path.resolve().parent
    if not pattern.strip() or "\0" in pattern:
        raise InputError(f"{key}: has an entry that is no path. Remove it.")
    pattern = os.path.expanduser(pattern)
    if os.path.lexists(folder / pattern):
        yield folder / pattern
        return
    built_in = ladder.setup.house_bots() if key != "bots" else {}
    if pattern in built_in:
        yield built_in[pattern]
        return
    if glob.escape(pattern) == pattern:
        raise InputError(
            f"{key}: {printable(pattern)} does not exist in {folder}. Paths are relative to the ladder file."
            + (f" The built-in bots are {', '.join(built_in)}." if built_in else "")
        )
    ours = {ladder.path.resolve(), ladder.folder.resolve()}
    matches = [folder / match for match in sorted(glob.glob(pattern, root_dir=folder))]
    bots = [path for path in matches if not is_litter(path) and Path(os.path.realpath(path)) not in ours]
    if not bots:
        notify(f"{key}: {printable(pattern)} matches nothing.")
    yield from bots
