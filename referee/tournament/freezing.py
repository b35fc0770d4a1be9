"""Fixes a listed season's entries at its deadline.

- Each team enters its last passing upload from before the deadline, however late the check is done.
- The freeze waits for each team's newest such upload, and for no more. If that one fails and older ones are
  still unchecked, or if its check has to be postponed, the team is *awaited*: the others start, and it joins
  once its entry is known.
- A freeze is made once. After that only an awaited entry or a ruling changes it.
"""

from collections.abc import Collection
from datetime import datetime

import attrs

from referee.errors import InputError, RefereeError
from referee.ladder.entrants import find_bots, read_field
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.notices import Notify
from referee.season.plan import Entry, entry_of
from referee.season.season import Season
from referee.season.standings import season_standings
from referee.store.results import Store
from referee.store.teams import Freeze, Teams, open_teams
from referee.teams.pending import deciding_uploads, holding_up
from referee.text import counted
from referee.tournament.deadlines import due_seasons
from referee.tournament.reading import is_finished


class ChecksPending(RefereeError):
    """A deadline has passed, but an upload from before it has no verdict yet."""


def freeze_of(
    ladder: Ladder, store: Store, label: str | None, notify: Notify, save: bool = True
) -> Freeze | None:
    """None for a season with no deadline. The first call after one freezes the entries for all later calls."""
    if label is None:
        return None
    with open_teams(ladder.folder) as teams:
        stored = teams.frozen(label)
    if not (stored.awaited if stored else ladder.listed(label)):
        return stored
    with open_teams(ladder.folder, write=True) as teams:
        if stored:
            with teams.alone():
                freeze = _with_awaited_entries(teams, teams.frozen(label) or stored)
                if save:
                    teams.amend_freeze(label, freeze)
            return freeze
        listed = ladder.listed(label)
        assert listed
        freeze = _draw_up(ladder, store, teams, listed, notify)
        if save:
            teams.freeze(label, freeze, listed.hidden)
            notify(f"Season {label}: froze {counted(len(freeze.entries), 'entry', 'entries')}.")
        return freeze


def best_of(store: Store, teams: Teams, season: Season, among: Collection[str], places: int) -> set[str]:
    """Those of `among` who ranked best in the season, with all who tie for the last place."""
    rows = season_standings("", season, store.parts(season), None).rows
    renamed = teams.renamed()
    ranked = {renamed.get(row.rating.bot, row.rating.bot): row.rank for row in rows if row.rank}
    ranks = {bot: rank for bot in among if (rank := ranked.get(renamed.get(bot, bot)))}
    cut = max(sorted(ranks.values())[:places], default=0)
    return {bot for bot, rank in ranks.items() if rank <= cut}


def _draw_up(ladder: Ladder, store: Store, teams: Teams, listed: ListedSeason, notify: Notify) -> Freeze:
    if listed not in due_seasons(ladder):
        raise InputError(
            f"The season {listed.label} takes entries until {listed.deadline.isoformat()}."
            " Wait for that, or move its deadline."
        )
    with teams.alone():  # waits for any upload whose time is being taken
        pending = holding_up(teams, listed.due)
        awaited = {upload.team for upload in deciding_uploads(teams, listed.due)}
        uploads = {team: upload for team, upload in teams.current(listed.due).items() if team not in awaited}
    if pending:
        raise ChecksPending(
            f"The season {listed.label} waits for the check of {counted(len(pending), 'upload')} from before its"
            " deadline. `referee serve` runs the checks, and `referee status` shows whose they are."
        )
    field = read_field(ladder, find_bots(ladder, notify), ladder.shelf, uploads)
    entries = tuple(map(entry_of, field.entrants))
    versions = {
        entry.bot: uploads[entry.bot].version for entry in entries if entry.bot in uploads and not entry.house
    }
    awaited -= {entry.bot for entry in entries}  # a bot of the ladder file has that name
    freeze = Freeze(
        listed.deadline.isoformat(), entries, tuple(field.excluded), versions, tuple(sorted(awaited))
    )
    return _only_the_best(ladder, store, teams, listed, listed.best, freeze) if listed.best else freeze


def _only_the_best(
    ladder: Ladder, store: Store, teams: Teams, listed: ListedSeason, places: int, freeze: Freeze
) -> Freeze:
    label = ladder.file.seasons[ladder.file.seasons.index(listed) - 1].label
    before = store.labelled(label)
    if before is None or not is_finished(store, before):
        raise RefereeError(
            f"The season {listed.label} takes the best of {label}, which is not played to its end. Play that first."
        )
    entered = (
        {entry.bot for entry in freeze.entries} | {left.bot for left in freeze.excluded} | {*freeze.awaited}
    )
    best = best_of(store, teams, before, entered, places)
    return attrs.evolve(
        freeze,
        entries=tuple(entry for entry in freeze.entries if entry.bot in best),
        excluded=tuple(left for left in freeze.excluded if left.bot in best),
        versions={team: version for team, version in freeze.versions.items() if team in best},
        awaited=tuple(team for team in freeze.awaited if team in best),
        drawn_from=label,
        reserves=tuple(entry for entry in freeze.entries if entry.bot not in best),
    )


def _with_awaited_entries(teams: Teams, freeze: Freeze) -> Freeze:
    """A team that was renamed meanwhile joins under the name that it was frozen with."""
    deadline, renamed = datetime.fromisoformat(freeze.deadline), teams.renamed()
    undecided, passed = {upload.team for upload in deciding_uploads(teams, deadline)}, teams.current(deadline)
    names_now = {team: renamed.get(team, team) for team in freeze.awaited}
    joining = {team: passed[now] for team, now in names_now.items() if now in passed and now not in undecided}
    return attrs.evolve(
        freeze,
        entries=(
            *freeze.entries,
            *(Entry(team, upload.digest) for team, upload in joining.items() if upload.digest),
        ),
        versions=freeze.versions | {team: upload.version for team, upload in joining.items()},
        awaited=tuple(team for team, now in names_now.items() if now in undecided),
    )
