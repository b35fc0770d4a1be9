"""Decides on which image, and by which commands, a bot is built and run."""

import json
import posixpath
import unicodedata
from collections.abc import Mapping

import attrs

from referee.bots.files.limits import MIB
from referee.bots.files.reader import read_capped
from referee.bots.files.source import Source
from referee.bots.recipes import build_scripts, cargo
from referee.bots.recipes.code import files_in, listed, require_searchable
from referee.bots.recipes.foreign import FOREIGN
from referee.bots.recipes.languages import MAKEFILES, PROGRAM, Language
from referee.bots.recipes.manifest import Manifest, read_manifest, unusable
from referee.bots.recipes.needs import Needs, Pins
from referee.bots.recipes.placeholders import Project
from referee.bots.recipes.recognition import language_of
from referee.bots.recipes.requirements import declared_wheels
from referee.errors import Rejected
from referee.settings import suggestion
from referee.text import printable, shortened

MAX_DOCKERFILE_BYTES = 64 << 10
_MAX_BUILD_BYTES = 100_000  # Linux takes 128 KiB in one argument.
# How a program for Windows or macOS begins.
_OTHER_SYSTEMS = (b"MZ\x90", b"MZx", b"\xcf\xfa\xed\xfe")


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


@attrs.frozen
class Choice:
    """A recipe, and what led to it."""

    recipe: Recipe
    manifest: Manifest
    project: Project | None = None  # None for a Dockerfile
    refusals: tuple[str, ...] = ()  # of what its lists of packages may not say


