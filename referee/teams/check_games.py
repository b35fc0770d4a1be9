"""Keeps the games of an upload's failed check as an export, so that its team can reproduce the fault."""

from referee.admission.check_session import FaultedGames
from referee.play.setup import Setup
from referee.season.game_record import FORMAT, GameRecord, game_id
from referee.settings import to_json
from referee.store.teams import Teams, Upload

_OPPONENT = "(random moves)"


def keep_check_games(teams: Teams, setup: Setup, sandbox: str, upload: Upload, games: FaultedGames) -> None:
    """As one leg of a match, in which one process played every deal."""
    assert upload.digest
    match, own = games.deal_keys[0][:8].hex(), [seat == games.seat for seat in range(games.game.players)]
    records = (
        GameRecord(
            format=FORMAT,
            id=game_id(match, deal, 0),
            match=match,
            deal=f"{match}-{deal}",
            deal_number=deal,
            leg=0,
            bots=[upload.team if is_own else _OPPONENT for is_own in own],
            digests=[upload.digest if is_own else "" for is_own in own],
            scores=played.scores,
            ranks=played.ranks,
            seeds=[games.seed if is_own else 0 for is_own in own],
            started_at=[0] * len(own),
            forfeited=played.forfeits,
            game=games.game.name,
            game_version=setup.game.version,
            game_digest=games.game.digest,
            rules=games.game.rules,
            limits=setup.limits,
            sandbox=sandbox,
            deal_key=key.hex(),
            actions=played.actions,
            time_left=[list(change) for change in played.time_left],
        )
        for deal, (key, played) in enumerate(zip(games.deal_keys, games.played, strict=True))
    )
    teams.save_check_games(upload, b"".join(to_json(record) + b"\n" for record in records))
