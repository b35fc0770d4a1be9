"""Tells a bot's author what was chosen from their files, and what was passed over."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

from attrs import frozen

from referee.bots.files.source import Source
from referee.bots.recipes.code import files_in, listed, stem_of, text_of
from referee.bots.recipes.foreign import FOREIGN
from referee.bots.recipes.languages import Language
from referee.bots.recipes.placeholders import Project
from referee.bots.recipes.recipe import Choice, choose
from referee.bots.recipes.roles import LAUNCHERS, Roles
from referee.errors import Rejected
from referee.text import printable, shortened

_COMPILING_LINE = re.compile(
    r"(?m)^(?:make -B|cargo build|cmake --build|go build|esbuild|csc -|kotlinc -|! ldd).*"
)
_JARS = "is not run. Every source file is compiled; put the jars that it needs in a folder named lib."
_PIP = "is not read. List the packages in requirements.txt."
_NPM = (
    "has dependencies, and npm is not run. Send node_modules with the bot (`npm install --omit=dev`),"
    " or name Debian's node- packages under packages in bot.toml."
)
# The languages, a project file's name, what in it matters, the folder that settles it, and the advice.
_UNREAD = (
    ("javascript typescript", r"package\.json", r'"dependencies"\s*:\s*\{\s*"', "node_modules/", _NPM),
    (
        "go",
        r"go\.mod",
        r"(?m)^require",
        "vendor/",
        "has modules, which are not fetched. Run `go mod vendor`.",
    ),
    ("java kotlin", r"pom\.xml", "", None, f"is not used: Maven {_JARS}"),
    ("java kotlin", r"build\.gradle(\.kts)?", "", None, f"is not used: Gradle {_JARS}"),
    (
        "csharp",
        r".*\.csproj",
        "PackageReference",
        "lib/",
        "has packages, and NuGet is not run. Put DLLs in lib.",
    ),
    (
        *("haskell", r".*\.cabal|package\.yaml", "", None),
        "is not read. Switch extensions on in the source, and name libghc-NAME-dev under packages in bot.toml.",
    ),
    ("ruby", "Gemfile", r"\bgem\b", None, "is not read. Name Debian's ruby-NAME under packages in bot.toml."),
    ("python", r"Pipfile|environment\.ya?ml", "", "requirements.txt", _PIP),
    ("python", r"setup\.(py|cfg)", "install_requires", "requirements.txt", _PIP),
    (
        "rust",
        r".+/Cargo\.toml",
        "",
        "Cargo.toml",
        "is not at the top, so it is not used. Send only its folder.",
    ),
    (
        *("c cpp", r".+/CMakeLists\.txt", r"\bproject\s*\(", "CMakeLists.txt"),
        "is not at the top, so it is not used. Send only its folder.",
    ),
)


@frozen
class Description:
    """Lines that are safe to print."""

    facts: tuple[str, ...]
    warnings: tuple[str, ...]


def describe(source: Source, languages: Mapping[str, Language]) -> Description:
    """Of a bot that has a recipe. It reads the bot's files, so it belongs under `read_capped`."""
    choice = choose(source, languages)
    if choice.project is None:
        return Description(("Dockerfile, which gives the build and the command",), ())
    main = None
    with suppress(Rejected):  # its own commands have settled that
        main = None if choice.manifest.run and not choice.manifest.main else choice.project.main
    warnings = [*choice.refusals, *_unread(choice.project), *_launchers(choice, main)]
    if "dockerfile" in map(str.lower, source.files):
        warnings.append(
            "The Dockerfile is not used, since there is a bot.toml. Remove the one that is not meant."
        )
    facts = _facts(choice, choice.project, main, languages)
    return Description(*(tuple(printable(line) for line in lines) for lines in (facts, warnings[:20])))


def _facts(
    choice: Choice, project: Project, main: str | None, languages: Mapping[str, Language]
) -> Iterator[str]:
    recipe, language = choice.recipe, project.language
    if not files_in(project.source, language):
        yield f"its own commands, in the {language.title} image"
    else:
        yield language.title + (f", starting from {main}" if main else "")
    if recipe.build:
        compiling = _COMPILING_LINE.search(recipe.build)
        command = choice.manifest.build or (compiling[0] if compiling else recipe.build.rpartition("\n")[2])
        yield f"build: {shortened(command, 300)}"
        if "cmake" in recipe.tools:
            yield "If CMake cannot build it, all its source files are compiled together."
    yield f"run: {shortened(shlex.join(recipe.run), 400)}"
    if declared := [
        *recipe.needs.wheels,
        *(crate.name for crate in recipe.needs.crates),
        *recipe.needs.debian,
    ]:
        yield f"asks for: {listed(declared)}"
    if main:
        roles = Roles(project.source, [*FOREIGN, *languages.values()])
        used = {main, *(roles.reach(main) if main in roles.programs else ())}
        if others := [path for path in sorted(roles.programs) if path not in used]:
            yield f'not started: {listed(others)}. To choose one, add main = "FILE" to bot.toml.'


def _unread(project: Project) -> Iterator[str]:
    files = project.source.files
    for languages, name, matter, settled_by, advice in _UNREAD:
        if project.language.name not in languages.split():
            continue
        if settled_by and any(path.startswith(settled_by) for path in files):
            continue
        for path in files:
            if re.fullmatch(name, path) and re.search(matter, text_of(project.source, path)):
                yield f"{path} {advice}"


def _launchers(choice: Choice, main: str | None) -> Iterator[str]:
    """A script that its author expects to start the bot."""
    assert choice.project
    source, language = choice.project.source, choice.project.language
    for name in LAUNCHERS:
        if name in source.files and main and name != main and not choice.manifest.run:
            command = [*choice.recipe.run, *_arguments_in(text_of(source, name), main)]
            if command[:2] == ["python3", "-u"]:  # which a bot's own command gets anyway
                del command[1]
            line = f"run = {json.dumps(command, ensure_ascii=False)}"
            if language.gives_way and not choice.manifest.language:
                line = f'language = "{language.name}" and {line}'
            yield f"{name} is not run. For the arguments that it gives, put this in bot.toml: {line}"


def _arguments_in(script: str, main: str) -> list[str]:
    """What follows the program on the script's last line that names one."""
    for line in reversed(script.splitlines()):
        with suppress(ValueError):
            words = shlex.split(re.split(r"[|;&<]|\d?>", line.rpartition("&&")[2])[0], comments=True)
            for place, word in enumerate(words):
                is_main = stem_of(main) in (stem_of(word), posixpath.basename(word).rpartition(".")[2])
                if is_main or word.startswith("./") or word.endswith((".jar", ".dll")):
                    return [argument for argument in words[place + 1 :] if "$" not in argument]
    return []
