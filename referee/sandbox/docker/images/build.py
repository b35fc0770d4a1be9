"""One `docker build`, with its output and under the build clock."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from referee.bots.files.source import Source
from referee.errors import HostError
from referee.sandbox.building import charged_limit, require_room
from referee.sandbox.docker.engine.calls import Api, Engine, Refused
from referee.sandbox.log import Log
from referee.sandbox.meter import Meter, container_meter

# The engine's own work between steps has no meter, so a busy host cannot be told from a heavy build there.
_ENGINE_SHARE = 0.2


class BuildFailed(HostError):
    """`docker build` ran and failed. The message is its output."""

    def __init__(self, output: str, by_its_commands: bool = False) -> None:
        super().__init__(output)
        self.by_its_commands = by_its_commands  # one failed or ran out of time, so the engine did its part


class _StepMeter:
    """Adds up the figures of the containers in which the engine runs a build's RUN steps."""

    def __init__(self, engine: Engine) -> None:
        self.current = ""  # the id of the latest step's container
        self._engine = engine
        self._meters: dict[str, Meter | None] = {}
        self._looked_at = trio.current_time()
        self._excused = 0.0

    async def figures(self) -> tuple[float, float]:
        running = await self._step_is_running()
        now = trio.current_time()
        self._excused += 0.0 if running else (now - self._looked_at) * (1 - _ENGINE_SHARE)
        self._looked_at = now
        readings = [meter.read() for meter in self._meters.values() if meter]
        return sum(used for used, _ in readings), self._excused + sum(waited for _, waited in readings)

    async def _step_is_running(self) -> bool:
        with suppress(Refused):  # the step has ended, and its container is gone
            if step := self.current:
                found = await self._engine.call("inspect a build", lambda api: api.inspect_container(step))
                if (pid := found["State"]["Pid"]) and step not in self._meters:
                    self._meters[step] = container_meter(pid, found["Id"])
                return bool(pid)
        return False

    def close(self) -> None:
        for meter in filter(None, self._meters.values()):
            meter.close()


async def build_image(
    engine: Engine, context: Source, tag: str, seconds: float, log: Log, **options: Any
) -> None:
    """Raises BuildFailed with the end of the output, or HostError if the engine's disk is full."""
    responses, steps = [], _StepMeter(engine)

    def build(api: Api) -> dict[str, Any] | None:
        """The engine's account of the failure, if there is one."""
        # Every parent is a local id, so no credentials are needed, and their helper may be missing.
        api._set_auth_headers = lambda headers: None
        # docker-py hides the response, and only hanging up makes the engine stop a build.
        api.hooks["response"].append(keep := lambda response, **_: responses.append(response))
        try:
            reports = api.build(
                fileobj=io.BytesIO(context.pack()),
                custom_context=True,
                tag=tag,
                rm=True,
                forcerm=True,
                decode=True,
                use_config_proxy=False,
                **options,
            )
        finally:
            api.hooks["response"].remove(keep)
        for report in reports:
            failure = failure_in(report)
            text = failure["message"] if failure else report.get("stream") or ""
            if step := re.fullmatch(r" ---> Running in ([0-9a-f]{12})\n", text):
                steps.current = step[1]
            log.add(re.sub(r"\x1b\[(91|0)m", "", text).encode(errors="replace"))
            if failure:
                return failure
        return None

    failure = None
    try:
        async with charged_limit(seconds, steps.figures) as clock:
            failure = await engine.call("build an image", build, abandon=True)
    except Refused as error:
        log.add(str(error).encode())
        failure = {}
    finally:
        steps.close()
        for response in responses:
            with suppress(OSError, ValueError, RuntimeError):  # it has ended by itself
                response.raw.shutdown()
    if clock.cancelled_caught:
        raise BuildFailed(f"{log.text()}\nStopped after {seconds:.0f} s.", by_its_commands=True)
    if failure is not None:
        await require_engine_room(engine, log.text())
        raise BuildFailed(log.text(), by_its_commands="code" in failure)


def failure_in(report: dict[str, Any]) -> dict[str, Any] | None:
    """The failure in one report of a build or a pull. Newer engines give only `errorDetail`."""
    if "error" not in report and "errorDetail" not in report:
        return None
    return {"message": report.get("error", "")} | dict(report.get("errorDetail") or {})


async def require_engine_room(engine: Engine, log: str) -> None:
    about = await engine.call("describe itself", lambda api: api.info())
    require_room(log, Path(about.get("DockerRootDir") or "/"))
