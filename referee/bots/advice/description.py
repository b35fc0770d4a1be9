"""Tells a bot's author what was chosen from their files, and what was passed over."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

from attrs import frozen

from referee.bots.advice.messages import how_to_fetch
from referee.bots.files.source import Source, folders_of
from referee.bots.recipes.code import listed, stem_of, text_of, uncommented
from referee.bots.recipes.languages import MAKEFILES, Language
from referee.bots.recipes.placeholders import Project
from referee.bots.recipes.recipe import Choice, choose, setting
from referee.bots.recipes.recognition import LAUNCHERS, possible_bots
from referee.errors import Rejected
from referee.text import printable

# Lists of libraries that we do not read: the languages, the file, what in it matters, and what settles it.
_UNREAD = (
    ("javascript typescript", r"package\.json", r'"dependencies"\s*:\s*\{\s*"', "node_modules/"),
    ("go", r"go\.mod", r"(?m)^require", "vendor/"),
    ("java kotlin", r"(.*/)?(pom\.xml|build\.gradle(\.kts)?)", r"<dependency>|\bimplementation\b", "lib/"),
    ("csharp", r".*\.csproj", "PackageReference", "lib/"),
    ("haskell", r".*\.cabal|package\.yaml", "", "bot.toml"),
    ("ruby", "Gemfile", r"\bgem\b", "bot.toml"),
    ("python", r"Pipfile|environment\.ya?ml", "", "requirements.txt"),
    ("python", r"setup\.(py|cfg)", "install_requires", "requirements.txt"),
)
_ONLY_AT_THE_TOP = {"rust": "Cargo.toml", "c": "CMakeLists.txt", "cpp": "CMakeLists.txt"}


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
    if (project := choice.project) is None:
        return Description("its Dockerfile gives the build and the command", (), on_failure)
    warnings = [
        *_other_bots(choice, project),
        *choice.refusals,
        *_unread(project),
        *_launchers(choice, project),
    ]
    if "dockerfile" in map(str.lower, source.files):
        warnings.append("The Dockerfile is not used, since there is a bot.toml. Remove the one not meant.")
    return Description(printable(_summary(choice)), tuple(map(printable, warnings[:20])), on_failure)


def _summary(choice: Choice) -> str:
    assert choice.project
    title, main = choice.project.language.title, choice.recipe.main
    if main:
        return f"{title}, starting from {main}" + (", with CMake" if "cmake" in choice.recipe.tools else "")
    has_commands = choice.manifest.run or choice.manifest.build
    return f"{title}, by {'the commands in bot.toml' if has_commands else 'its project file'}"


def _without_aid(source: Source, choice: Choice, languages: Mapping[str, Language]) -> Iterator[str]:
    """A Dockerfile or a Makefile takes over, though it may only be for its author's own machine."""
    for aid in (path for path in source.files if path.lower() == "dockerfile" or path in MAKEFILES):
        rest = Source({path: data for path, data in source.files.items() if path != aid})
        with suppress(Rejected):
            if (other := choose(rest, languages)).project and other.recipe != choice.recipe:
                yield f"If the {aid} is only for development, leave it out. The bot is then {_summary(other)}."


def _other_bots(choice: Choice, project: Project) -> Iterator[str]:
    """Those that a name or a project file has won against. A Makefile may use all of its own language."""
    others = {
        path: row
        for path, row in choice.programs.items()
        if path != project.main and row.name != "binary" and (choice.recipe.main or row != project.language)
    }
    if not choice.manifest.run and (bots := possible_bots(project.source, others)):
        line = setting("main", bots[0])
        yield f"Not started: {listed(bots)}. If that is your bot, name it in bot.toml: {line}"


def _unread(project: Project) -> Iterator[str]:
    files, language = project.source.files, project.language
    for languages, name, matter, settled_by in _UNREAD:
        if language.name in languages.split() and not any(path.startswith(settled_by) for path in files):
            for path in files:
                if re.fullmatch(name, path) and re.search(matter, text_of(project.source, path)):
                    yield f"{path} is not used, so its libraries are not fetched. {how_to_fetch(language)}."
    if (top := _ONLY_AT_THE_TOP.get(language.name)) and top not in files:
        for path in {f"{folder}/{top}" for folder in folders_of([project.main])} & files.keys():
            yield f"{path} is not at the top, so it is not used. Send only its folder."


def _launchers(choice: Choice, project: Project) -> Iterator[str]:
    """A script that its author expects to start the bot, if it would give it arguments."""
    program = rf"(?:\b{re.escape(stem_of(project.main or 'bot'))}(?:\.\w+)?|\./[\w./-]+|\.jar|\.dll)"
    for name in LAUNCHERS:
        if name in project.source.files and name != project.main and not choice.manifest.run:
            script = uncommented(project.source, name)
            *_, given = ["", *re.findall(rf"""{program}["']? *(.*?)(?:[|;&<\n]|\d?>|\Z)""", script)]
            with suppress(ValueError):
                if arguments := [word for word in shlex.split(given) if "$" not in word]:
                    line = setting("run", [*choice.recipe.run, *arguments])
                    yield f"{name} is not run. For the arguments that it gives, put this in bot.toml: {line}"
