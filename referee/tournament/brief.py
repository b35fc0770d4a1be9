"""What a season is to be, as of now: its set-up, its terms and its entrants. Reading that saves nothing.

The ladder file describes the open ladder, a season that has not begun, and one that is run by hand. A listed
season that has begun is described by what is stored of it, since the file may have moved on to the next one.
"""

import difflib
from pathlib import Path

import trio
from attrs import evolve, frozen

from referee.bots.entrant import Entrant
from referee.errors import InputError, RefereeError, blaming
from referee.ladder.entrants import (
    Field,
    described,
    divisions_of,
    find_bots,
    find_uploads,
    from_shelf,
    read_field,
    require_known_names,
)
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason, parse_budget
from referee.play.setup import Setup, set_up
from referee.season.formats import require_possible
from referee.season.season import Season
from referee.season.terms import Budget, Excluded, Gauntlet, Lineup, Origin, Terms, entry_of
from referee.store.results import Store
from referee.store.teams import Upload, open_teams
from referee.text import Notify, printable
from referee.tournament.drawing import drawn_now, unfinished_source
from referee.tournament.freezing import uploads_at_deadline, with_awaited_entries


@frozen
class Brief:
    label: str | None
    setup: Setup
    terms: Terms
    entrants: list[Entrant]  # by name; also the reserves
    unreadable: list[Excluded]  # entries whose stored files are no longer taken for a bot
    season: Season | None  # the labelled season, as it was stored


async def read_brief(
    ladder: Ladder,
    store: Store,
    label: str | None,
    shelf: Path,
    notify: Notify,
    by_hand: bool,
    recheck: bool = False,
) -> Brief:
    """New sources go on `shelf`. With `recheck`, a bot that was left out is recognised anew."""
    season, listed = store.labelled(label) if label else None, ladder.listed(label)
    setup, field = ladder.setup_of(label), Field([], [])
    if season and season.closed:
        raise InputError(f"The season {label} is closed. Start another, or read it with `referee standings`.")
    if season and (listed or season.terms.deadline or season.terms.origin or not by_hand):
        setup, terms = setup_as_begun(ladder, season), terms_now(ladder, season)
    elif label and (freeze := store.unbegun().get(label)):
        terms = _terms_of(ladder, label, Lineup(described(ladder, freeze.entries)))
        terms = freeze.applied_to(terms)
        terms = evolve(terms, lineup=with_awaited_entries(ladder, terms.lineup, terms.deadline))
    elif listed:
        terms, field = await _listed_terms(ladder, store, listed, shelf, notify)
    else:
        if label and not season:
            _require_new(label, store.labels(), [one.label for one in ladder.file.seasons], by_hand)
        lineup, field = await _read_lineup(
            ladder, shelf, {} if season else find_uploads(ladder), lambda _: None
        )
        terms = _terms_of(ladder, label, lineup)
        if season:
            terms = _continued(ladder, season, terms, notify)
            setup = evolve(setup, duplicate=setup.duplicate or season.conditions.duplicate)
    with blaming(ladder.path):
        if not season or terms != season.terms:
            require_possible(terms, setup.game.players)
    field = _entrants(ladder, store, terms, season, field, recheck)
    return Brief(label, setup, terms, field.entrants, field.excluded, season)


def terms_now(ladder: Ladder, season: Season) -> Terms:
    """A begun season's, with any entry that it was waiting for, and any size that its listing now gives it."""
    terms, listed = season.terms, ladder.listed(season.label)
    terms = evolve(terms, lineup=with_awaited_entries(ladder, terms.lineup, terms.deadline))
    if listed is None:
        return terms
    terms = evolve(terms, hidden=terms.hidden or listed.hidden)
    if not isinstance(budget := terms.format, Budget):
        return evolve(terms, deals=listed.deals or terms.deals)
    games, seconds = parse_budget(listed.budget) if listed.budget else (budget.games, budget.seconds)
    return evolve(terms, format=Budget(games, seconds, listed.places or budget.places))


def _terms_of(ladder: Ladder, label: str | None, lineup: Lineup) -> Terms:
    listed = ladder.listed(label)
    return Terms(
        lineup,
        ladder.format_of(label),
        ladder.deals_of(label, len(lineup.entries)),
        ladder.rank_by,
        anchor=ladder.file.anchor,
        divisions=divisions_of(ladder),
        deadline=listed.deadline.isoformat() if listed and listed.deadline else None,
        hidden=bool(listed and listed.hidden),
    )


async def _read_lineup(
    ladder: Ladder, shelf: Path, uploads: dict[str, Upload], notify: Notify
) -> tuple[Lineup, Field]:
    require_known_names(ladder)
    # In a thread, so that Ctrl-C need not wait for a large field.
    field = await trio.to_thread.run_sync(
        read_field, ladder, find_bots(ladder, notify), shelf, uploads, abandon_on_cancel=True
    )
    versions = {(team, upload.digest): upload.version for team, upload in uploads.items()}
    entries = [
        evolve(entry_of(bot), upload=None if bot.house else versions.get((bot.name, bot.digest)))
        for bot in field.entrants
    ]
    return Lineup(described(ladder, entries), tuple(sorted(field.excluded, key=lambda left: left.bot))), field


