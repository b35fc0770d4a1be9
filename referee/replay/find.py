"""Finds one game, in a results folder, an export or an audit, with the earlier games of its leg."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import attrs
from attrs import frozen

from referee.errors import InputError, blaming
from referee.games import Game
from referee.games.loading.registry import GameSpec, game_spec_for, load_game
from referee.ladder.file import load_ladder
from referee.replay.lines import MOST_LINE_BYTES, read_lines, too_long
from referee.season.game_record import GameRecord, parse_record
from referee.season.season import Season
from referee.settings import parse_line, to_json
from referee.store.results import Store
from referee.text import printable, shortened

_WHERE_IDS_ARE = "`referee replay FILE` lists the ids."
_MOST_LEG_BYTES = 512 << 20


@frozen
class GameId:
    match: str  # any start of the match's id
    deal: int
    leg: int


@frozen
class Found:
    record: GameRecord
    earlier: dict[int, bytes]  # the records of its leg, by deal. As JSON they take far less memory


def parse_game_id(text: str) -> GameId:
    if parts := re.fullmatch(r"([0-9a-f]+)-([0-9]{1,9})-([0-9]{1,9})", text.strip().lower()):
        return GameId(parts[1], int(parts[2]), int(parts[3]))
    raise InputError(
        f"{printable(text)} is not a game's id. Write MATCH-DEAL-LEG, such as 41f2-0-1. {_WHERE_IDS_ARE}"
    )


def find_stored(store: Store, season: Season, wanted: GameId) -> Found:
    """Also a game that no longer counts, since a protest may be about just that one."""
    records = (
        record
        for match, parts in store.parts(season).items()
        if match.startswith(wanted.match)
        for record in store.records(season, store.match_of(season, parts[0]), *parts)
    )
    return _pick(records, wanted)


def find_exported(path: Path, wanted: GameId) -> Found:
    """Reads it once, so it may be a pipe, and parses only the lines that can matter."""
    with blaming(path):
        return _pick(_records(read_lines(path), wanted.match.encode()), wanted)


def exported_records(path: Path) -> Iterator[GameRecord]:
    with blaming(path):
        records = _records(read_lines(path), b"")
        if (first := next(records, None)) is None:
            raise InputError("it has no games. Use a file written by `referee export`.")
        yield first
        yield from records


def _records(lines: Iterator[bytes], needle: bytes) -> Iterator[GameRecord]:
    first = True  # always parsed, so that a wrong kind of file is named as such
    for number, line in enumerate(lines, 1):
        if line.strip() and (first or needle in line):
            # A lone brace begins one game that a tool such as jq has spread over many lines.
            whole = _joined(chain([line], lines)) if first and line.strip() == b"{" else line
            try:
                if not (first and parse_line(whole).get("kind") == "referee audit"):  # its games follow
                    yield parse_record(whole)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            first = False


def _joined(lines: Iterable[bytes]) -> bytes:
    whole = bytearray()
    for line in lines:
        whole += line
        if len(whole) > MOST_LINE_BYTES:
            raise too_long("the game that starts on line 1")
    return bytes(whole)


def _pick(records: Iterable[GameRecord], wanted: GameId) -> Found:
    leg: dict[int, bytes] = {}
    last, size = None, 0
    for record in records:
        if record.match.startswith(wanted.match):
            if last and last.match != record.match:
                raise InputError(
                    f"Both {_quoted(last.match)} and {_quoted(record.match)} start with {wanted.match}."
                    " Give more of the match's id."
                )
            last = record
            if record.leg == wanted.leg and record.deal_number <= wanted.deal:
                leg[record.deal_number] = packed = to_json(record)
                if (size := size + len(packed)) > _MOST_LEG_BYTES:
                    raise InputError(
                        f"The games of that leg pass the limit of {_MOST_LEG_BYTES >> 20} MiB."
                        " Save the one game's line in a file of its own."
                    )
    if last is None:
        raise InputError(f"No match has an id that starts with {wanted.match}. {_WHERE_IDS_ARE}")
    if wanted.deal not in leg:
        raise InputError(
            f"That match has no deal {wanted.deal} in leg {wanted.leg}. Both count from 0,"
            f" and its last game is {_quoted(last.id)}."
        )
    return Found(parse_record(leg.pop(wanted.deal)), leg)


def exported_spec(record: GameRecord, given: Path | None) -> GameSpec:
    """An export holds no code. That comes from the user, and must be the code that was played.

    `given` is the game's file or folder, or a ladder file that names it. A folder may lack its private files.
    """
    players = len(record.bots)
    if players < 2:
        raise InputError("The game has fewer than two seats. Export it again.")
    is_ladder = given is not None and given.suffix.lower() == ".toml"
    if record.game_digest is None:
        if given and not is_ladder:
            raise InputError(
                f"--game: {_quoted(record.game)} is not played from a file. Leave the option out."
            )
        return GameSpec(record.game, players, record.rules)
    if given is None:
        raise InputError(
            f"This game's rules are the organiser's code, {_quoted(record.game)}. Get it from the contest's site,"
            " and if you trust it, give its path, or that of settings.toml, with --game."
            " An audit holds the code itself, and --run-game-code allows that to run."
        )
    if is_ladder:
        ladder = load_ladder(given)
        specs = [setup.game_spec for setup in (ladder.setup, *ladder.season_setups.values())]
    elif given.suffix == ".py" or given.is_dir():
        place = given.resolve()
        specs = [game_spec_for(f"./{place.name}", players, {}, place.parent)]
    else:
        raise InputError(f"--game: {given} is no .py file, game folder or ladder file. Check the path.")
    # The digest in a season of format 2 covers the extras too.
    specs += [attrs.evolve(spec, files=spec.files + spec.extras, extras=()) for spec in specs]
    known = {spec.digest: spec for spec in (*specs, *(spec.published() for spec in specs))}
    if not (spec := known.get(record.game_digest) or known.get(record.game_digest.partition("+")[0])):
        raise InputError(
            f"--game: {given} is not the file or folder that this game was played with, whose digest is"
            f" {_quoted(record.game_digest)}. Get that version from the organiser, and change nothing in it."
        )
    return attrs.evolve(spec, name=record.game, players=players, rules=record.rules)


def game_of(record: GameRecord, spec: GameSpec) -> Game:
    game = load_game(spec)
    if game.version != record.game_version:
        raise InputError(
            f"This was played under version {_quoted(record.game_version)} of {_quoted(record.game)}, and"
            f" version {game.version} is installed. Install the one that the organiser used."
        )
    return game


def _quoted(text: str) -> str:
    return printable(shortened(text, 100))
