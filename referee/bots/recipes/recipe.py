"""Decides on which image, and by which commands, a bot is built and run."""

import json
import posixpath
import unicodedata
from collections.abc import Mapping, Sequence

import attrs

from referee.bots.files.limits import MIB
from referee.bots.files.reader import read_capped
from referee.bots.files.source import Source, folders_of
from referee.bots.recipes import build_scripts, cargo
from referee.bots.recipes.code import files_in, listed
from referee.bots.recipes.foreign import FOREIGN
from referee.bots.recipes.languages import MAKEFILES, PROGRAM, Language
from referee.bots.recipes.manifest import Manifest, read_manifest, unusable
from referee.bots.recipes.needs import Needs, Pins
from referee.bots.recipes.placeholders import Project, has_placeholder
from referee.bots.recipes.recognition import Programs, entry_points, possible_bots, programs_in
from referee.bots.recipes.requirements import declared_wheels
from referee.errors import Rejected
from referee.settings import suggestion
from referee.text import printable, shortened

MAX_DOCKERFILE_BYTES = 64 << 10
_MAX_BUILD_BYTES = 100_000  # Linux takes 128 KiB in one argument.
_MOST_RIVALS = 8  # each is built and started once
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
    main: str = attrs.field(default="", eq=False)  # the entry point, where the commands depend on it
    rivals: tuple[str, ...] = ()  # other programs; `main` stands only if none of them answers hello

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
    programs: Programs = attrs.Factory(dict)  # all that were considered


