"""What holds a season up, each with the commands that would free it."""

import shlex
from collections.abc import Iterator

from attrs import frozen

from referee.ladder import terms
from referee.ladder.file import Ladder
from referee.ladder.season import Season
from referee.text import counted


@frozen
class Obstacle:
    season: str | None
    problem: str
    remedies: dict[str, str]  # by what it does, a command that works as it stands

    def __str__(self) -> str:
        return "\n".join(
            [self.problem, *(f"  {effect}: {command}" for effect, command in self.remedies.items())]
        )


def command(ladder: Ladder, name: str, *arguments: str) -> str:
    """For the shell of whoever named the ladder file."""
    data = [] if ladder.folder == ladder.default_folder else ["--data", str(ladder.folder)]
    return shlex.join(["referee", *name.split(), str(ladder.path), *arguments, *data])


def set_aside_obstacles(ladder: Ladder, season: Season) -> Iterator[Obstacle]:
    """One for each different reason."""
    which = "--season", season.label or ""
    play = command(ladder, "ladder", *which, "--sandbox", season.conditions.sandbox)
    for reason in dict.fromkeys(one.reason for one in season.set_aside):
        first, *others = (one for one in season.set_aside if one.reason == reason)
        remedies = {
            "Once the cause is mended, try again": f"{play} --recheck" if first.cause == "game" else play
        }
        if first.cause == "game" and season.label:
            patch = command(ladder, "rule", "patch", *which, "--reason", "A bug in the game was fixed.")
            remedies = {
                "Once the game is fixed, patch the season": patch,
                "Or try the same code again": f"{play} --recheck",
            }
        remedies["Or do without the match"] = command(
            ladder, "rule", "void", first.match, *which, "--reason", "It could not be played."
        )
        more = f", with {counted(len(others), 'other')}" if others else ""
        yield Obstacle(
            season.label,
            f"Match {first.match} of {', '.join(first.bots)} is set aside{more}. {reason}",
            remedies,
        )


def awaited_teams(season: Season) -> list[str]:
    awaited = {key: value for key, value in (season.committed_terms or {}).items() if value == terms.AWAITED}
    return sorted(terms.bots_in(awaited) - {*season.disqualified})
