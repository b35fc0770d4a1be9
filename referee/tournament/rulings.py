"""The organiser's remedies. Each goes into the season's public record with its reason."""

from collections.abc import Collection, Iterator
from typing import Literal

import attrs

from referee.errors import GameError, InputError, RefereeError
from referee.games import Game
from referee.ladder.file import Ladder
from referee.notices import Notify
from referee.play.resimulation import Mismatch, resimulate
from referee.play.setup import set_up
from referee.season import terms
from referee.season.game_record import match_records
from referee.season.plan import Excluded
from referee.season.results import Part
from referee.season.season import Ruling, Season
from referee.settings import suggestion
from referee.store.database import timestamp
from referee.store.results import Store
from referee.store.teams import Teams, open_teams
from referee.text import counted, printable
from referee.tournament.deadlines import season_sources
from referee.tournament.freezing import best_of


def order_rematch(store: Store, season: Season, match_id: str, reason: str) -> None:
    """`match_id` may be the start of a match's id, or the id of one of its games."""
    _rule_on_match(store, season, "replay", match_id, reason)


def void_match(store: Store, season: Season, match_id: str, reason: str) -> None:
    """It does not count, and nothing is played in its place."""
    _rule_on_match(store, season, "void", match_id, reason)


def disqualify(ladder: Ladder, store: Store, season: Season, bot: str, reason: str, notify: Notify) -> None:
    """Also from each later season that was drawn from this one, where the next best takes its place."""
    if bot in season.disqualified:
        raise InputError(f"{bot} is disqualified already.")
    if bot not in (names := _names_in(season)):
        raise InputError(f"No bot of this season is called {bot}. {suggestion(bot, names)}")
    ruling = Ruling("disqualify", bot, _given(reason), timestamp())
    if season.label is None:
        _record(store, season, ruling)
        return
    with open_teams(ladder.folder, write=True) as teams, store.alone(), teams.alone():
        _record(store, season, ruling)
        _pass_on(ladder, store, teams, season.label, ruling, notify)


def patch_game(ladder: Ladder, store: Store, season: Season, reason: str, notify: Notify) -> None:
    """Moves a season to the code that the ladder file names now. Its rules, limits and deals stay.

    A played match stands if the new code gives the same games, and is otherwise played again.
    """
    old, ruling_reason = season.conditions, _given(reason)
    spec = attrs.evolve(ladder.setup.game_spec, players=old.game.players, rules=old.game.rules)
    game = set_up(spec, old.limits, ladder.setup.sandbox).game
    new = old.patched(spec, game.version)
    if season.label is None:
        raise InputError("The open ladder needs no patch: with new code, it starts new results by itself.")
    if spec.name != old.game.name or (game.worst_score is not None) != old.margin:
        raise InputError(
            f"The ladder file's game is not a version of {old.game.name}. Start a new season for it."
        )
    if new.code == old.code:
        raise InputError(f"The game is as the season has it, {old.code}. Fix it first.")
    # The long part holds no lock. What a running player saves meanwhile is checked under it.
    checked = {part.number for parts in store.parts(season).values() for part in parts}
    changed = set(_changed_matches(store, season, game, ()))
    with store.alone():
        changed.update(_changed_matches(store, store.reread(season), game, checked))
        _record(store, season, Ruling("patch", new.code, ruling_reason, timestamp()))
        store.save_conditions(season, new)
        for match_id in sorted(changed):
            _record(
                store, season, Ruling("replay", match_id, "The patched game goes otherwise.", timestamp())
            )
    notify(f"The new code changes {counted(len(changed), 'played match', 'played matches')}.")


def void_freeze(ladder: Ladder, store: Store, label: str, reason: str) -> None:
    """The season starts over at the deadline that the ladder file then gives it, with a new secret."""
    with open_teams(ladder.folder, write=True) as teams, store.alone(), teams.alone():
        if (freeze := teams.frozen(label)) is None:
            frozen = ", ".join(teams.frozen_deadlines()) or "none"
            raise InputError(f"--season: {printable(label)} is not frozen. The frozen seasons are: {frozen}.")
        if (season := store.labelled(label)) and season.closed:
            raise RefereeError(f"The season {label} is closed, and its record cannot change.")
        if drawn := _drawn_from(ladder, teams, label):
            raise InputError(f"The season {drawn[0]} was drawn from {label}. Unfreeze that one first.")
        store.annul(label, Ruling("unfreeze", freeze.deadline, _given(reason), timestamp()))
        teams.unfreeze(label)


def _drawn_from(ladder: Ladder, teams: Teams, label: str) -> list[str]:
    """The frozen seasons that took this one's best."""
    sources = season_sources(ladder, teams)
    return [later for later in teams.frozen_deadlines() if sources.get(later) == label]


