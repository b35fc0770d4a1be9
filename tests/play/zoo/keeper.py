"""Builds the zoo once, and seats its bots."""

import json
from pathlib import Path

import attrs
import docker

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import recipe_for
from referee.games.loading.registry import GameSpec, load_game
from referee.play.leg import Listeners, play_leg
from referee.play.seat import Venue
from referee.wire.limits import Limits

ZOO = Source({"bots.py": Path(__file__).with_name("bots.py").read_bytes()})
LIMITS = Limits(move_ms=100, bank_ms=400, memory_mb=96, processes=16)
SHORT_RULES = {"hand_size": 3, "animals": {"boar": 3, "hyena": 0, "lion": 0}}


async def program(sandbox, command):
    """`command` is a bot's name and its arguments."""
    built = await sandbox.build(ZOO, recipe_for(ZOO, sandbox.spec.languages))
    return attrs.evolve(built, command=(*built.command, *command.split()))


def write_bot(folder, command):
    """The same, as a submission."""
    ZOO.write_to(folder)
    (folder / "bot.toml").write_text(f"run = {json.dumps(['python3', 'bots.py', *command.split()])}")
    return str(folder)


@attrs.define
class Leg:
    games: list = attrs.Factory(list)
    explanations: list = attrs.Factory(list)
    started: list = attrs.Factory(list)  # (seat, running)

    def causes(self, seat):
        """For each game, the fault that cost this seat the game, or None."""
        return [next((f.cause for f in game.forfeits if f.seat == seat), None) for game in self.games]

    def log(self, seat):
        return "\n".join(running.pipes.log.text() for number, running in self.started if number == seat)


async def venue(sandbox, players=2, limits=LIMITS, rules=SHORT_RULES):
    return Venue(load_game(GameSpec("savanna", players, rules)), limits, sandbox, (await sandbox.cores())[-1])


async def leg_of(sandbox, *commands, deals=1, on_start=None, **terms):
    leg = Leg()

    def started(seat, running):
        leg.started.append((seat, running))
        if on_start:
            on_start(seat, running)

    listeners = Listeners(
        started, lambda deal, forfeit, text: leg.explanations.append(text), leg.games.append
    )
    programs = [await program(sandbox, command) for command in commands]
    await play_leg(
        await venue(sandbox, len(commands), **terms), programs, b"zoo", 0, range(deals), True, listeners
    )
    return leg


def containers_of(sandbox):
    """Those of this sandbox that still exist."""
    if sandbox.spec.kind != "docker":
        return []
    labels = [f"{name}={value}" for name, value in sandbox.containers.labels.items()]
    with docker.from_env().api as api:
        return [found["Id"] for found in api.containers(all=True, filters={"label": labels})]