def recipe_for(source: Source, languages: Mapping[str, Language]) -> Recipe:
    """Goes by bot.toml, else by a Dockerfile, else by the files. Raises Rejected, or HostError."""
    return read_capped(source.size // MIB, trusted_recipe, source, dict(languages))


def trusted_recipe(source: Source, languages: Mapping[str, Language]) -> Recipe:
    """`recipe_for` in this process, which is quicker but has no hard cap on time or memory."""
    return choose(source, languages).recipe


def choose(source: Source, languages: Mapping[str, Language]) -> Choice:
    by_lower_name = {path.lower(): source.files[path] for path in reversed(list(source.files))}
    manifest = read_manifest(by_lower_name.get("bot.toml", b""))
    if "dockerfile" in by_lower_name and manifest in (Manifest(), Manifest(language="dockerfile")):
        text = _dockerfile_text(by_lower_name["dockerfile"])
        return Choice(Recipe("dockerfile", None, (), None, (), text), manifest)
    main = _chosen_main(source, manifest)
    if vendor := cargo.vendor_folder(source):
        own = {path: data for path, data in source.files.items() if not path.startswith(f"{vendor}/")}
        source = Source(own | ({main: source.files[main]} if main else {}))
    if None in (manifest.language, manifest.build, manifest.run):
        require_searchable(source, languages)
    language = _language(source, manifest, main, languages)
    project = Project(source, language, main)
    build, setup, tools = _build(project, manifest), language.setup, language.tools
    if build and manifest.build is None and uses_cmake(project):
        build = project.script(build_scripts.CMAKE) + build
        tools += ("cmake",) if language.name == "cpp" else ("cmake", "g++")
    if vendor and language.name == "rust":
        setup = build_scripts.with_vendored_crates(vendor, cargo.vendor_settings(source, vendor))
    build = setup + build if build else None
    if build and len(build.encode()) > _MAX_BUILD_BYTES:
        raise Rejected("it has too many source files for one command. Add a bot.toml with build and run.")
    run = _own_run(manifest.run) if manifest.run else project.argv(language.run)
    if manifest.build is None and language.run == PROGRAM and run[0] == "./bot" and "bot" not in source.files:
        run = (*PROGRAM, *run[1:])
    needs, refusals = _needs(project, manifest, vendored=vendor is not None)
    recipe = Recipe(
        *(language.name, language.image, language.packages, build, run),
        warm_up=language.warm_up,
        tools=tools,
        conda=language.conda,
        needs=needs,
    )
    return Choice(recipe, manifest, project, tuple(refusals))


def uses_cmake(project: Project) -> bool:
    """A Makefile wins, unless CMake wrote it. An organiser's own image or build has no CMake."""
    files, language = project.source.files, project.language
    usual = language.name in ("c", "cpp") and bool(language.projects) and language.image is None
    return usual and "CMakeLists.txt" in files and _own_project(project) is None


def _own_project(project: Project) -> str | None:
    """The build that a Makefile, go.mod or Cargo.toml asks for."""
    for name, build in project.language.projects:
        content = project.source.files.get(name)
        if content is not None and not (name in MAKEFILES and content.startswith(b"# CMAKE generated file")):
            return build
    return None


def _needs(project: Project, manifest: Manifest, vendored: bool) -> tuple[Needs, list[str]]:
    source, needs = project.source, Needs(debian=tuple(sorted(set(manifest.packages))))
    if project.language.name == "python":
        wheels, refusals = declared_wheels(source, _started_file(project, manifest))
        return attrs.evolve(needs, wheels=wheels), refusals
    if project.language.name == "rust" and not vendored:
        crates, refusals = cargo.declared_crates(source)
        locked = cargo.locked_crates(source.files.get("Cargo.lock", b"")) if crates else ()
        return attrs.evolve(needs, crates=crates, locked_crates=locked), refusals
    return needs, []


def _started_file(project: Project, manifest: Manifest) -> str | None:
    """The entry point, or the first Python file that the bot's own command names."""
    if not manifest.run or project.chosen_main:
        return project.main
    words = [posixpath.normpath(word) for part in manifest.run for word in (part, *part.split())]
    return next((word for word in words if word.endswith(".py") and word in project.source.files), None)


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
        raise unusable(
            f"main: the bot has no file {printable(shortened(main, 200))}."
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
        raise unusable(
            f'language: "{printable(name)}" is unknown.'
            f" {suggestion(name, languages)} For any other, leave language out and give packages and run."
        )
    seen = Source({main: source.files[main]}) if main else source
    taken = {extension for language in languages.values() for extension in language.extensions}
    rows = [*languages.values(), *(row for row in FOREIGN if taken.isdisjoint(row.extensions))]
    if manifest.run and not manifest.packages and manifest.run[0] != PROGRAM[0]:
        # Its command may work as it is, so a compiler is not brought in unasked.
        rows = [row for row in rows if not row.gives_way or manifest.run[0] in row.interpreters]
    recognised = language_of(seen, rows)
    if recognised and recognised not in FOREIGN:
        return recognised
    if manifest.run and "bash" in languages:
        return languages["bash"]
    if recognised:
        advice = _way_in(seen, recognised)
        raise Rejected(f"it is written in {recognised.title}, which has no image of its own.\n{advice}")
    if any(content.startswith(_OTHER_SYSTEMS) for content in seen.files.values()):
        raise Rejected("it has a program for Windows or macOS, and bots run on Linux. Send the source code.")
    extensions = " ".join(language.extensions[0] for language in languages.values() if language.extensions)
    raise Rejected(
        f"it has no source file in a known language.\nNone of {extensions} is among: {listed(seen.files)}."
        " Send the source code; for another language add a bot.toml with packages and run, or a Dockerfile."
    )


def _way_in(source: Source, foreign: Language) -> str:
    """How a bot in a language that we lack can enter."""
    if not foreign.packages:
        return (
            "Send it compiled, as one Linux program, or add a bot.toml with Debian's packages, build and run."
        )
    project = Project(source, foreign)
    lines = {
        "packages": foreign.packages,
        "build": foreign.build and project.script(foreign.build),
        "run": project.argv(foreign.run),
    }
    return "Add a bot.toml with these lines:" + "".join(
        f"\n  {key} = {printable(json.dumps(value, ensure_ascii=False))}"
        for key, value in lines.items()
        if value
    )


def _build(project: Project, manifest: Manifest) -> str | None:
    language = project.language
    if manifest.build is not None:
        if manifest.run is None and language.run == PROGRAM:
            return build_scripts.keeping_program(manifest.build or ":")
        return manifest.build
    template = _own_project(project) or language.build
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
