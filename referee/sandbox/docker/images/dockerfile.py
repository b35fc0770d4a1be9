"""Vets a bot's own Dockerfile.

A build can start from, or copy out of, any image on the engine, rivals' included, and ADD downloads even
with the network off. So the file is parsed here, and what gets built is our rewriting of it.
"""

import re
from collections.abc import Awaitable, Callable, Iterator

from referee.errors import Rejected
from referee.text import printable, shortened

BOT_REPOSITORY = "referee-bot"
_PLAIN = {"RUN", "CMD", "ENTRYPOINT", "ENV", "ARG", "WORKDIR", "USER", "SHELL"}
_WITHOUT_EFFECT = {"VOLUME", "HEALTHCHECK", "EXPOSE", "STOPSIGNAL", "LABEL", "MAINTAINER"}
# The name becomes part of a request's path, where a part such as .. would lead elsewhere.
_IMAGE_NAME = re.compile(
    r"(?=.{1,255}$)[a-z0-9][\w.:-]*(/[a-z0-9][\w.:-]*)*(@sha256:[0-9a-f]{64})?", re.ASCII
)
# The engine takes any prefix of an image's id as that image, also after its own default prefixes.
_IMAGE_ID = re.compile(r"(.*/)?(sha256:)?[0-9a-f]+(:latest)?|.*(?<!@)sha256:.*")


async def rewrite(text: str, resolve: Callable[[str], Awaitable[str]]) -> str:
    """The same build, with each image replaced by the id that `resolve` gives for its name."""
    stages: list[str] = []
    lines = []

    async def image(name: str, line: str, finished: list[str]) -> str:
        if name.lower() in finished:
            return f"stage{finished.index(name.lower())}"
        if not _IMAGE_NAME.fullmatch(name) or _IMAGE_ID.fullmatch(name) or BOT_REPOSITORY in name:
            raise _refusal(line, "Name the image in full, such as referee/python or debian:trixie-slim")
        return await resolve(name)

    for line in _instructions(text):
        word, _, rest = line.replace("\t", " ").partition(" ")
        word, rest = word.upper(), rest.strip()
        if word == "FROM":
            if not (
                parts := re.fullmatch(r"(?:--platform=\S+ +)?(\S+)(?: +(?i:as) +([A-Za-z][\w.-]*))?", rest)
            ):
                raise _refusal(line, "Write FROM IMAGE, or FROM IMAGE AS NAME")
            parent = "scratch" if parts[1] == "scratch" else await image(parts[1], line, stages)
            lines.append(f"FROM {parent} AS stage{len(stages)}")
            stages.append((parts[2] or " ").lower())
        elif word in ("COPY", "ADD"):
            flags = []
            while flag := re.match(r"--(from|chown)=([\w./:@-]+) +", rest, re.ASCII):
                rest, value = rest[flag.end() :], flag[2]
                if flag[1] == "from" and not (value.isdigit() and int(value[:9]) < len(stages) - 1):
                    value = await image(value, line, stages[:-1])
                flags.append(f"--{flag[1]}={value}")
            if not re.match(r"""[\w./*$\["']""", rest):
                raise _refusal(line, "The only options are --from and --chown")
            if word == "ADD" and re.search(r"[:$\\@]", rest):
                raise _refusal(line, "ADD may not download. Put the file in the submission and use COPY")
            lines.append(" ".join([word, *flags, rest]))
        elif word in _PLAIN:
            lines.append(f"{word} {rest}")
        elif word not in _WITHOUT_EFFECT:
            raise _refusal(
                line, "Leave this instruction out. BuildKit's syntax, such as here-documents, is not read"
            )
    if not stages:
        raise Rejected("The Dockerfile has no FROM line. Start it with one, such as FROM referee/base.")
    return "\n".join(lines) + "\n"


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
