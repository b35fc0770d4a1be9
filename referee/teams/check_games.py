"""Keeps the games of an upload's failed check as an export, so that its team can reproduce the fault."""

from attrs import evolve

from referee.admission.check_session import FaultedGames
from referee.play.setup import Setup
from referee.sandbox.spec import SandboxKind
from referee.season.conditions import conditions_of
from referee.season.game_record import record_of
from referee.season.plan import Table
from referee.season.season import Match
from referee.settings import to_json
from referee.store.teams import Teams, Upload

_OPPONENT = "(random moves)"


def keep_check_games(
    teams: Teams, setup: Setup, sandbox: SandboxKind, upload: Upload, games: FaultedGames
) -> None:
    """As one leg of a match, in which one process played every deal."""
    assert upload.digest
    seats, conditions = range(setup.game.players), evolve(conditions_of(setup, sandbox), duplicate=True)
    bots = tuple(upload.team if seat == games.seat else _OPPONENT for seat in seats)
    digests = tuple(upload.digest if seat == games.seat else "" for seat in seats)
    seeds = [games.seed if seat == games.seat else 0 for seat in seats]
    match = Match(games.deal_keys[0][:8].hex(), Table(bots, 0), digests, 0, b"")
    records = (
        evolve(
            record_of(conditions, match, 0, deal, [0] * len(seats), played), seeds=seeds, deal_key=key.hex()
        )
        for deal, (key, played) in enumerate(zip(games.deal_keys, games.played, strict=True))
    )
    teams.save_check_games(upload, b"".join(to_json(record) + b"\n" for record in records))
