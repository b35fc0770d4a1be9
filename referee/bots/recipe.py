"""Decides on which image, and by which commands, a bot is built and run."""

import posixpath
import unicodedata
from collections.abc import Mapping

import attrs

from referee.bots.languages import PROGRAM, Language, keeping_program
from referee.bots.manifest import Manifest, read_manifest
from referee.bots.needs import Needs, Pins
from referee.bots.placeholders import Project
from referee.bots.recognition import files_in, language_of, listed, require_searchable
from referee.bots.source import Source
from referee.errors import Rejected
from referee.settings import suggestion
from referee.text import printable, shortened

MAX_DOCKERFILE_BYTES = 64 << 10
_MAX_BUILD_BYTES = 100_000  # Linux takes 128 KiB in one argument.


@attrs.frozen
class Recipe:
    language: str
    image: str | None
    packages: tuple[str, ...]
    build: str | None
    run: tuple[str, ...]
    dockerfile: str | None = None
    warm_up: str = ""
    tools: tuple[str, ...] = ()  # Debian packages of our choosing, in a layer above `packages`
    conda: str = ""  # the name of a compiler from conda-forge, in a layer above those
    needs: Needs = Needs()
    arguments: tuple[str, ...] = ()  # follow the command that runs it
    pins: Pins | None = None  # None until a build has resolved `needs`

    @property
    def identity(self) -> tuple[object, ...]:
        """All but the pins. Stored verdicts are found by it, so a field that is not used adds nothing."""
        first = self.language, self.image, self.packages, self.build, self.run, self.dockerfile, self.warm_up
        later = self.tools, self.conda, self.needs, self.arguments
        return first if later == ((), "", Needs(), ()) else first + later


def recipe_for(source: Source, languages: Mapping[str, Language]) -> Recipe:
    """Goes by bot.toml, else by a Dockerfile, else by the files. Raises only `Rejected`."""
    by_lower_name = {path.lower(): source.files[path] for path in reversed(list(source.files))}
    manifest = read_manifest(by_lower_name.get("bot.toml", b""))
    if "dockerfile" in by_lower_name and manifest in (Manifest(), Manifest(language="dockerfile")):
        return Recipe("dockerfile", None, (), None, (), _dockerfile_text(by_lower_name["dockerfile"]))
    if None in (manifest.language, manifest.build, manifest.run):
        require_searchable(source, languages)
    main = _chosen_main(source, manifest)
    language = _language(source, manifest, main, languages)
    project = Project(source, language, main)
    build = _build(project, manifest)
    build = language.setup + build if build else None
    if build and len(build.encode()) > _MAX_BUILD_BYTES:
        raise Rejected("it has too many source files for one command. Add a bot.toml with build and run.")
    run = _own_run(manifest.run) if manifest.run else project.argv(language.run)
    if manifest.build is None and language.run == PROGRAM and run[0] == "./bot" and "bot" not in source.files:
        run = (*PROGRAM, *run[1:])
    return Recipe(language.name, language.image, language.packages, build, run, warm_up=language.warm_up)


def _dockerfile_text(data: bytes) -> str:
    if len(data) > MAX_DOCKERFILE_BYTES:
        raise Rejected(f"the Dockerfile is over {MAX_DOCKERFILE_BYTES >> 10} KiB. Move commands to a script.")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Rejected("the Dockerfile is not UTF-8. Save it as UTF-8.") from None


def _chosen_main(source: Source, manifest: Manifest) -> str | None:
    if manifest.main is None:
        return None
    main = posixpath.normpath(unicodedata.normalize("NFC", manifest.main).replace("\\", "/"))
    if main not in source.files:
        raise Rejected(
            f"bot.toml: main: the bot has no file {printable(shortened(main, 200))}."
            f" Name one of: {listed(source.files)}."
        )
    return main


def _language(
    source: Source, manifest: Manifest, main: str | None, languages: Mapping[str, Language]
) -> Language:
    if manifest.language is not None:
        name = shortened(manifest.language, 60)
        for language in languages.values():
            if name.lower() in (language.name, language.title.lower()):
                return language
        raise Rejected(f'bot.toml: language: "{printable(name)}" is unknown. {suggestion(name, languages)}')
    paths = [main] if main else list(source.files)
    if recognised := language_of(Source({path: source.files[path] for path in paths}), languages):
        return recognised
    if manifest.run and "bash" in languages:
        return languages["bash"]
    extensions = " ".join(language.extensions[0] for language in languages.values() if language.extensions)
    raise Rejected(
        f"no source file in a known language ({extensions}) is among: {listed(paths)}."
        " Send the source code; for another language add a bot.toml with build and run, or a Dockerfile."
    )


def _build(project: Project, manifest: Manifest) -> str | None:
    language, files = project.language, project.source.files
    if manifest.build is not None:
        if manifest.run is None and language.run == PROGRAM:
            return keeping_program(manifest.build or ":")
        return manifest.build
    own_project = next((build for name, build in language.projects if name in files), None)
    template = own_project or language.build
    if template is None or (manifest.run and not files_in(project.source, language)):
        return None
    try:
        return project.script(template)
    except Rejected:
        if manifest.run and not language.main_pattern:
            return None  # A script's build only checks it, and `run` has settled the entry point.
        raise


def _own_run(run: tuple[str, ...]) -> tuple[str, ...]:
    """Python stays unbuffered, and answers to the name that it has on Windows."""
    return ("python3", "-u", *run[1:]) if run[0] in ("python", "python3") else run
