"""The decks, and the rules that need no position."""

from collections.abc import Mapping, Sequence

ANIMALS = {"boar": 12, "hyena": 6, "lion": 6}
KINDS = tuple(ANIMALS)
FOOD = [value for value in range(1, 11) for _ in range(7)]
LIVING_POINTS = 2
DEAD_POINTS = -1
MOST_PLAYERS_WITH_FULL_HANDS = 6


def require_sound(hand_size: int, animals: Mapping[str, int], food: Sequence[int]) -> None:
    """Raises ValueError, which refuses the ladder file's settings."""
    _require_between("hand_size", hand_size, 1, 1000)
    for kind, count in animals.items():
        if kind not in KINDS:
            raise ValueError(f"rules.animals.{kind}: unknown key. The choices are: {', '.join(KINDS)}.")
        _require_between(f"animals.{kind}", count, 0, 1000)
    if not any(animals.values()):
        raise ValueError("rules.animals: the deck is empty. Give it at least one animal.")
    for place, card in enumerate(food):
        if type(card) is not int:
            raise ValueError(f"rules.food[{place}]: is {card!r}. Use a whole number, without quotes.")
        if not 1 <= card <= 1_000_000:
            raise ValueError(f"rules.food: holds {card}. Use cards from 1 to 1,000,000.")


def _require_between(key: str, value: int, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"rules.{key}: is {value!r}. Use a number from {low:,} to {high:,}.")


def cards_each(players: int, hand_size: int, deck: int) -> int:
    """The size of a full hand at this table."""
    small_table = players <= MOST_PLAYERS_WITH_FULL_HANDS
    needed = (hand_size if small_table else 1) * (players + 1)
    if deck < needed:
        remedy = "lower rules.hand_size" if small_table else "seat fewer players"
        raise ValueError(
            f"rules.food: {players} players need {needed} cards, and the deck has {deck}. Add cards or {remedy}."
        )
    return min(hand_size, deck // (players + 1))


def taker(bids: Sequence[int], active: int, alive: bool) -> int:
    """The seat that gets the animal. Ties run from the active seat, counter-clockwise, highest first."""
    players = len(bids)
    wanted, step = (max(bids), -1) if alive else (min(bids), 1)
    seat = active if alive else (active + 1) % players
    while bids[seat] != wanted:
        seat = (seat + step) % players
    return seat
