"""The organiser's remedies. Each goes into the season's public record with its reason.

The caller makes each in one transaction, together with the `review` of the seasons drawn from it.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

import attrs

from referee.errors import GameError, InputError, RefereeError
from referee.games import Game
from referee.ladder.entrants import described, divisions_of, from_shelf
from referee.ladder.file import Ladder
from referee.play.resimulation import Mismatch
from referee.play.setup import set_up
from referee.season.qualifying import difference
from referee.season.results import Part
from referee.season.season import Ruling, Season
from referee.season.terms import Entry, Lineup, Terms
from referee.settings import suggestion
from referee.store.database import timestamp
from referee.store.results import Store
from referee.store.teams import open_teams
from referee.text import Notify, counted, printable
from referee.tournament.deadlines import frozen_deadlines
from referee.tournament.drawing import drawn_now, unfinished_source


def make(
    ladder: Ladder,
    store: Store,
    season: Season,
    ruling: str,
    subjects: Sequence[str],
    reason: str,
    notify: Notify,
) -> None:
    """Any ruling but a patch or an unfreeze, by the word and the subjects that `referee rule` takes."""
    match ruling, *subjects:
        case "rematch" | "void", match_id:
            _rule_on_match(store, season, "void" if ruling == "void" else "replay", match_id, reason)
        case "disqualify", bot:
            _disqualify(ladder, store, season, bot, reason, notify)
        case "enter", team, version:
            _enter(ladder, store, season, team, version, reason)
        case _:
            (_redraw if ruling == "redraw" else _keep)(ladder, store, season, reason)


def _disqualify(ladder: Ladder, store: Store, season: Season, bot: str, reason: str, notify: Notify) -> None:
    """Also from each later season that was drawn from this one."""
    if bot in season.disqualified:
        raise InputError(f"{bot} is disqualified already.")
    if bot not in (names := season.terms.lineup.names):
        raise InputError(f"No bot of this season is called {bot}. {suggestion(bot, names)}")
    _record(store, season, ruling := Ruling("disqualify", bot, _given(reason), timestamp()))
    with open_teams(ladder.folder) as teams:
        aliases = set(teams.names_of(teams.renamed().get(bot, bot)))
    for later in drawn_from(store, season.label):
        for name in aliases & later.terms.lineup.names - later.disqualified.keys():
            if later.closed:
                notify(
                    f"{printable(name)} also played in the season {later.label}, which is closed and cannot change."
                )
            else:
                _record(store, later, attrs.evolve(ruling, subject=name))
                notify(f"{printable(name)} is out of the season {later.label} too.")


def _enter(ladder: Ladder, store: Store, season: Season, team: str, version: str, reason: str) -> None:
    """That upload plays in place of the team's entry, whenever it came and whatever its check said."""
    if season.label is None:
        raise InputError(
            "The open ladder always plays each team's last passing upload. Name a season with --season."
        )
    with open_teams(ladder.folder) as teams:
        team = teams.named(teams.renamed().get(team, team))
        uploads, names = {str(one.version): one for one in teams.uploads_of(team)}, teams.names_of(team)
    if (upload := uploads.get(version)) is None:
        raise InputError(
            f"{team} has no version {printable(version)}. `referee teams list` shows its latest."
        )
    lineup = season.terms.lineup
    name = next((name for name in names if name in lineup.names), team)
    entry = Entry(name, upload.digest or "", upload=upload.version)
    if not upload.digest or from_shelf(ladder, [entry]).excluded:
        raise InputError(f"Version {version} of {team} is no bot that could be built. Choose another.")
    if name in season.disqualified or (season.terms.origin and name not in lineup.names):
        raise InputError(f"{team} is disqualified from {season.label}, or did not qualify for it.")
    old = next((one for one in lineup.entries if one.bot == name), None)
    if old and (old.house or old.digest == entry.digest):
        raise InputError(f"{name} is {'a house bot' if old.house else 'entered with those files already'}.")
    entries = (attrs.evolve(entry, owner=old.owner, guest=old.guest),) if old else described(ladder, [entry])
    store.amend(season, attrs.evolve(season.terms, lineup=lineup | Lineup(entries)), _given(reason))


def _redraw(ladder: Ladder, store: Store, season: Season, reason: str) -> None:
    """Takes its entrants again. Members of its division are those that the ladder file names now."""
    terms, listed = season.terms, ladder.listed(season.label)
    if terms.origin and terms.origin.members is not None and listed and listed.division:
        divisions = divisions_of(ladder)
        origin = attrs.evolve(terms.origin, members=divisions[listed.division])
        terms = attrs.evolve(terms, origin=origin, divisions=divisions)
    now = _drawn_now(ladder, store, season, terms)
    if now.lineup == season.terms.lineup and now.format == season.terms.format and not season.doubt:
        raise InputError(
            f"The season {season.label} has those who qualify already. There is nothing to redraw."
        )
    store.amend(season, now, _given(reason))


