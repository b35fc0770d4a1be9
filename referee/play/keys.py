"""What a match's key gives. Deal keys and seeds can be published without giving away each other."""

from referee.games.chance import derive
from referee.wire.messages import SEED_RANGE


def deal_key(match_key: bytes, deal: int, leg: int, duplicate: bool) -> bytes:
    """Duplicate deals are the same in every leg."""
    return derive(match_key, "deal", deal) if duplicate else derive(match_key, "deal", deal, "leg", leg)


def bot_seed(match_key: bytes, leg: int, seat: int, deal: int) -> int:
    """For the process that starts in this seat before this deal."""
    return int.from_bytes(derive(match_key, "seed", leg, seat, deal)) % SEED_RANGE
