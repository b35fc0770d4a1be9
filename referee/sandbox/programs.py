"""Builds entrants in a sandbox, each once."""

import shlex
import sys

import attrs
import trio

from referee.bots.entrant import Entrant
from referee.bots.recipes.recipe import Recipe
from referee.sandbox.interface import Sandbox
from referee.sandbox.spec import Program


class Programs:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._built: dict[tuple[str, Recipe], Program] = {}

    async def build(self, entrant: Entrant) -> Program:
        """Raises Rejected if the bot is to blame. No stranger's code runs before the limits are proven."""
        if not entrant.house:
            await self._sandbox.require_limits()
        recipe = attrs.evolve(entrant.recipe, arguments=())
        key = entrant.digest, recipe
        if key not in self._built:
            source = await trio.to_thread.run_sync(entrant.source)
            self._built[key] = await self._sandbox.build(source, recipe)
        program = self._built[key]
        command = _followed_by(program.command, entrant.recipe.arguments)
        if entrant.house and self._sandbox.spec.kind == "process" and command[0] == "python3":
            command = (sys.executable, *command[1:])  # which is sure to be recent, and to have NumPy
        return attrs.evolve(program, command=command)


def _followed_by(command: tuple[str, ...], arguments: tuple[str, ...]) -> tuple[str, ...]:
    if arguments and command[:-1] in (("sh", "-c"), ("/bin/sh", "-c")):
        return (*command[:-1], f"{command[-1].rstrip()} {shlex.join(arguments)}")
    return command + arguments