async def _listed_terms(
    ladder: Ladder, store: Store, listed: ListedSeason, shelf: Path, notify: Notify
) -> tuple[Terms, Field]:
    lineup, field = Lineup(), Field([], [])
    if listed.deadline:
        uploads, awaited = uploads_at_deadline(ladder, listed)
        lineup, field = await _read_lineup(ladder, shelf, uploads, notify)
        lineup = Lineup(awaited=tuple(awaited)) | lineup  # a bot of the ladder file may have the name
    else:
        require_known_names(ladder)
    terms: Terms | None = _terms_of(ladder, listed.label, lineup)
    assert terms
    members = terms.divisions[listed.division] if listed.division else None
    if listed.from_:
        terms = drawn_now(ladder, store, evolve(terms, origin=Origin(listed.from_, listed.ranks, members)))
        if terms is None:
            raise RefereeError(
                f"The season {listed.label} cannot begin. {unfinished_source(listed.from_)} Play that first."
            )
    elif members is not None:
        rivals = [entry.bot for entry in lineup.entries if entry.house and isinstance(terms.format, Gauntlet)]
        terms = evolve(terms, lineup=lineup.only({*members, *rivals}))
    return evolve(terms, deals=ladder.deals_of(listed.label, len(terms.lineup.entries))), field


def _continued(ladder: Ladder, season: Season, wanted: Terms, notify: Notify) -> Terms:
    """A season that is run by hand follows the file's own bots and settings. No mishap takes an entry out of it."""
    old = season.terms
    if type(wanted.format) is not type(old.format):
        key = "budget" if Budget in (type(wanted.format), type(old.format)) else "format"
        raise InputError(
            f"{key}: the season {season.label} was begun as a {old.format.kind}, and the file asks for a"
            f" {wanted.format.kind}. Change it back, or start a new season."
        )
    with open_teams(ladder.folder) as teams:
        uploaded = {*(team.name for team in teams.all()), *teams.renamed()} - wanted.lineup.names
    broken = {left.bot for left in wanted.lineup.refused} & {entry.bot for entry in old.lineup.entries}
    for left in wanted.lineup.only(broken).refused:
        notify(
            f"{printable(left.bot)} plays on in its stored version, since its files cannot be entered. {left.reason}"
        )
    kept = old.lineup.only({*uploaded, *broken, *season.disqualified})
    kept = evolve(kept, entries=described(ladder, kept.entries))
    deals = old.deals if season.plan.stages else wanted.deals
    return evolve(wanted, lineup=wanted.lineup | kept, deals=deals, method=old.method, hidden=old.hidden)


def _entrants(
    ladder: Ladder, store: Store, terms: Terms, season: Season | None, read: Field, recheck: bool
) -> Field:
    """A labelled season goes on building each version as it first did, or as the one that it is drawn from did."""
    source = store.labelled(terms.origin.season) if terms.origin and not terms.deadline else None
    recipes = {
        digest: recipe
        for one in (source, season)
        if one
        for digest, recipe in store.builds.recipes(one).items()
    }
    if season and recheck:
        for entry in terms.lineup.only([left.bot for left in season.plan.left_out]).entries:
            recipes.pop(entry.digest, None)
    fresh = {(bot.name, entry_of(bot).digest): bot for bot in read.entrants}
    entries = terms.entered.entries
    stored = from_shelf(
        ladder, [entry for entry in entries if (entry.bot, entry.digest) not in fresh], recipes
    )
    entrants = [
        evolve(bot, recipe=recipes.get(entry.digest, bot.recipe))
        for entry in entries
        if (bot := fresh.get((entry.bot, entry.digest)))
    ]
    return Field(sorted([*entrants, *stored.entrants], key=lambda bot: bot.name), stored.excluded)


def _require_new(label: str, begun: list[str], listed: list[str], by_hand: bool) -> None:
    """A slip of the finger must not start a public season with the entries of a hidden one."""
    if not by_hand:
        raise RefereeError("Its freeze is void, and the ladder file no longer lists it.")
    known = {other.casefold(): other for other in listed}
    meant = [other for other in begun if other.casefold() == label.casefold()]
    if meant := meant or [known[near] for near in difflib.get_close_matches(label.casefold(), known, 1, 0.8)]:
        raise InputError(
            f"--season: there is no season called {label}. Did you mean {meant[0]}?"
            " A new season needs a label that cannot be mistaken for another."
        )


def setup_as_begun(ladder: Ladder, season: Season) -> Setup:
    """Only what belongs to the machine, such as its base image, still comes from the file."""
    conditions, sandbox = season.conditions, ladder.setup.sandbox
    docker = evolve(sandbox.docker, runtime=conditions.runtime)
    setup = set_up(conditions.game, conditions.limits, evolve(sandbox, docker=docker), conditions.duplicate)
    if setup.game.version != conditions.game_version:
        raise RefereeError(
            f"The season {season.label} was begun with version {conditions.game_version} of the game. Install that"
            " again, or move the season to the new one with `referee rule FILE patch`."
        )
    return evolve(setup, game_spec=conditions.game)
