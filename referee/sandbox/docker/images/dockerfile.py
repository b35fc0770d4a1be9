"""Reads a bot's own Dockerfile. No I/O.

The engine would take any of its images as a parent, and ADD downloads even with the network off. So the file is
parsed here, and the engine is only ever given lines that we have written out again.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from attrs import define, field, frozen

from referee.errors import Rejected
from referee.text import printable, shortened

_MOST_STEPS = 120  # an image can have about as many layers
_MOST_VARIABLES = 100  # on one line. The engine expands them, in memory that has no limit
_PLAIN = {"RUN", "CMD", "ENTRYPOINT", "ENV", "WORKDIR", "USER", "SHELL"}
_WITHOUT_EFFECT = {"VOLUME", "HEALTHCHECK", "EXPOSE", "STOPSIGNAL", "LABEL", "MAINTAINER"}

Origin = str | int  # an image's name, or the number of an earlier stage


@frozen
class Instruction:
    word: str
    rest: str
    origin: Origin | None = None  # of a COPY that is not from the bot's files

    def command(self, shell: list[str]) -> list[str]:
        """What a RUN runs."""
        with suppress(ValueError, RecursionError):
            if isinstance(words := json.loads(self.rest), list) and {*map(type, words)} == {str}:
                return words
        return [*shell, self.rest]


@define
class BuildStage:
    origin: Origin
    name: str
    steps: list[Instruction] = field(factory=list)


def read_stages(text: str, files: Collection[str]) -> list[BuildStage]:
    """`files` are the paths of the bot's files."""
    stages: list[BuildStage] = []
    defaults: dict[str, str] = {}  # each ARG before the first FROM
    for number, line in enumerate(_instructions(text)):
        word, _, rest = line.replace("\t", " ").partition(" ")
        word, rest = word.upper(), rest.strip()
        if number >= _MOST_STEPS or (word != "RUN" and rest.count("$") > _MOST_VARIABLES):
            raise _refusal(line, f"Keep to {_MOST_STEPS} steps, and {_MOST_VARIABLES} variables in each")
        if word == "FROM":
            parts = re.fullmatch(r"(?:--platform=\S+ +)?(\S+)(?: +(?i:as) +([A-Za-z][\w.-]*))?", rest)
            if not parts:
                raise _refusal(line, "Write FROM IMAGE, or FROM IMAGE AS NAME")
            stages.append(BuildStage(_origin(parts[1], stages), (parts[2] or "").lower()))
        elif word == "ARG" and not stages:
            defaults[rest.partition("=")[0]] = rest
        elif not stages:
            break
        elif word == "ARG":  # nobody passes another value, so it is a variable like any other
            if "=" in (setting := defaults.get(rest, rest)):
                stages[-1].steps.append(Instruction("ENV", setting))
        elif word in ("COPY", "ADD"):
            archives = (path for path in files if re.search(r"\.(tar(\.\w+)?|t[gbx]z2?)$", path))
            if word == "ADD" and (re.search(r"[:$\\@]", re.sub(r"^--chown=\S+", "", rest)) or any(archives)):
                raise _refusal(line, "ADD may not download or unpack. Send the file, and use COPY")
            stages[-1].steps.append(_copy(line, rest, stages[:-1]))
        elif word in _PLAIN and not rest.startswith(("--", "<<")):
            stages[-1].steps.append(Instruction(word, rest))
        elif word not in _WITHOUT_EFFECT:
            raise _refusal(line, "Leave it out. BuildKit's syntax, such as here-documents, is not read")
    if not stages:
        raise Rejected("The Dockerfile must start with a FROM line, such as FROM referee/base.")
    return stages


def images_named(stages: list[BuildStage]) -> list[str]:
    parents = [stage.origin for stage in stages if stage.origin != "scratch"]
    origins = [*parents, *(step.origin for stage in stages for step in stage.steps)]
    return sorted({origin for origin in origins if isinstance(origin, str)})


def _origin(name: str, finished: list[BuildStage]) -> Origin:
    return next((number for number, stage in enumerate(finished) if stage.name == name.lower()), name)


def _copy(line: str, rest: str, finished: list[BuildStage]) -> Instruction:
    flags = {}
    while flag := re.match(r"--(from|chown)=([\w./:@-]+) +", rest, re.ASCII):
        rest, flags[flag[1]] = rest[flag.end() :], flag[2]
    if not re.match(r"""[\w./*$\["']""", rest):
        raise _refusal(line, "The only options are --from and --chown")
    numbered = {str(number): number for number in range(len(finished))}
    origin = numbered.get(flags["from"], _origin(flags["from"], finished)) if "from" in flags else None
    return Instruction("COPY", f"--chown={flags['chown']} {rest}" if "chown" in flags else rest, origin)


def _instructions(text: str) -> Iterator[str]:
    pending = ""
    for raw in text.removeprefix("\ufeff").split("\n"):
        line = raw.rstrip()
        if not line or line.lstrip().startswith("#"):
            continue
        pending += line.removesuffix("\\")
        if not line.endswith("\\"):
            yield pending.strip()
            pending = ""
    if pending.strip():
        yield pending.strip().rstrip("\\ \t")


def _refusal(line: str, remedy: str) -> Rejected:
    return Rejected(f"The Dockerfile cannot have this line:\n  {printable(shortened(line, 200))}\n{remedy}.")