def recipe_for(source: Source, languages: Mapping[str, Language], main: str | None = None) -> Recipe:
    """Goes by bot.toml, else by a Dockerfile, else by `main` or the files. Raises Rejected, or HostError."""
    return read_capped(source.size // MIB, trusted_recipe, source, dict(languages), main)


def trusted_recipe(source: Source, languages: Mapping[str, Language], main: str | None = None) -> Recipe:
    """`recipe_for` in this process, which is quicker but has no hard cap on time or memory."""
    return choose(source, languages, main).recipe


def choose(source: Source, languages: Mapping[str, Language], main: str | None = None) -> Choice:
    by_lower_name = {path.lower(): source.files[path] for path in reversed(list(source.files))}
    manifest = read_manifest(by_lower_name.get("bot.toml", b""))
    if "dockerfile" in by_lower_name and manifest in (Manifest(), Manifest(language="dockerfile")):
        text = _dockerfile_text(by_lower_name["dockerfile"])
        return Choice(Recipe("dockerfile", None, (), None, (), text), manifest)
    rows = _languages_allowed(manifest, languages)
    if manifest.main is not None:
        main = _named_main(source, manifest.main, rows)
    if vendor := cargo.vendor_folder(source):
        kept = [path for path in source.files if path == main or not path.startswith(f"{vendor}/")]
        source = Source({path: source.files[path] for path in kept})
    programs = programs_in(
        Source({main: source.files[main]}) if main and main in source.files else source, rows
    )
    candidates = entry_points(source, programs, manifest.run or ())
    if candidates:
        project, rivals = _settled(source, manifest, candidates)
    else:
        project, rivals = _without_code(source, manifest, main or "", rows[0]), []
    if project.language in FOREIGN and not manifest.run:
        raise _way_in(project)
    needs_no_tools = not candidates or project.language in FOREIGN or project.language.name == "binary"
    if manifest.run and needs_no_tools and not manifest.language:
        project = Project(source, languages["bash"], "")
    needs, refusals = _needs(project, manifest, vendored=vendor is not None)
    recipe = attrs.evolve(_recipe(project, manifest, vendor), needs=needs, rivals=tuple(rivals))
    return Choice(recipe, manifest, project, tuple(refusals), programs)


def ambiguous(paths: Sequence[str]) -> Rejected:
    lines = "".join(f"\n  {setting('main', path)}" for path in paths[:20])
    return Rejected(f"the entry point is ambiguous.\nPut the line for your bot in bot.toml:{lines}")


def setting(key: str, value: object) -> str:
    """A line for bot.toml."""
    return f"{key} = {printable(json.dumps(value, ensure_ascii=False))}"


def _settled(source: Source, manifest: Manifest, candidates: Programs) -> tuple[Project, list[str]]:
    """The one that can be the bot, and the others, which must yet be shown not to answer hello."""
    projects = {path: Project(source, language, path) for path, language in candidates.items()}
    first = next(iter(projects.values()))
    if len(projects) == 1:
        return first, []
    if len({*candidates.values()}) == 1 and not _depends_on_main(first, manifest):
        return attrs.evolve(first, main=""), []
    bots = possible_bots(source, candidates)
    rivals = [path for path in candidates if path not in bots and candidates[path] not in FOREIGN]
    if len(bots) != 1 or len(rivals) > _MOST_RIVALS:
        raise ambiguous(bots if len(bots) > 1 else sorted(candidates, key=lambda path: path not in bots))
    return projects[bots[0]], rivals if _depends_on_main(projects[bots[0]], manifest) else []


def _depends_on_main(project: Project, manifest: Manifest) -> bool:
    language = project.language
    # A script's build only checks it, so `run` settles its entry point.
    builds = manifest.build is None and not (manifest.run and not language.main_pattern)
    build = (_own_project(project) or language.build or "") if builds else ""
    return has_placeholder(build if manifest.run else " ".join([build, *language.run]))


def _without_code(source: Source, manifest: Manifest, main: str, language: Language) -> Project:
    """Only bot.toml can say what to do with files that no language claims."""
    project = Project(source, language, main)
    if manifest.run or (manifest.language and (main or not _depends_on_main(project, manifest))):
        return project
    if manifest.language:
        raise unusable(f"language: the bot has no {language.title} source file. Correct it, or add main.")
    if any(content.startswith(_OTHER_SYSTEMS) for content in source.files.values()):
        raise Rejected("it has a program for Windows or macOS, and bots run on Linux. Send the source code.")
    raise Rejected(
        f"it has no source file in a known language.\nNone is among: {listed([main] if main else source.files)}."
        " Send the source code; for another language add a bot.toml with packages and run, or a Dockerfile."
    )


def _recipe(project: Project, manifest: Manifest, vendor: str | None) -> Recipe:
    source, language = project.source, project.language
    build, setup, tools = _build(project, manifest), language.setup, language.tools
    if build and manifest.build is None and uses_cmake(project):
        build = project.script(build_scripts.CMAKE) + build
        tools += ("cmake",) if language.name == "cpp" else ("cmake", "g++")
    if vendor and language.name == "rust":
        setup = build_scripts.with_vendored_crates(vendor, cargo.vendor_settings(source, vendor))
    if manifest.packages and language.linking:
        setup += f"PACKAGES='{' '.join(manifest.packages)}'\n{language.linking}"
    build = setup + build if build else None
    if build and len(build.encode()) > _MAX_BUILD_BYTES:
        raise Rejected("it has too many source files for one command. Add a bot.toml with build and run.")
    run = _own_run(manifest.run) if manifest.run else project.argv(language.run)
    if manifest.build is None and language.run == PROGRAM and run[0] == "./bot" and "bot" not in source.files:
        run = (*PROGRAM, *run[1:])
    return Recipe(
        *(language.name, language.image, language.packages, build, run),
        warm_up=language.warm_up,
        tools=tools,
        conda=language.conda,
        main=project.main if _depends_on_main(project, manifest) else "",
    )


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
        wheels, refusals = declared_wheels(source, project.main)
        return attrs.evolve(needs, wheels=wheels), refusals
    if project.language.name == "rust" and not vendored:
        crates, refusals = cargo.declared_crates(source)
        locked = cargo.locked_crates(source.files.get("Cargo.lock", b"")) if crates else ()
        return attrs.evolve(needs, crates=crates, locked_crates=locked), refusals
    return needs, []


def _dockerfile_text(data: bytes) -> str:
    if len(data) > MAX_DOCKERFILE_BYTES:
        raise Rejected(f"the Dockerfile is over {MAX_DOCKERFILE_BYTES >> 10} KiB. Move commands to a script.")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Rejected("the Dockerfile is not UTF-8. Save it as UTF-8.") from None


def _named_main(source: Source, name: str, languages: Sequence[Language]) -> str:
    """A new bot.toml stops wrapping folders and capitals from being cleaned away, and our line must still work."""
    name = posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    code = [path for language in languages for path in files_in(source, language)]
    wrappers = folders_of([posixpath.commonpath([*map(posixpath.dirname, code)] or [""]) + "/"])
    wanted = {posixpath.join(folder, name).lower() for folder in ("", *wrappers)}
    found = [name] if name in source.files else [path for path in source.files if path.lower() in wanted]
    if len(found) != 1:
        shown = printable(shortened(name, 200))
        raise unusable(f"main: the bot has no file {shown}. Name one of: {listed(code or source.files)}.")
    return found[0]


def _languages_allowed(manifest: Manifest, languages: Mapping[str, Language]) -> list[Language]:
    if manifest.language is None:
        taken = {extension for language in languages.values() for extension in language.extensions}
        return [*languages.values(), *(row for row in FOREIGN if taken.isdisjoint(row.extensions))]
    name = shortened(manifest.language, 60)
    for language in languages.values():
        if name.lower() in (language.name, language.title.lower()):
            return [language]
    raise unusable(
        f'language: "{printable(name)}" is unknown.'
        f" {suggestion(name, languages)} For any other, leave language out and give packages and run."
    )


def _way_in(project: Project) -> Rejected:
    """How a bot in a language that we lack can enter."""
    row = project.language
    advice = (
        "Send it compiled, as one Linux program, or add a bot.toml with Debian's packages, build and run."
    )
    if row.packages:
        lines = {
            "packages": row.packages,
            "build": project.script(row.build or ""),
            "run": project.argv(row.run),
        }
        advice = "Add a bot.toml with these lines:"
        advice += "".join(f"\n  {setting(key, value)}" for key, value in lines.items() if value)
    return Rejected(f"it is written in {row.title}, which has no image of its own.\n{advice}")


def _build(project: Project, manifest: Manifest) -> str | None:
    language = project.language
    if manifest.build is not None:
        if manifest.run is None and language.run == PROGRAM:
            return build_scripts.keeping_program(manifest.build or ":")
        return manifest.build
    template = _own_project(project) or language.build
    return project.script(template) if template and (project.main or not has_placeholder(template)) else None


def _own_run(run: tuple[str, ...]) -> tuple[str, ...]:
    """Python stays unbuffered, and answers to the name that it has on Windows."""
    return (
        ("python3", "-u", *run[2 if run[1:2] == ("-u",) else 1 :]) if run[0] in ("python", "python3") else run
    )
