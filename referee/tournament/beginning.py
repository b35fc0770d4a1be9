"""Finds the stored season that a brief continues, or begins one, and saves its terms."""

from attrs import evolve

from referee.errors import InputError
from referee.ladder.file import Ladder
from referee.sandbox.spec import SandboxKind
from referee.season import commitment
from referee.season.conditions import conditions_of
from referee.season.season import Season, new_key
from referee.season.terms import Terms, entry_of
from referee.store.results import Store
from referee.text import Notify, counted, printable
from referee.tournament.brief import Brief
from referee.tournament.reading import differences, open_ladder_for


class Outdated(Exception):
    """A ruling or a verdict has changed the season since it was read, so it must be read again."""


def begin(ladder: Ladder, store: Store, brief: Brief, sandbox: SandboxKind, notify: Notify) -> Season:
    """For a season with a deadline, this is its freeze."""
    with store.alone():
        if brief.label and not (
            store.is_current(brief.season) if brief.season else not store.labelled(brief.label)
        ):
            raise Outdated
        season = find_season(ladder, store, brief, sandbox)
        if not season.number:
            _tell_of_new(store, season, notify)
            season = store.add_season(season, seeded=ladder.file.seed is not None)
        checked = brief.terms.lineup.awaited != season.terms.lineup.awaited
        reason = (
            "A check from before the deadline has ended." if checked else "The organiser changed the ladder."
        )
        amended = store.amend(season, continued_terms(season, brief), reason)
        for ruling in amended.rulings[len(season.rulings) :]:
            notify(f"Recorded as a ruling: {printable(ruling.summary)}.")
        recipes = {entry_of(bot).digest: bot.recipe for bot in brief.entrants}
        if season.label and not recipes.items() <= store.builds.recipes(season).items():
            store.builds.save_recipes(season, recipes)
    return amended


def continued_terms(season: Season, brief: Brief) -> Terms:
    """The length of a budget's matches is fixed by its first stage."""
    return evolve(brief.terms, deals=season.terms.deals) if season.plan.stages else brief.terms


def find_season(ladder: Ladder, store: Store, brief: Brief, sandbox: SandboxKind) -> Season:
    """The season to continue, or a new one, with the number 0, that is not saved yet."""
    conditions, label = conditions_of(brief.setup, sandbox), brief.label
    key = new_key(ladder.file.seed, label, len(store.annulments(label)))
    if label is None:
        found = open_ladder_for(ladder, store, [conditions])
        return found or Season(0, None, conditions, key, brief.terms)
    if brief.season is None:
        committed = commitment.encoded(commitment.commitment_to(brief.terms, conditions.fingerprint))
        return Season(0, label, conditions, key + committed.encode(), brief.terms)
    begun = brief.season.conditions
    if changed := begun.differences(evolve(conditions, game=conditions.game.continuing(begun.game))):
        patch = " To mend a bug in its game, use `referee rule FILE patch`." if "game" in changed else ""
        raise InputError(
            f"The season {label} was begun with another {' and '.join(changed)} setting, and results never mix."
            f" Change it back, or start a new season.{patch}"
        )
    return brief.season


def _tell_of_new(store: Store, season: Season, notify: Notify) -> None:
    if season.terms.deadline:
        notify(f"Season {season.label}: froze {counted(len(season.entries), 'entry', 'entries')}.")
    elif season.label is None and (last := store.last_open_ladder()):
        changed = differences(last, season.conditions, season.terms.format) or ["seed"]
        undo = (
            "Add duplicate = true to the file"
            if changed == ["duplicate"] and last.conditions.duplicate
            else "Change it back"
        )
        notify(
            f"The earlier results have another {' and '.join(changed)} setting, so these start afresh."
            f" {undo} to read or continue them."
        )