def _keep(ladder: Ladder, store: Store, season: Season, reason: str) -> None:
    """Its entrants stay, though others qualify now."""
    origin, now = season.terms.origin, _drawn_now(ladder, store, season, season.terms)
    if not (origin and now.origin and difference(season, now)):
        raise InputError(
            f"The season {season.label} has those who qualify already. There is nothing to decide."
        )
    season = store.add_ruling(season, Ruling("keep", origin.season, _given(reason), timestamp()))
    origin = attrs.evolve(origin, qualified=now.origin.qualified, kept=True)
    store.amend(season, attrs.evolve(season.terms, origin=origin), reason)


class Patch:
    """Moves a season to the code that the ladder file names now. Its rules, limits and deals stay.

    A played match stands if the new code gives the same games. Making a patch finds those that it does not,
    which takes long and so is done with no lock.
    """

    def __init__(self, ladder: Ladder, store: Store, season: Season) -> None:
        old = season.conditions
        spec = attrs.evolve(
            ladder.setup_of(season.label).game_spec, players=old.game.players, rules=old.game.rules
        )
        self._game = game = set_up(spec, old.limits, ladder.setup.sandbox).game
        self._new = old.patched(spec, game.version)
        if season.label is None:
            raise InputError(
                "The open ladder needs no patch: with new code, it starts new results by itself."
            )
        if spec.name != old.game.name or (game.worst_score is not None) != old.margin:
            raise InputError(
                f"The ladder file's game is not a version of {old.game.name}. Start a new season for it."
            )
        if "game" not in old.differences(self._new):
            raise InputError(
                f"The game is as the season has it, {old.code}. Fix it first."
                " A mended viewer or rules page needs no patch."
            )
        self._checked = {part.number for parts in store.parts(season).values() for part in parts}
        self._changed = set(_changed_matches(store, season, game, ()))

    def apply(self, store: Store, season: Season, reason: str, rematch: bool, notify: Notify) -> None:
        """What a running player has saved meanwhile is checked now."""
        changed = self._changed | {*_changed_matches(store, season, self._game, self._checked)}
        changed -= {*season.ruled("replay"), *season.ruled("void")}
        matches = counted(len(changed), "played match", "played matches")
        if changed and not rematch:
            raise InputError(
                f"The new code changes {matches}, which would be played again. Nothing was recorded."
                " If you mean that, add --rematch. With --dry-run it says first what would happen."
            )
        _record(store, season, Ruling("patch", self._new.code, _given(reason), timestamp()))
        store.update(season, conditions=self._new)
        for match_id in sorted(changed):
            _record(
                store, season, Ruling("replay", match_id, "The patched game goes otherwise.", timestamp())
            )
        notify(f"The new code changes {matches}.")


def void_freeze(store: Store, label: str, reason: str) -> None:
    """The season starts over as the ladder file then lists it, with a new secret."""
    frozen = {label: deadline.isoformat() for label, deadline in frozen_deadlines(store).items()}
    frozen = {
        label: one.origin.season for label, one in store.terms_by_label().items() if one.origin
    } | frozen
    if label not in frozen:
        raise InputError(
            f"--season: {printable(label)} is not frozen. The frozen seasons are: {', '.join(frozen) or 'none'}."
        )
    if (season := store.labelled(label)) and season.closed:
        raise RefereeError(f"The season {label} is closed, and its record cannot change.")
    if later := drawn_from(store, label):
        raise InputError(f"The season {later[-1].label} was drawn from {label}. Unfreeze that one first.")
    store.annul(label, Ruling("unfreeze", frozen[label], _given(reason), timestamp()))


def drawn_from(store: Store, label: str | None) -> list[Season]:
    """The seasons that took their entrants from this one, directly or not. Oldest first."""
    chain = [label]
    for later, terms in store.terms_by_label().items():
        if terms.origin and terms.origin.season in chain:
            chain.append(later)
    return [store.season(later) for later in chain[1:]]


def _drawn_now(ladder: Ladder, store: Store, season: Season, terms: Terms) -> Terms:
    if terms.origin is None:
        raise InputError(
            f"The season {season.label or '(open ladder)'} was not drawn from another. Check --season."
        )
    if (now := drawn_now(ladder, store, terms)) is None:
        raise RefereeError(f"{unfinished_source(terms.origin.season)} Play that first.")
    return now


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
        for record in store.records(season, store.match_of(season, part), part):
            for _ in record.steps(game):
                pass
    except (Mismatch, GameError):
        return False
    return True


def _rule_on_match(
    store: Store, season: Season, kind: Literal["replay", "void"], match_id: str, reason: str
) -> None:
    """`match_id` may be the start of a match's id, or the id of one of its games."""
    start, parts = match_id.partition("-")[0], store.parts(season)
    tried = {*parts, *(one.match for one in season.set_aside)}
    found = [match for match in season.matches() if match.id.startswith(start) and match.id in tried]
    if not start or len(found) != 1:
        raise InputError(
            f"{'Several' if start and found else 'No'} played matches of this season have an id like {match_id}."
            " `referee export`, `referee logs` and `referee status` show the ids."
        )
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
    store.add_ruling(season, ruling)
    store.take_up(season, settled)
