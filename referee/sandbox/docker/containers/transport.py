"""Chooses how to reach a bot's stdio: by FIFOs wherever they work, and else by the engine's slower stream."""

import os

import trio

from referee.sandbox.docker import probes
from referee.sandbox.docker.containers.creation import Containers
from referee.sandbox.docker.containers.kept import KeptContainers
from referee.sandbox.docker.engine.calls import Engine, Refused
from referee.sandbox.docker.engine.notebook import Notebook
from referee.sandbox.spec import Program
from referee.text import Notify
from referee.wire.limits import Limits

_TRIAL_SECONDS = 10
_TRIALS = 2


class TransportChooser:
    def __init__(self, engine: Engine, containers: Containers, notebook: Notebook, notify: Notify) -> None:
        self._engine = engine
        self._containers = containers
        self._notebook = notebook
        self._notify = notify
        self._fifos_work_on: dict[str, bool] = {}
        self._told: set[str] = set()
        self._trying = trio.Lock()

    async def fifos_work(self, program: Program, core: int, ours: bool) -> bool:
        """On this program's image. Raises HostError if one of `ours` cannot start even without them."""
        info = self._engine.info
        # A FIFO cannot cross kernels. Docker Desktop mounts the folder, but nothing ever comes through.
        if info.get("KernelVersion") != os.uname().release or "Docker Desktop" in info.get(
            "OperatingSystem", ""
        ):
            return False
        image = program.location
        async with self._trying:
            if image not in self._fifos_work_on:
                works = self._notebook.recall("fifos", image) or await self._try(program, core, ours)
                self._fifos_work_on[image] = works
        return self._fifos_work_on[image]

    async def _try(self, program: Program, core: int, ours: bool) -> bool:
        for _ in range(_TRIALS):
            if (trouble := await self._trouble_with_fifos(program, core)) is None:
                self._notebook.note(True, "fifos", program.location)
                return True
            if ours:
                await probes.output_of("", self._containers, program)
        whose = "Bots use" if ours else "A bot with its own Dockerfile uses"
        if whose not in self._told:
            self._told.add(whose)
            self._notify(f"{whose} Docker's attach stream, which is slower than FIFOs. {trouble}")
        return False

    async def _trouble_with_fifos(self, program: Program, core: int) -> str | None:
        echo = probes.shell(program, 'read x; echo "$x"', fifos=True)
        try:
            async with KeptContainers(self._containers).launch(echo, Limits(), core) as running:
                running.pipes.send(b"ping\n")
                answer = None
                with trio.move_on_after(_TRIAL_SECONDS):
                    while (answer := await running.pipes.receive(0.2)) is None and await running.can_reply():
                        pass
                if (answer or await running.pipes.receive(0.01)) == b"ping\n":
                    return None
        except Refused as error:  # the folder is not the engine's, or the image has no shell
            return str(error)
        return "Nothing came through the FIFOs."
