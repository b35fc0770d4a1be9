"""Checks an audit file from nothing but itself."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice, product

import attrs
import orjson

from referee.audit.file import AuditHeader
from referee.audit.plan_checks import PlanChecks
from referee.audit.standings_checks import standings_problems
from referee.errors import GameError, InputError
from referee.games import Game
from referee.play.luck import packed_luck
from referee.play.packing import GamePacker
from referee.play.records import Cause, Played
from referee.play.resimulation import Mismatch, resimulate
from referee.play.tally import ForfeitTally
from referee.report.tables import as_data
from referee.season.bracket import bracket_of
from referee.season.budget import check_stages
from referee.season.game_record import GameRecord, game_id, parse_record, record_of
from referee.season.results import Part
from referee.season.standings import Standings, season_standings
from referee.season.terms import Budget, Knockout
from referee.settings import to_json

MOST_GAMES = 20_000_000  # each takes about half a kilobyte of memory


class Verifier:
    """Give it the games, then ask for the rest. Every method yields the problems that it finds."""

    standings: Standings  # refitted by `check_results`

    def __init__(self, header: AuditHeader, game: Game) -> None:
        self._header = header
        self._game = game
        self._season = header.as_season()
        self._patched = header.conditions.first_version is not None
        self.plan_checks = PlanChecks(header)
        self._deals = {listed.id: listed.deals for listed in header.matches}
        self._results: dict[str, Played] = {}  # without their actions, to save memory
        self._fingerprints: dict[str, bytes] = {}

    @property
    def games(self) -> int:
        return len(self._results)

    def check_header(self, published_hash: str | None) -> Iterator[str]:
        conditions = self._header.conditions
        if (self._game.version, self._game.worst_score is not None) != (
            conditions.game_version,
            conditions.margin,
        ):
            yield f"The season was played on version {conditions.game_version} of the game, not this one."
        yield from self.plan_checks.problems(published_hash)

    def check_games(self, lines: Iterable[bytes]) -> Iterator[str]:
        for number, line in enumerate(lines, 2):
            if number > MOST_GAMES:
                raise InputError(f"it has over {MOST_GAMES:,} games, which is the most that can be verified.")
            try:
                if line.strip():
                    yield from self._check_game(parse_record(line))
            except InputError as error:
                yield f"Line {number} cannot be read: {error}"

    def check_results(self) -> Iterator[str]:
        """That no game is missing, and that the games give the published standings."""
        listed = self._deals
        counting = {
            match: max(self._season.terms.deals, listed.get(match, 0))
            for match in sorted(self.plan_checks.counting)
        }
        parts = {}
        for match_id, deals in (listed | counting).items():
            yield from self._missing_games(match_id, deals)
            if part := self._part(match_id, listed.get(match_id, 0)):
                parts[match_id] = [part]
        season, format = self._season, self._season.terms.format
        if isinstance(format, Budget):
            yield from check_stages(season, format, parts)
        elif isinstance(format, Knockout) and bracket_of(season, format, parts).tables != season.plan.tables:
            yield "The plan's ties do not follow from the seeding and the results."
        self.standings = season_standings(self._header.ladder, season, parts)
        refitted = orjson.loads(to_json(as_data(self.standings)))
        yield from standings_problems(self._header.standings, refitted["standings"])
        if self._header.bracket != refitted.get("bracket"):
            yield "The bracket is not the one that the seeding and the games give."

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
            elif self._fingerprints[record.id] != self._fingerprint(record):
                yield f"Game {record.id} has changed since the earlier export."

    def _missing_games(self, match_id: str, deals: int) -> Iterator[str]:
        """It looks at no more ids than there are games, whatever `deals` claims."""
        ids = (game_id(match_id, deal, leg) for leg in range(self._game.players) for deal in range(deals))
        missing = list(islice((game for game in ids if game not in self._results), 4))
        if len(missing) > 3:
            yield f"Match {match_id} is missing many of its {deals * self._game.players} games, such as {missing[0]}."
        else:
            yield from (f"Game {game} is missing." for game in missing)

    def _check_game(self, record: GameRecord) -> Iterator[str]:
        match = self.plan_checks.matches.get(record.match)
        if record.id in self._fingerprints:
            yield f"Game {record.id} is there twice."
            return
        self._fingerprints[record.id] = self._fingerprint(record)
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
            # A patch has every match that it changes played again.
            if not self._patched or match.id in self.plan_checks.counting:
                yield f"Game {record.id} does not replay: {error}."
        if all(0 < rank <= self._game.players for rank in played.ranks):
            self._results[record.id] = attrs.evolve(played, actions=[])

    def _fingerprint(self, record: GameRecord) -> bytes:
        if self._patched:  # an earlier export names the earlier code
            record = attrs.evolve(record, game_version="", game_digest=None)
        return hashlib.sha256(
            orjson.dumps(orjson.loads(to_json(record)), option=orjson.OPT_SORT_KEYS)
        ).digest()

    def _part(self, match_id: str, deals: int) -> Part | None:
        """The summary that ratings need, if the match is all there."""
        players, packer = self._game.players, GamePacker(self._season.conditions.margin)
        tally = ForfeitTally(players)
        for leg, deal in ((leg, deal) for leg in range(players) for deal in range(deals)):
            if (game := self._results.get(game_id(match_id, deal, leg))) is None:
                return None
            packer.add(game)
            tally.add(leg, game)
        _, ranks, scores = packer.finish()
        conduct = [tally.of(place) for place in range(players)]
        match = self.plan_checks.matches.get(match_id)
        fresh = match and not self._season.conditions.duplicate
        games = product(range(players), range(deals))
        luck = packed_luck(self._game, match.key, games) if match and fresh else b""
        return Part(0, range(deals), 0.0, True, ranks, scores, conduct, luck=luck) if deals else None
