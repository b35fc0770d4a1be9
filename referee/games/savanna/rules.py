"""The decks, and the rules that need no position."""

from collections.abc import Sequence

from attrs import field, frozen

from referee.errors import InputError
from referee.settings import Invalid, between

KINDS = ("boar", "hyena", "lion")
LIVING_POINTS = 2
DEAD_POINTS = -1
MOST_PLAYERS_WITH_FULL_HANDS = 6


@frozen
class Animals:
    boar: int = field(default=12, validator=between(0, 1000))
    hyena: int = field(default=6, validator=between(0, 1000))
    lion: int = field(default=6, validator=between(0, 1000))

    def deck(self) -> tuple[str, ...]:
        return tuple(kind for kind in KINDS for _ in range(getattr(self, kind)))


@frozen
class Rules:
    hand_size: int = field(default=10, validator=between(1, 1000))
    animals: Animals = Animals()
    food: tuple[int, ...] = tuple(value for value in range(1, 11) for _ in range(7))

    def __attrs_post_init__(self) -> None:
        if not self.animals.deck():
            raise Invalid("animals", "the deck is empty. Give it at least one animal.")
        for card in self.food:
            if not 1 <= card <= 1_000_000:
                raise Invalid("food", f"holds {card}. Use cards from 1 to 1,000,000.")

    def cards_each(self, players: int) -> int:
        """The size of a full hand at this table."""
        if players < 2:
            raise InputError(f"players: is {players}. Use 2 or more.")
        small_table = players <= MOST_PLAYERS_WITH_FULL_HANDS
        needed = (self.hand_size if small_table else 1) * (players + 1)
        if len(self.food) < needed:
            remedy = "lower rules.hand_size" if small_table else "seat fewer players"
            raise InputError(
                f"rules.food: {players} players need {needed} cards, and the deck has {len(self.food)}."
                f" Add cards or {remedy}."
            )
        return min(self.hand_size, len(self.food) // (players + 1))


def taker(bids: Sequence[int], active: int, alive: bool) -> int:
    """The seat that gets the animal. Ties run from the active seat, counter-clockwise, highest first."""
    players = len(bids)
    wanted, step = (max(bids), -1) if alive else (min(bids), 1)
    seat = active if alive else (active + 1) % players
    while bids[seat] != wanted:
        seat = (seat + step) % players
    return seat
