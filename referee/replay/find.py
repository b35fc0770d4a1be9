"""Finds one game, in a results folder or in an export, with the earlier games of its leg."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import attrs
from attrs import frozen

from referee.errors import InputError, blaming
from referee.games import Game
from referee.games.registry import GameSpec, game_spec_for, load_game
from referee.ladder.game_record import GameRecord, match_records, parse_record
from referee.ladder.season import Season
from referee.ladder.store.results import Store
from referee.replay.lines import MOST_LINE_BYTES, read_lines, too_long
from referee.text import printable, shortened

_WHERE_IDS_ARE = "`referee export`, `referee logs` and `referee match` print ids."


@frozen
class GameId:
    match: str  # any start of the match's id
    deal: int
    leg: int


@frozen
class Found:
    record: GameRecord
    earlier: dict[int, GameRecord]  # of its leg, by deal


def parse_game_id(text: str) -> GameId:
    if parts := re.fullmatch(r"([0-9a-f]+)-([0-9]{1,9})-([0-9]{1,9})", text.strip().lower()):
        return GameId(parts[1], int(parts[2]), int(parts[3]))
    raise InputError(
        f"{printable(text)} is not a game's id. Write MATCH-DEAL-LEG, such as 41f2-0-1. {_WHERE_IDS_ARE}"
    )


def find_stored(store: Store, season: Season, wanted: GameId | None) -> Found:
    """Also a game that no longer counts, since a protest may be about just that one."""
    if wanted is None:
        raise InputError(f"Give the id of a game after the ladder file. {_WHERE_IDS_ARE}")
    records = (
        record
        for match, parts in store.parts(season).items()
        if match.startswith(wanted.match)
        for part in parts
        for record in match_records(
            season.conditions, store.match_of(season, part), part.deals, store.games(part)
        )
    )
    return _pick(records, wanted)


def find_exported(path: Path, wanted: GameId | None) -> Found:
    """Reads it once, so it may be a pipe, and parses only the lines that can matter."""
    with blaming(path):
        records = _records(read_lines(path), wanted.match.encode() if wanted else b"")
        return _pick(records, wanted) if wanted else _only(records)


def _records(lines: Iterator[bytes], needle: bytes) -> Iterator[GameRecord]:
    first = True  # always parsed, so that a wrong kind of file is named as such
    for number, line in enumerate(lines, 1):
        if line.strip() and (first or needle in line):
            # A lone brace begins one game that a tool such as jq has spread over many lines.
            whole = _joined(chain([line], lines)) if first and line.strip() == b"{" else line
            first = False
            try:
                yield parse_record(whole)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None


def _joined(lines: Iterable[bytes]) -> bytes:
    whole = bytearray()
    for line in lines:
        whole += line
        if len(whole) > MOST_LINE_BYTES:
            raise too_long("the game that starts on line 1")
    return bytes(whole)


def _only(records: Iterator[GameRecord]) -> Found:
    found = list(islice(records, 2))
    if not found:
        raise InputError("it is empty. Use a file written by `referee export`.")
    if len(found) > 1:
        raise InputError(f"it has several games. Give the id of one, such as {_quoted(found[0].id)}.")
    return Found(found[0], {})


def _pick(records: Iterable[GameRecord], wanted: GameId) -> Found:
    leg: dict[int, GameRecord] = {}
    last = None
    for record in records:
        if record.match.startswith(wanted.match):
            if last and last.match != record.match:
                raise InputError(
                    f"Both {_quoted(last.match)} and {_quoted(record.match)} start with {wanted.match}."
                    " Give more of the match's id."
                )
            last = record
            if record.leg == wanted.leg and record.deal_number <= wanted.deal:
                leg[record.deal_number] = record
    if last is None:
        raise InputError(f"No match has an id that starts with {wanted.match}. {_WHERE_IDS_ARE}")
    if wanted.deal not in leg:
        raise InputError(
            f"That match has no deal {wanted.deal} in leg {wanted.leg}. Both count from 0,"
            f" and its last game is {_quoted(last.id)}."
        )
    return Found(leg.pop(wanted.deal), leg)


def exported_spec(record: GameRecord, game_file: Path | None) -> GameSpec:
    """An export holds no code. A game's file comes from the user, and must be the one that was played."""
    if len(record.bots) < 2:
        raise InputError("The game has fewer than two seats. Export it again.")
    if record.game_digest is None:
        if game_file:
            raise InputError(
                f"--game: {_quoted(record.game)} is not played from a file. Leave the option out."
            )
        return GameSpec(record.game, len(record.bots), record.rules)
    if game_file is None or game_file.suffix != ".py":
        raise InputError(
            f"This game's rules are in the Python file {_quoted(record.game)}."
            " Get it from the organiser, and if you trust it, give its path with --game."
        )
    spec = game_spec_for(game_file.name, len(record.bots), record.rules, game_file.parent)
    if hashlib.sha256((spec.source or "").encode()).hexdigest() != record.game_digest:
        raise InputError(
            f"--game: {game_file} is not the file that this game was played with, whose SHA-256 is"
            f" {_quoted(record.game_digest)}. Get that version from the organiser."
        )
    return attrs.evolve(spec, name=record.game)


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