def _pass_on(ladder: Ladder, store: Store, teams: Teams, label: str, ruling: Ruling, notify: Notify) -> None:
    renamed = teams.renamed()
    for later in _drawn_from(ladder, teams, label):
        freeze, season = teams.frozen(later), store.labelled(later)
        assert freeze
        frozen = [
            *(one.bot for one in (*freeze.entries, *freeze.reserves)),
            *(left.bot for left in freeze.excluded),
            *freeze.awaited,
        ]
        names_now = {
            renamed.get(name, name): name for name in frozen
        }  # it may have been renamed between the two
        bot = names_now.get(renamed.get(ruling.subject, ruling.subject), ruling.subject)
        reserves = tuple(entry for entry in freeze.reserves if entry.bot != bot)
        entries = tuple(entry for entry in freeze.entries if entry.bot != bot)
        had_a_place = len(entries) < len(freeze.entries) or bot in {
            *freeze.awaited,
            *(left.bot for left in freeze.excluded),
        }
        if not had_a_place or (season and bot in season.disqualified):
            teams.amend_freeze(later, attrs.evolve(freeze, reserves=reserves))
        elif season and season.closed:
            notify(f"{printable(bot)} also played in the season {later}, which is closed and cannot change.")
        else:
            best = best_of(store, teams, store.season(label), {entry.bot for entry in reserves}, 1)
            promoted = tuple(entry for entry in reserves if entry.bot in best)
            left_out = () if season else (Excluded(bot, f"Disqualified: {ruling.reason}"),)
            amended = attrs.evolve(
                freeze,
                entries=entries + promoted,
                excluded=(*(left for left in freeze.excluded if left.bot != bot), *left_out),
                awaited=tuple(team for team in freeze.awaited if team != bot),
                reserves=tuple(entry for entry in reserves if entry.bot not in best),
            )
            teams.amend_freeze(later, amended)
            if season:
                _record(store, season, attrs.evolve(ruling, subject=bot))
            if season and promoted:
                change = terms.encoded(terms.entry_terms(promoted))
                _record(
                    store, season, Ruling("terms", change, f"The next best of {label} moves up.", ruling.time)
                )
            moving_up = f" {printable(', '.join(sorted(best)))} moves up." if best else ""
            notify(f"{printable(bot)} is out of the season {later} too.{moving_up}")
            _pass_on(ladder, store, teams, later, ruling, notify)


def _changed_matches(store: Store, season: Season, game: Game, skipped: Collection[int]) -> Iterator[str]:
    """The played matches that this code does not repeat. `skipped` holds parts' numbers.

    Those of a bot that has left are among them, since they count again if it returns.
    """
    ruled_out = {*season.ruled("replay"), *season.ruled("void")}
    for match, parts in store.parts(season).items():
        if match not in ruled_out and not all(
            part.number in skipped or _repeats(store, season, part, game) for part in parts
        ):
            yield match


def _repeats(store: Store, season: Season, part: Part, game: Game) -> bool:
    try:
        for record in match_records(
            season.conditions, store.match_of(season, part), part.deals, store.games(part)
        ):
            for _ in resimulate(game, bytes.fromhex(record.deal_key), record.played()):
                pass
    except (Mismatch, GameError):
        return False
    return True


def _names_in(season: Season) -> set[str]:
    planned = {entry.bot for entry in season.plan.entries} | {left.bot for left in season.plan.excluded}
    return planned | terms.bots_in(season.committed_terms or {})


def _rule_on_match(
    store: Store, season: Season, kind: Literal["replay", "void"], match_id: str, reason: str
) -> None:
    start, parts = match_id.partition("-")[0], store.parts(season)
    tried = {*parts, *(one.match for one in season.set_aside)}
    found = [match for match in season.matches() if match.id.startswith(start) and match.id in tried]
    if not start or len(found) != 1:
        raise InputError(
            f"{'Several' if start and found else 'No'} played matches of this season have an id like {match_id}."
            " `referee export`, `referee logs` and `referee status` show the ids."
        )
    with store.alone():
        _record(store, season, Ruling(kind, found[0].id, _given(reason), timestamp()))
        if found[0].id not in parts:
            store.keep_unplayed(season, found[0])


def _given(reason: str) -> str:
    if not reason.strip():
        raise InputError("--reason: is empty. Say why, for the public record.")
    return printable(" ".join(reason.split()))


def _record(store: Store, season: Season, ruling: Ruling) -> None:
    """With the ruling go the set-aside matches that it settles."""
    settled = [
        one.match
        for one in season.set_aside
        if ruling.kind == "patch"
        or ruling.subject in (one.bots if ruling.kind == "disqualify" else [one.match])
    ]
    with store.alone():
        store.add_ruling(season, ruling)
        store.take_up(season, settled)
