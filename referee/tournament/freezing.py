"""Finds out which upload each team enters at a deadline.

- Each team enters its last passing upload from before the deadline, however late the check is done.
- The freeze waits for each team's newest such upload, and for no more. If that one fails and older ones are
  still unchecked, or if its check has to be postponed, the team is *awaited*: the others start, and it joins
  once its entry is known.
"""

from datetime import UTC, datetime

from referee.errors import InputError, RefereeError
from referee.ladder.entrants import described
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.season.terms import Entry, Lineup
from referee.store.teams import Upload, open_teams
from referee.teams.pending import deciding_uploads, holding_up


class ChecksPending(RefereeError):
    """A deadline has passed, but an upload from before it has no verdict yet."""


def uploads_at_deadline(ladder: Ladder, listed: ListedSeason) -> tuple[dict[str, Upload], set[str]]:
    """Those that are entered, and the teams that are awaited."""
    if datetime.now(UTC) < listed.due:
        raise InputError(
            f"The season {listed.label} takes entries until {(listed.deadline or listed.due).isoformat()}."
            " Wait for that, or move its deadline."
        )
    with open_teams(ladder.folder) as teams:
        if holding_up(teams, listed.due):
            raise ChecksPending(
                f"The season {listed.label} waits for the checks of uploads from before its deadline."
                " `referee serve` runs them, and `referee status` shows whose they are."
            )
        # In this order, a check that ends meanwhile leaves its team awaited, and never with an older version.
        awaited = {upload.team for upload in deciding_uploads(teams, listed.due)}
        return {team: one for team, one in teams.current(listed.due).items() if team not in awaited}, awaited


def with_awaited_entries(ladder: Ladder, lineup: Lineup, deadline: str | None) -> Lineup:
    """A team that was renamed meanwhile joins under the name that it was frozen with."""
    if not (lineup.awaited and deadline):
        return lineup
    with open_teams(ladder.folder) as teams:
        due, renamed = datetime.fromisoformat(deadline), teams.renamed()
        undecided, passed = {upload.team for upload in deciding_uploads(teams, due)}, teams.current(due)
    decided = {
        team: passed.get(now) for team in lineup.awaited if (now := renamed.get(team, team)) not in undecided
    }
    joining = [
        Entry(team, one.digest, upload=one.version) for team, one in decided.items() if one and one.digest
    ]
    return lineup.only(lineup.names - decided.keys()) | Lineup(described(ladder, joining))
