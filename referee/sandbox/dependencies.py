"""Decides which of a bot's declared packages it gets, when not all of them can be had."""

from collections.abc import Awaitable, Callable, Sequence

from attrs import define, field

_MOST_ATTEMPTS = 30
_OVERSIZE_ATTEMPTS = 6  # what one that downloads up to the limit counts for


class Unavailable(Exception):
    """The registry has answered, and these packages cannot be had. The message says why."""

    def __init__(self, reason: str, blamed: Sequence[str] = (), oversize: bool = False) -> None:
        super().__init__(reason)
        self.blamed = blamed  # names that the package manager gave
        self.oversize = oversize


# Takes names, and gives the pins of all that they need. With False it only finds out, and keeps nothing.
Attempt = Callable[[Sequence[str], bool], Awaitable[tuple[str, ...]]]


@define
class Selection:
    pins: tuple[str, ...] = ()
    left_out: dict[str, str] = field(factory=dict)  # the reason for each name
    attempts: int = 0


async def select(names: Sequence[str], attempt: Attempt) -> Selection:
    """Leaves out one culprit after another, until the rest can be had."""
    found = Selection()

    async def problem_with(some: Sequence[str], keep: bool) -> Unavailable | None:
        found.attempts += 1
        try:
            pins = await attempt(some, keep)
        except Unavailable as problem:
            found.attempts += (_OVERSIZE_ATTEMPTS - 1) * problem.oversize
            return problem
        if keep:
            found.pins = pins
        return None

    while wanted := [name for name in names if name not in found.left_out]:
        if not (problem := await problem_with(wanted, keep=True)):
            break
        blamed = [name for name in problem.blamed if name in wanted]
        if found.attempts >= _MOST_ATTEMPTS:
            culprits = dict.fromkeys(wanted, "too many of the bot's packages cannot be had")
        elif blamed or len(wanted) == 1:
            culprits = {(blamed or wanted)[-1]: str(problem)}
        else:
            culprits = {}
            for name in wanted:
                if found.attempts < _MOST_ATTEMPTS and (own := await problem_with([name], keep=False)):
                    culprits[name] = str(own)
        found.left_out |= culprits or {wanted[-1]: str(problem)}
    return found
