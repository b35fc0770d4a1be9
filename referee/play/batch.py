"""A batch: several matches among few bots, played leg by leg so that they can share containers.

The rules that it obeys:

- No container meets a deal twice. One may serve the same leg of many matches, and no two of those share a deal.
- Two containers that share a deal are never alive together. All are removed before the next leg begins.
- A match's games do not depend on its batch. Each leg has fresh processes, as if the match were played alone.
- An interruption loses about BATCH_SECONDS of play, or one match. The first leg shows how many matches fit.
  Starting each bot's container is not play: counting it would shorten batches where they save the most.
- A failure of the game costs only the match that met it.
"""

import itertools
from collections.abc import Awaitable, Callable, Sequence

import trio

from referee.errors import GameError
from referee.play.match import MatchInPlay, MatchResult, MatchSpec
from referee.sandbox.interface import Reuse

BATCH_SECONDS = 30
# A batch may run this much longer to play all its matches, since a few left over would need all new containers.
_STRETCH = 4 / 3


async def play_batch(
    matches: Sequence[MatchInPlay],
    reuse: Reuse,
    on_match: Callable[[int], Awaitable[None]],
    hand_over: Callable[[int, MatchResult], Awaitable[None]] | None = None,
) -> list[MatchResult | GameError | None]:
    """None stands for a match that there was no time for. `on_match` is told whose leg comes next.

    With `hand_over`, a result goes there as soon as its match ends, and None stands for it too. Then the last
    leg puts no more play at risk, so the batch has time for more matches.
    """
    _require_distinct_deals([match.spec for match in matches])
    legs, playing = matches[0].legs, list(range(len(matches)))
    legs_at_risk = legs - 1 if hand_over else legs
    outcomes: list[MatchResult | GameError | None] = [None] * len(matches)
    began, reuse.setting_up = trio.current_time(), 0.0
    for leg in range(legs):
        try:
            for number in playing:
                if leg == 0 and number:
                    each = (trio.current_time() - began - reuse.setting_up) * legs_at_risk / number
                    if each * (number + 1) > BATCH_SECONDS and each * len(matches) > _STRETCH * BATCH_SECONDS:
                        del playing[number:]
                        break
                await on_match(number)
                reuse.keeping = number != playing[-1]
                try:
                    await matches[number].play_leg(leg, reuse)
                except GameError as error:
                    outcomes[number] = error
                    continue
                if leg == legs - 1 and hand_over:
                    await hand_over(number, matches[number].result())
                elif leg == legs - 1:
                    outcomes[number] = matches[number].result()
        finally:
            await reuse.clear()
        playing = [number for number in playing if outcomes[number] is None]
    return outcomes


def _require_distinct_deals(specs: Sequence[MatchSpec]) -> None:
    in_order = sorted(specs, key=lambda spec: (spec.key, spec.deals.start))
    for first, second in itertools.pairwise(in_order):
        if first.key == second.key and second.deals.start < first.deals.stop:
            raise ValueError("two matches of a batch share a deal")
