"""Plain descriptions of a sandbox and of a built bot, which can travel to a worker."""

from typing import Literal

from attrs import field, frozen

from referee.bots.files.limits import SubmissionLimits
from referee.bots.recipes.languages import LANGUAGES, Language
from referee.bots.recipes.needs import Pins

SandboxKind = Literal["docker", "process"]

TMP_MB = 16


@frozen
class DockerSettings:
    """The ladder file's [docker] table."""

    base_image: str | None = None
    runtime: str | None = None
    transport: Literal["auto", "attach"] = "auto"
    build_network: bool = False
    images: tuple[str, ...] = ()  # that a bot's Dockerfile may use, besides ours


@frozen
class SandboxSpec:
    kind: SandboxKind
    docker: DockerSettings = DockerSettings()
    languages: dict[str, Language] = field(factory=lambda: dict(LANGUAGES))
    dependencies: bool = True  # whether bots' declared packages are fetched
    submissions: SubmissionLimits = SubmissionLimits()


@frozen
class Program:
    """A built bot."""

    location: str  # an image id, or a folder for the process sandbox
    command: tuple[str, ...]
    language: str
    workdir: str = "/bot"
    volumes: tuple[str, ...] = ()
    fifos: bool = False
    built_on: str = ""  # the id of its language's image
    pins: Pins | None = None  # the packages that it was given, if it declared any
    substitutes: tuple[str, ...] = ()  # NAME=VERSION of each Debian package whose pinned version is gone
    kept_for: str | None = None  # the one entry that may use its container again; None if it serves once
