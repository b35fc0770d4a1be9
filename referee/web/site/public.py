"""One season as the public may see it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import attrs
import numpy as np
from attrs import frozen

from referee.games import Game
from referee.games.loading.registry import GameSpec, load_game
from referee.ladder.file import Ladder
from referee.play.packing import RANK_TYPE
from referee.play.rotation import by_place
from referee.rating.outcomes import Ints
from referee.season.game_record import GameRecord, game_id
from referee.season.results import Part
from referee.season.rows import Row
from referee.season.season import Match, Season
from referee.season.standings import Standings, season_standings, with_changes
from referee.season.terms import LEFT_OUT, Excluded
from referee.store.results import Store
from referee.web.site.addresses import season_folder, slug
from referee.web.site.contestant_files import game_download, game_file
from referee.web.site.look import Look, look_of


@frozen
class PlayedMatch:
    match: Match
    parts: Sequence[Part]

    @property
    def bots(self) -> tuple[str, ...]:
        return self.match.table.bots

    @property
    def first_game(self) -> str:
        return game_id(self.match.id, 0, 0)

    def ranks(self) -> Ints:
        """By leg, deal and place in `bots`."""
        parts = [by_place(np.frombuffer(part.ranks, RANK_TYPE), len(self.bots)) for part in self.parts]
        return np.concatenate(parts, axis=1)

    def forfeits(self, bot: str) -> int:
        place = self.bots.index(bot)
        return sum(sum(part.conduct[place][0].values()) for part in self.parts if part.conduct)


class PublicSeason:
    """Reads the store only when asked, and then once."""

    def __init__(
        self, ladder: Ladder, store: Store, season: Season, earlier: "PublicSeason | None", live: bool
    ) -> None:
        self.season = season
        self.folder = season_folder(season)
        self.provisional = live and season.label is None
        unlabelled = "Practice ladder" if live else "Open ladder"
        self.title = unlabelled if season.label is None else f"Season {season.label}"
        self._ladder = ladder
        self._store = store
        self._earlier = earlier

    @cached_property
    def game(self) -> Game:
        return load_game(self.season.conditions.game)

    @cached_property
    def look(self) -> Look:
        return look_of(self.game, self.season.conditions.game.mended(self._ladder.setup.game_spec))

    @cached_property
    def downloads(self) -> dict[str, GameSpec]:
        """Each version of the game that the season has used, the latest first, by its path in `folder`."""
        conditions = self.season.conditions
        versions = {f"before-patch-{number}/": spec for number, spec in enumerate(conditions.earlier, 1)}
        versions[""] = conditions.game
        return {
            place + name: spec for place, spec in reversed(versions.items()) if (name := game_download(spec))
        }

    def download(self, path: str) -> bytes:
        spec = self.downloads[path]
        # In format 2 they count in the digest that `replay` checks.
        if not any(file.extra for file in spec.files):
            spec = spec.mended(self._ladder.setup.game_spec)
        return game_file(self._ladder, spec, self.season.conditions.limits)

    @cached_property
    def standings(self) -> Standings:
        """Changes in rank count from the public season before, so a hidden one leaves no trace."""
        standings = with_changes(self._rated, self._earlier._rated) if self._earlier else self._rated
        disqualified = self.season.disqualified
        excluded = [
            Excluded(bot, f"Disqualified: {disqualified[bot]}" if bot in disqualified else LEFT_OUT)
            for bot in dict.fromkeys(left.bot for left in self._rated.excluded)
        ]
        return attrs.evolve(standings, excluded=excluded)

    @cached_property
    def rows(self) -> dict[str, Row]:
        """By bot, best first."""
        return {row.rating.bot: row for row in self.standings.rows}

    @cached_property
    def bot_paths(self) -> dict[str, str]:
        return {bot: f"{self.folder}bots/{slug(bot)}.html" for bot in self.rows}

    @cached_property
    def matches(self) -> dict[str, PlayedMatch]:
        """Those that count, by id. The best-placed tables come first."""
        places = {bot: place for place, bot in enumerate(self.rows)}
        played = [
            PlayedMatch(match, self._parts[match.id])
            for match in self.season.matches()
            if match.id in self._parts
        ]
        played.sort(key=lambda match: sorted((places[bot] for bot in match.bots), reverse=True))
        return {match.match.id: match for match in played}

    @cached_property
    def matches_of(self) -> dict[str, list[PlayedMatch]]:
        """By bot, those against its best-placed opponents first."""
        places = {bot: place for place, bot in enumerate(self.rows)}
        found: dict[str, list[PlayedMatch]] = {bot: [] for bot in self.rows}
        for match in sorted(self.matches.values(), key=lambda one: sum(places[bot] for bot in one.bots)):
            for bot in match.bots:
                found[bot].append(match)
        return found

    def records(self, match: PlayedMatch) -> Iterator[GameRecord]:
        return self._store.records(self.season, match.match, *match.parts)

    def record(self, game: str) -> GameRecord | None:
        if (match := self.matches.get(game.partition("-")[0])) is None:
            return None
        return next((record for record in self.records(match) if record.id == game), None)

    @cached_property
    def _parts(self) -> dict[str, list[Part]]:
        return self._store.parts(self.season)

    @cached_property
    def _rated(self) -> Standings:
        return season_standings(self._ladder.name, self.season, self._parts, self._ladder.file.anchor)


def oldest_first(ladder: Ladder, store: Store, seasons: Sequence[Season], live: bool) -> list[PublicSeason]:
    """The labelled seasons, and then the open ladder that was played last."""
    public: list[PublicSeason] = []
    for season in sorted((one for one in seasons if one.label is not None), key=lambda one: one.number):
        public.append(PublicSeason(ladder, store, season, public[-1] if public else None, live))
    if ladder_season := next((season for season in seasons if season.label is None), None):
        public.append(PublicSeason(ladder, store, ladder_season, None, live))
    return public
