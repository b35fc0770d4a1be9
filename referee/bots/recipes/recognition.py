"""Works out a bot's language and entry point from its files.

The rules:
- Helpers are set aside first. Then a project file, a name and the bulk of the code decide, in that order.
- A bot that is recognised stays recognised as the same program. So a new rule goes last, where it only
  settles what would be refused, and a new language gives way to any other that has a working bot.
- Where the evidence is even, the bot is refused, with the likeliest entry point as the suggestion.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from referee.bots.files.source import Source
from referee.bots.recipes.code import defines_main, files_in, imported_names, listed, stem_of
from referee.bots.recipes.languages import Language
from referee.bots.recipes.roles import (
    LAUNCHERS,
    MAIN_NAMES,
    Roles,
    Voice,
    has_helpers_name,
    is_aside,
    words_of,
)
from referee.errors import Rejected
from referee.text import printable

T = TypeVar("T")

_BOT_NAMES = ("mybot", "myagent", "myplayer", "player", "agent", "program", "app", "client", "solution")
_SPARRING = re.compile(
    r"\b(old|backup|bak|copy|prev|random|dummy|example|sample|starter|baseline|template)\b"
)
_PROJECT_FILES = {
    "python": ("pyproject.toml", "requirements.txt"),
    "c": ("CMakeLists.txt",),
    "cpp": ("CMakeLists.txt",),
    "java": ("pom.xml", "build.gradle", "build.gradle.kts"),
    "kotlin": ("pom.xml", "build.gradle", "build.gradle.kts"),
    "typescript": ("tsconfig.json",),
    "csharp": (".csproj", ".sln"),
    "haskell": (".cabal", "stack.yaml"),
    "ruby": ("Gemfile",),
}
_BULK = 3  # times the code of the next


def language_of(source: Source, languages: Iterable[Language]) -> Language | None:
    """None if no file is in any of the languages."""
    present = [language for language in languages if files_in(source, language)]
    if len(present) < 2:
        return next(iter(present), None)
    roles = Roles(source, present)
    plausible = roles.plausible()
    owners = {path: language for language in present for path in _candidates(source, language, plausible)}
    paths = _narrowed(list(owners), lambda path: path in plausible or path not in roles.programs)
    if any(roles.works_as_it_is(path) for path in paths if not owners[path].gives_way):
        paths = [path for path in paths if not owners[path].gives_way]
    paths = _narrowed(paths, lambda path: not is_aside(path) and path not in LAUNCHERS)
    paths = _narrowed(paths, lambda path: path in roles.programs)
    # A program that came with its source is probably stale, or for another machine.
    paths = _narrowed(
        paths,
        lambda path: (
            owners[path].name != "binary"
            or all(roles.voice(other) is Voice.SILENT for other in paths if owners[other].name != "binary")
        ),
    )
    projects = {language.name for language in present if _is_built_by_project(source, language)}
    paths = _narrowed(paths, lambda path: owners[path].name in projects)
    paths = _narrowed(paths, lambda path: stem_of(path).lower() in MAIN_NAMES)
    if len({owners[path].name for path in paths}) > 1:
        paths = _settled(source, roles, paths, owners)
    if len({owners[path].name for path in paths}) > 1:
        raise _ambiguous(paths, "Remove the others")
    return owners[paths[0]]


def entry_point(source: Source, language: Language) -> str:
    roles = Roles(source, [language])
    paths = _candidates(source, language, roles.plausible())
    if not paths:
        raise Rejected(
            f"it has no {language.title} source file. Add one, or correct bot.toml: name the entry point"
            ' with main = "FILE", or another language.'
        )
    if len(paths) > 1:
        paths = _settled(source, roles, paths, dict.fromkeys(paths, language))
    if len(paths) > 1:
        extension = posixpath.splitext(paths[0])[1]
        raise _ambiguous(paths, f"Name the right one {'Main' if extension == '.java' else 'main'}{extension}")
    return paths[0]


def _candidates(source: Source, language: Language, plausible: set[str]) -> list[str]:
    paths = files_in(source, language)
    if declared := next((path for path in _declared_mains(source, language) if path in source.files), None):
        return [declared]
    paths = _narrowed(paths, lambda path: defines_main(source, path, language))
    paths = _narrowed(paths, lambda path: path in plausible)
    paths = _narrowed(paths, lambda path: not is_aside(path))
    if not language.main_pattern and len(paths) > 1:
        imported = {name for path in paths for name in imported_names(source, path) - {stem_of(path)}}
        imported -= {"main", "__main__"}
        paths = _narrowed(paths, lambda path: stem_of(path) not in imported)
    depth = min((path.count("/") for path in paths), default=0)
    paths = _narrowed(paths, lambda path: path.count("/") == depth)
    for name in MAIN_NAMES:
        if named := [path for path in paths if stem_of(path).lower() == name]:
            return named
    return paths


def _settled(source: Source, roles: Roles, paths: list[str], owners: dict[str, Language]) -> list[str]:
    """What is left of a tie after the weaker evidence, with the likeliest first."""
    launched = {
        path for launcher in LAUNCHERS if launcher in source.files for path in roles.named_in(launcher)
    }
    tops = [path for path in source.files if "/" not in path]
    paths = _narrowed(paths, lambda path: path in launched)
    paths = _narrowed(paths, lambda path: path in roles.programs and roles.voice(path) is Voice.SPEAKS)
    paths = _narrowed(paths, lambda path: not has_helpers_name(path) and not _SPARRING.search(words_of(path)))
    paths = _narrowed(
        paths, lambda path: any(top.endswith(_PROJECT_FILES.get(owners[path].name, ())) for top in tops)
    )
    paths = _narrowed(paths, lambda path: words_of(path).replace(" ", "") in _BOT_NAMES)

    def bulk(path: str) -> int:
        return sum(
            len(source.files[part]) for part in (roles.reach(path) if path in roles.programs else [path])
        )

    def version(path: str) -> list[int]:
        return [int(number) for number in re.findall(r"[0-9]{1,9}", path)]

    if len({re.sub(r"[0-9]+", "", path) for path in paths}) == 1:
        return sorted(paths, key=version, reverse=True)
    paths = sorted(paths, key=bulk, reverse=True)
    dominates = len(paths) > 1 and bulk(paths[0]) > _BULK * bulk(paths[1])
    return paths[:1] if dominates and not any(map(version, paths)) else paths


def _ambiguous(paths: list[str], remedy: str) -> Rejected:
    return Rejected(
        f"the entry point is ambiguous.\nIt could be {listed(paths)}."
        f" {remedy}, or add a bot.toml with main = {printable(json.dumps(paths[0], ensure_ascii=False))}."
    )


def _narrowed(items: list[T], keep: Callable[[T], bool]) -> list[T]:
    return [item for item in items if keep(item)] or items


def _is_built_by_project(source: Source, language: Language) -> bool:
    names = [*(name for name, _ in language.projects), *_declared_mains(source, language)]
    return any(name in source.files for name in names)


def _declared_mains(source: Source, language: Language) -> Iterator[str]:
    """The files that package.json may mean to start. They need not exist: `npm init` names index.js regardless."""
    declared = []
    with suppress(LookupError, ValueError, TypeError, AttributeError, RecursionError):
        package = json.loads(source.files["package.json"])
        declared.append(package.get("main"))
        runner = "node" if language.name == "javascript" else "(?:npx +)?(?:node|tsx|ts-node|bun)"
        if start := re.fullmatch(rf"{runner} +(\S+)", package["scripts"]["start"]):
            declared.insert(0, start[1])
    for name in (posixpath.normpath(name) for name in declared if isinstance(name, str)):
        if language.name == "javascript" and not name.endswith((".ts", ".mts", ".cts")):
            yield from (name, f"{name}.js")
        elif language.name == "typescript" and language.gives_way:
            stem = re.sub(r"^(dist|build|out|lib)/|\.[jt]s$", "", name)
            yield from (f"{stem}.ts", f"src/{stem}.ts")
