"""What a season is to be: its set-up, its entrants and its size.

The ladder file describes the open ladder, and any season that has not begun. Once a season with a deadline
has begun, it is described by what is stored of it, since the file may have moved on to the next one.
"""

import attrs
from attrs import frozen

from referee.errors import InputError, RefereeError
from referee.ladder.entrants import Field, from_shelf
from referee.ladder.file import Ladder
from referee.play.setup import Setup, set_up
from referee.sandbox.spec import SandboxKind
from referee.season import terms
from referee.season.budget import has_budget, match_length
from referee.season.conditions import conditions_of
from referee.season.plan import Entry, Plan, entry_of, parse_budget
from referee.season.season import Season, new_key
from referee.store.results import Store
from referee.store.teams import Freeze


@frozen
class Brief:
    label: str | None
    setup: Setup
    field: Field
    plan: Plan  # with every entrant, as if all passed their trials, and no tables

    def terms(self, conditions: str) -> terms.Terms:
        awaited = (Entry(team, terms.AWAITED) for team in self.field.awaited)
        return terms.terms_of(self.plan, conditions) | terms.entry_terms(awaited)


def brief_from_file(
    ladder: Ladder, store: Store, label: str | None, field: Field, recheck: bool = False
) -> Brief:
    """A labelled season goes on building each version as it first did, unless `recheck` is set."""
    plan, season = ladder.empty_plan(label), store.labelled(label) if label else None
    if season and not recheck:
        recipes = store.builds.recipes(season)
        entrants = [
            attrs.evolve(bot, recipe=recipes.get(entry_of(bot).digest, bot.recipe)) for bot in field.entrants
        ]
        field = attrs.evolve(field, entrants=entrants)
    setup = ladder.setup_of(label)
    if season:
        setup = attrs.evolve(setup, duplicate=season.conditions.duplicate)
    return _brief(label, setup, field, _continuing(season, plan), ladder.owner_of)


def stored_brief(
    ladder: Ladder, store: Store, label: str, freeze: Freeze | None, recheck: bool = False
) -> Brief:
    """For a season that is frozen, or begun, or both."""
    season = store.labelled(label)
    entered = freeze or (season and season.plan)
    assert entered
    recipes = store.builds.recipes(season) if season else {}
    field = from_shelf(ladder, entered.entries, entered.excluded, {} if recheck else recipes)
    field = Field(
        sorted(field.entrants, key=lambda bot: bot.name), field.excluded, freeze.awaited if freeze else ()
    )
    if season is None:
        return brief_from_file(ladder, store, label, field)
    if not recheck and (
        lost := {entry.bot for entry in season.plan.entries}
        - {bot.name for bot in field.entrants}
        - {*season.disqualified}
    ):
        reasons = " ".join(left.reason for left in field.excluded if left.bot in lost)
        raise RefereeError(
            f"The season {label} has games of {', '.join(sorted(lost))}, which cannot be built now: {reasons}\n"
            "Put the language back in the ladder file."
        )
    plan, owners = (
        (season.plan, season.plan.owner_of)
        if season.plan.deals
        else (ladder.empty_plan(label), ladder.owner_of)
    )
    plan = _continuing(season, resized(ladder, label, plan))
    untried = {
        bot: owner
        for bot, owner in ladder.owner_of.items()
        if all(entry.bot != bot for entry in plan.entries)
    }
    return _brief(label, _setup_as_begun(ladder, season), field, plan, owners | untried)


def resized(ladder: Ladder, label: str, plan: Plan) -> Plan:
    """A begun season's plan, with any size that the season's own entry in the file now gives it."""
    if (listed := ladder.listed(label)) is None:
        return plan
    if not has_budget(plan):
        return attrs.evolve(plan, deals=listed.deals or plan.deals)
    games, seconds = parse_budget(listed.budget) if listed.budget else (plan.budget, plan.budget_seconds)
    return attrs.evolve(plan, budget=games, budget_seconds=seconds, places=listed.places or plan.places)


def find_season(brief: Brief, store: Store, sandbox: SandboxKind, seed: str | None) -> Season:
    """The season to continue, or a new one, with the number 0, that is not saved yet."""
    conditions, label = conditions_of(brief.setup, sandbox), brief.label
    key = new_key(seed, label, len(store.annulments(label)))
    if label is None:
        for season in store.open_ladders(None if seed is None else key):
            if not season.conditions.differences(conditions):
                return season
        return Season(0, None, conditions, key)
    if (found := store.labelled(label)) is None:
        return Season(0, label, conditions, key + terms.encoded(brief.terms(conditions.fingerprint)).encode())
    if found.closed:
        raise InputError(f"The season {label} is closed. Start another, or read it with `referee standings`.")
    if changed := found.conditions.differences(conditions):
        patch = " To mend a bug in its game, use `referee rule FILE patch`." if "game" in changed else ""
        raise InputError(
            f"The season {label} was begun with another {' and '.join(changed)} setting, and results never mix."
            f" Change it back, or start a new season.{patch}"
        )
    return found


def _continuing(season: Season | None, plan: Plan) -> Plan:
    if season is None or not season.plan.deals:
        return plan
    if has_budget(plan) != has_budget(season.plan):
        raise InputError(
            f"budget: the season {season.label} was begun {'with' if has_budget(season.plan) else 'without'} one."
            " Change it back, or start a new season."
        )
    return attrs.evolve(plan, deals=season.plan.deals) if season.plan.stages else plan


def _brief(label: str | None, setup: Setup, field: Field, plan: Plan, owners: dict[str, str]) -> Brief:
    entries = tuple(entry_of(bot, owners.get(bot.name)) for bot in field.entrants)
    excluded = tuple(sorted(field.excluded, key=attrs.astuple))
    deals = plan.deals or match_length(plan.budget, max(len(entries), setup.game.players), setup.game.players)
    return Brief(
        label,
        setup,
        field,
        attrs.evolve(plan, entries=entries, excluded=excluded, deals=deals, tables=(), stages=()),
    )


def _setup_as_begun(ladder: Ladder, season: Season) -> Setup:
    """Only what belongs to the machine, such as its base image, still comes from the file."""
    conditions, sandbox = season.conditions, ladder.setup.sandbox
    docker = attrs.evolve(sandbox.docker, runtime=conditions.runtime)
    setup = set_up(
        conditions.game, conditions.limits, attrs.evolve(sandbox, docker=docker), conditions.duplicate
    )
    if setup.game.version != conditions.game_version:
        raise RefereeError(
            f"The season {season.label} was begun with version {conditions.game_version} of the game. Install that"
            " again, or move the season to the new one with `referee rule FILE patch`."
        )
    return attrs.evolve(setup, game_spec=conditions.game)
