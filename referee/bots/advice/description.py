"""Tells a bot's author what was chosen from their files, and what was passed over."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

from attrs import frozen

from referee.bots.files.source import Source
from referee.bots.recipes.code import listed, stem_of, text_of
from referee.bots.recipes.languages import MAKEFILES, Language
from referee.bots.recipes.placeholders import Project
from referee.bots.recipes.recipe import Choice, choose, setting
from referee.bots.recipes.recognition import LAUNCHERS, possible_bots
from referee.errors import Rejected
from referee.text import printable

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

    chosen: str
    warnings: tuple[str, ...]
    on_failure: tuple[str, ...]  # another reading of the files, for a bot that does not build or start


def describe(source: Source, languages: Mapping[str, Language]) -> Description:
    """Of a bot that has a recipe. It reads the bot's files, so it belongs under `read_capped`."""
    choice = choose(source, languages)
    on_failure = tuple(map(printable, _without_aid(source, choice, languages)))
    if choice.project is None:
        return Description("its Dockerfile gives the build and the command", (), on_failure)
    warnings = [*_other_bots(choice), *choice.refusals, *_unread(choice.project)]
    warnings += _launchers(choice, source, choice.project.main)
    if "dockerfile" in map(str.lower, source.files):
        warnings.append("The Dockerfile is not used, since there is a bot.toml. Remove the one not meant.")
    return Description(printable(_summary(choice)), tuple(map(printable, warnings[:20])), on_failure)


def _summary(choice: Choice) -> str:
    assert choice.project
    title, main, manifest = choice.project.language.title, choice.recipe.main, choice.manifest
    if main:
        return f"{title}, starting from {main}" + (", with CMake" if "cmake" in choice.recipe.tools else "")
    return f"{title}, by " + (
        "the commands in bot.toml" if manifest.run or manifest.build else "its Makefile"
    )


def _without_aid(source: Source, choice: Choice, languages: Mapping[str, Language]) -> Iterator[str]:
    """A Dockerfile or a Makefile takes over, though it may only be for its author's own machine."""
    aids = [path for path in source.files if path.lower() == "dockerfile" or path in MAKEFILES]
    for aid in aids:
        with suppress(Rejected):
            other = choose(
                Source({path: data for path, data in source.files.items() if path != aid}), languages
            )
            if other.recipe != choice.recipe and other.project:
                yield f"If the {aid} is only for development, leave it out. The bot is then {_summary(other)}."


def _other_bots(choice: Choice) -> Iterator[str]:
    """Those that a name or a project file has won against."""
    assert choice.project
    main = choice.recipe.main
    others = {path: row for path, row in choice.programs.items() if path != main and row.name != "binary"}
    if main and (bots := possible_bots(choice.project.source, others)):
        line = setting("main", bots[0])
        yield f"Not started: {listed(bots)}. If that is your bot, name it in bot.toml: {line}"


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


def _launchers(choice: Choice, source: Source, main: str) -> Iterator[str]:
    """A script that its author expects to start the bot, if it would do more than we do."""
    for name in LAUNCHERS:
        ignored = name in source.files and name != main and not choice.manifest.run
        if ignored and (arguments := _arguments_in(text_of(source, name), main)):
            command = [*choice.recipe.run, *arguments]
            if command[:2] == ["python3", "-u"]:  # which a bot's own command gets anyway
                del command[1]
            line = setting("run", command)
            yield f"{name} is not run. For the arguments that it gives, put this in bot.toml: {line}"


def _arguments_in(script: str, main: str) -> list[str]:
    """What follows the program on the script's last line that names one."""
    for line in reversed(script.splitlines()):
        with suppress(ValueError):
            words = shlex.split(re.split(r"[|;&<]|\d?>", line.rpartition("&&")[2])[0], comments=True)
            for place, word in enumerate(words):
                is_main = stem_of(main) in (stem_of(word), word.rpartition(".")[2])
                if is_main or word.startswith("./") or word.endswith((".jar", ".dll")):
                    return [argument for argument in words[place + 1 :] if "$" not in argument]
    return []
