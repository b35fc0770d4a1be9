"""Checks an audit file from nothing but itself."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import product

import attrs
import orjson

from referee.audit.file import FORMAT, AuditHeader
from referee.errors import GameError, InputError
from referee.games import Game
from referee.ladder.game_record import GameRecord, game_id, parse_record, record_of
from referee.ladder.plan import could_collude
from referee.ladder.schedule import unmet_pairs
from referee.ladder.season import Season
from referee.ladder.standings import Standings, season_standings
from referee.ladder.store.results import Part
from referee.play.packing import GamePacker
from referee.play.records import Cause, Played
from referee.play.resimulation import Mismatch, resimulate
from referee.play.tally import ForfeitTally
from referee.report.tables import as_data
from referee.settings import restore, to_json
from referee.text import counted

# Ratings are published to a tenth of a point, and the last digit may round the other way elsewhere.
_TOLERANCES = {"elo": 0.11, "low": 0.11, "high": 0.11, "score": 0.00011}
_EXACT = ("rank", "games", "wins", "house", "faults")


def parse_header(line: bytes) -> AuditHeader:
    try:
        data = orjson.loads(line)
    except orjson.JSONDecodeError:
        data = None
    if not isinstance(data, dict) or data.get("kind") != "referee audit":
        raise InputError("not an audit file. Use one written by `referee close`.")
    if type(data.get("format")) is int and data["format"] > FORMAT:
        raise InputError(f"an audit in format {data['format']}. Upgrade referee to verify it.")
    header = restore(data, AuditHeader)
    players, names = header.conditions.game.players, {entry.bot for entry in header.plan.entries}
    try:
        bytes.fromhex(header.secret)
    except ValueError:
        raise InputError("secret: is not hexadecimal. Ask the organiser for the file again.") from None
    if (
        any(
            len(set(table.bots) & names) != players or len(table.bots) != players
            for table in header.plan.tables
        )
        or any(not len(match.table.bots) == len(match.digests) == players for match in header.matches)
        or not all(
            0 <= deals <= 1_000_000 for deals in [header.plan.deals, *(m.deals for m in header.matches)]
        )
    ):
        raise InputError("its tables do not fit its entrants. Ask the organiser for the file again.")
    return header


class Verifier:
    """Give it the games, then ask for the rest. Every method yields the problems that it finds."""

    standings: Standings  # refitted by `check_results`

    def __init__(self, header: AuditHeader, game: Game) -> None:
        self._header = header
        self._game = game
        secret = bytes.fromhex(header.secret)
        self._season = Season(
            0, header.season, header.conditions, secret, header.plan, header.rulings, header.closed
        )
        self._matches = {
            listed.id: self._season.match(listed.table, listed.digests, listed.attempt)
            for listed in header.matches
        }
        self._deals = {listed.id: listed.deals for listed in header.matches}
        self._results: dict[str, Played] = {}  # without their actions, to save memory
        self._fingerprints: dict[str, bytes] = {}

    @property
    def games(self) -> int:
        return len(self._results)

    def check_header(self, published_hash: str | None) -> Iterator[str]:
        header, plan, actual = self._header, self._header.plan, self._season.secret_hash
        if actual != header.secret_hash:
            yield f"The secret's hash is {actual}, not the {header.secret_hash} that the file states."
        if published_hash is not None and actual != published_hash.strip().lower():
            yield f"The secret's hash is {actual}, not the published {published_hash}."
        if (self._game.version, self._game.worst_score is not None) != (
            header.conditions.game_version,
            header.conditions.margin,
        ):
            yield f"The season was played on version {header.conditions.game_version} of the game, not this one."
        for listed_id, match in self._matches.items():
            if match.id != listed_id:
                yield f"Match {listed_id} does not follow from the secret, the rules and its table."
        if len(set(plan.tables)) < len(plan.tables):
            yield "The plan counts a table twice."
        tables = [match.table.bots for match in self._season.matches()]
        for bots in tables:
            if could_collude(bots, plan.owner_of):
                yield f"The plan seats two bots of one owner together: {', '.join(bots)}."
        names = [entry.bot for entry in plan.entries if entry.bot not in self._season.disqualified]
        for first, second in unmet_pairs(names, self._game.players, plan.meetings, plan.owner_of, tables):
            yield f"In the plan, {first} and {second} meet fewer than {counted(plan.meetings, 'time')}."
        for match_id, reason in self._not_counting():
            if reason is None:
                yield f"Match {match_id} was played by the final entries but does not count, and no ruling says why."

    def check_games(self, lines: Iterable[bytes]) -> Iterator[str]:
        for number, line in enumerate(lines, 2):
            try:
                if line.strip():
                    yield from self._check_game(parse_record(line))
            except InputError as error:
                yield f"Line {number} cannot be read: {error}"

    def check_results(self) -> Iterator[str]:
        """That no game is missing, and that the games give the published standings."""
        listed = self._deals
        counting = {
            match.id: max(self._header.plan.deals, listed.get(match.id, 0))
            for match in self._season.matches()
        }
        parts = {}
        for match_id, deals in (listed | counting).items():
            ids = [
                game_id(match_id, deal, leg) for leg, deal in product(range(self._game.players), range(deals))
            ]
            missing = [game for game in ids if game not in self._results]
            if len(missing) > 3:
                yield f"Match {match_id} is missing {len(missing)} of its {len(ids)} games, such as {missing[0]}."
            else:
                yield from (f"Game {game} is missing." for game in missing)
            if part := self._part(match_id, listed.get(match_id, 0)):
                parts[match_id] = [part]
        self.standings = season_standings(self._header.ladder, self._season, parts, self._header.anchor)
        refitted = {row["bot"]: row for row in as_data(self.standings)["standings"]}
        published = {str(row.get("bot")): row for row in self._header.standings}
        for bot in sorted(refitted.keys() | published.keys()):
            yield from _differences(bot, published.get(bot, {}), refitted.get(bot, {}))

    def check_export(self, lines: Iterable[bytes]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                record = parse_record(line)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            if record.id not in self._fingerprints:
                yield f"Game {record.id} is in the earlier export, but not in the audit."
            elif self._fingerprints[record.id] != _fingerprint(record):
                yield f"Game {record.id} has changed since the earlier export."

    def set_aside(self) -> list[str]:
        """Which played matches do not count, and why. These are no inconsistencies, but a reader must judge them."""
        reasons = Counter(reason for _, reason in self._not_counting() if reason)
        return [
            f"Set aside: {counted(count, 'match', 'matches')}, {reason}."
            for reason, count in sorted(reasons.items())
        ]

    def _not_counting(self) -> Iterator[tuple[str, str | None]]:
        season, plan = self._season, self._header.plan
        counting, disqualified = {match.id for match in season.matches()}, season.disqualified
        voided = {ruling.subject for ruling in season.rulings if ruling.kind == "replay"}
        final = {entry.bot: entry.digest for entry in plan.entries}
        for match in self._matches.values():
            if match.id in counting:
                continue
            reasons = ["played again by a ruling"] if match.id in voided else []
            reasons += [f"since {bot} was disqualified" for bot in match.table.bots if bot in disqualified]
            for bot, digest in zip(match.table.bots, match.digests, strict=True):
                if bot not in final:
                    reasons.append(f"since {bot} was withdrawn or left out, with no ruling")
                elif digest != final[bot]:
                    reasons.append(f"played by an earlier version of {bot}")
            if could_collude(match.table.bots, plan.owner_of):
                reasons.append("with two bots of what was later named as one owner")
            yield match.id, next(iter(reasons), None)

    def _check_game(self, record: GameRecord) -> Iterator[str]:
        match = self._matches.get(record.match)
        if record.id in self._fingerprints:
            yield f"Game {record.id} is there twice."
            return
        self._fingerprints[record.id] = _fingerprint(record)
        if (
            match is None
            or len(record.bots) != self._game.players
            or not 0 <= record.leg < self._game.players
        ):
            yield f"Game {record.id} belongs to no match of the season."
            return
        if record.deal_number not in range(self._deals[record.match]):
            yield f"Game {record.id} was played, but is cut from its match."
        played = record.played()
        expected = record_of(
            self._season.conditions, match, record.leg, record.deal_number, record.started_at, played
        )
        fields = attrs.fields_dict(GameRecord)
        if wrong := [name for name in fields if getattr(record, name) != getattr(expected, name)]:
            yield f"Game {record.id} does not follow from the secret and the plan in its {', '.join(wrong)}."
        for forfeit in played.forfeits:
            if forfeit.cause in (Cause.TIMEOUT, Cause.CPU) and forfeit.used_ms < forfeit.allowed_ms:
                yield f"Game {record.id} was forfeited for {forfeit.cause} with time to spare."
        try:
            for _ in resimulate(self._game, bytes.fromhex(expected.deal_key), played):
                pass
        except (Mismatch, GameError) as error:
            yield f"Game {record.id} does not replay: {error}."
        if all(0 < rank <= self._game.players for rank in played.ranks):
            self._results[record.id] = attrs.evolve(played, actions=[])

    def _part(self, match_id: str, deals: int) -> Part | None:
        """The summary that ratings need, if the match is all there."""
        players, packer = self._game.players, GamePacker(self._season.conditions.margin)
        tally = ForfeitTally(players)
        for leg, deal in product(range(players), range(deals)):
            if (game := self._results.get(game_id(match_id, deal, leg))) is None:
                return None
            packer.add(game)
            tally.add(leg, game)
        _, ranks, scores = packer.finish()
        conduct = [tally.of(place) for place in range(players)]
        return Part(0, range(deals), 0.0, True, ranks, scores, conduct) if deals else None


def _fingerprint(record: GameRecord) -> bytes:
    return hashlib.sha256(orjson.dumps(orjson.loads(to_json(record)), option=orjson.OPT_SORT_KEYS)).digest()


def _differences(bot: str, published: Mapping[str, object], refitted: Mapping[str, object]) -> Iterator[str]:
    wrong = []
    for key in (*_TOLERANCES, *_EXACT):
        said, found = published.get(key), refitted.get(key)
        close = (
            isinstance(said, int | float)
            and isinstance(found, float)
            and abs(said - found) <= _TOLERANCES[key]
        )
        if said != found and not close:
            wrong.append(f"{key} {said} where the games give {found}")
    if wrong:
        yield f"The standings give {bot} {'; '.join(wrong)}."
