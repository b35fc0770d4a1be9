"""Works out a bot's language and entry point from its files."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

from referee.bots.languages import Language
from referee.bots.source import Source
from referee.errors import Rejected
from referee.text import printable

T = TypeVar("T")

_MAIN_NAMES = ("main", "__main__", "bot", "index")
_LAUNCHERS = ("run.sh", "start.sh")
_ASIDE = re.compile(
    r"(^|/)(tests?|examples?|benches|vendor)/"
    r"|(^|/)(tests?|test_[^/]*|[^/]*[_.](test|spec)|conftest|setup|build|__init__)\.\w+$"
    r"|(^|/)(compile|make|install)\.sh$|(^|/)(gradlew|mvnw|configure)$"
)
_IMPORT = re.compile(r"(?m)(?:^[ \t]{0,40}(?:from|import|source|\.) |\brequire\(|\} from )(.{0,200})")
_NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'\\?.'""")
_FOUND_BY_TOOLS = re.compile(r"(^|/)(node_modules/|vendor/.*\.go$)")
_SEARCHED_BYTES = 1 << 20  # Of each file.
MAX_CODE_BYTES = 4 << 20


def text_of(source: Source, path: str) -> str:
    return source.files[path][:_SEARCHED_BYTES].decode(errors="replace")


def code_of(source: Source, path: str) -> str:
    """A file in a language with C's syntax, without its comments and strings."""
    return _NOT_CODE.sub(" ", text_of(source, path))


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _is_aside(path: str) -> bool:
    """Tests, tooling and other people's code, which come with a bot but do not start it."""
    return _ASIDE.search(path) is not None


def files_in(source: Source, language: Language) -> list[str]:
    return [
        path
        for path, content in source.files.items()
        if path.lower().endswith(language.extensions) or _interpreter(path, content) in language.interpreters
        if not _FOUND_BY_TOOLS.search(path)
    ]


def require_searchable(source: Source, languages: Mapping[str, Language]) -> None:
    """Recognition runs outside the sandbox, so its work needs a bound."""
    paths = {path for language in languages.values() for path in files_in(source, language)}
    if sum(min(len(source.files[path]), _SEARCHED_BYTES) for path in paths) > MAX_CODE_BYTES:
        raise Rejected(
            f"it has over {MAX_CODE_BYTES >> 20} MiB of code to search for an entry point."
            " Move tables to data files, or add a bot.toml with language, build and run."
        )


def defines_main(source: Source, path: str, language: Language) -> bool:
    """Any script does."""
    return not language.main_pattern or bool(re.search(language.main_pattern, code_of(source, path)))


def language_of(source: Source, languages: Mapping[str, Language]) -> Language | None:
    """None if no file is in any of the languages."""
    present = [language for language in languages.values() if files_in(source, language)]
    if len(present) < 2:
        return next(iter(present), None)
    owners = {path: language for language in present for path in _candidates(source, language)}
    paths = _narrowed(list(owners), lambda path: not _is_aside(path) and path not in _LAUNCHERS)
    paths = _narrowed(paths, lambda path: defines_main(source, path, owners[path]))
    projects = {language.name for language in present if _has_project_file(source, language)}
    paths = _narrowed(paths, lambda path: owners[path].name in projects)
    paths = _narrowed(paths, lambda path: stem_of(path).lower() in _MAIN_NAMES)
    if len({owners[path].name for path in paths}) > 1:
        raise _ambiguous(paths, "Remove the others")
    return owners[paths[0]]


def entry_point(source: Source, language: Language) -> str:
    paths = _candidates(source, language)
    if not paths:
        raise Rejected(
            f"it has no {language.title} source file. Add one, or correct bot.toml: name the entry point"
            ' with main = "FILE", or another language.'
        )
    if len(paths) > 1:
        extension = posixpath.splitext(paths[0])[1]
        raise _ambiguous(paths, f"Name the right one {'Main' if extension == '.java' else 'main'}{extension}")
    return paths[0]


def listed(paths: Iterable[str]) -> str:
    names = [printable(path) for path in paths]
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _ambiguous(paths: list[str], remedy: str) -> Rejected:
    return Rejected(
        f"the entry point is ambiguous: it could be {listed(paths)}."
        f" {remedy}, or add a bot.toml with main = {printable(json.dumps(paths[0], ensure_ascii=False))}."
    )


def _narrowed(items: list[T], keep: Callable[[T], bool]) -> list[T]:
    return [item for item in items if keep(item)] or items


def _interpreter(path: str, content: bytes) -> str | None:
    if "." in posixpath.basename(path):
        return None
    line = re.match(rb"#! ?\S*/(?:env +(?:-S +)?)?(\w+)", content[:200])
    return line[1].decode() if line else None


def _has_project_file(source: Source, language: Language) -> bool:
    if language.name == "javascript":
        return _declared_main(source) is not None
    return any(name in source.files for name, _ in language.projects)


def _candidates(source: Source, language: Language) -> list[str]:
    if language.name == "javascript" and (declared := _declared_main(source)):
        return [declared]
    paths = files_in(source, language)
    paths = _narrowed(paths, lambda path: defines_main(source, path, language))
    paths = _narrowed(paths, lambda path: not _is_aside(path))
    if not language.main_pattern and len(paths) > 1:
        imported = {name for path in paths for name in imported_names(source, path) - {stem_of(path)}}
        imported -= {"main", "__main__"}
        paths = _narrowed(paths, lambda path: stem_of(path) not in imported)
    depth = min((path.count("/") for path in paths), default=0)
    paths = _narrowed(paths, lambda path: path.count("/") == depth)
    for name in _MAIN_NAMES:
        if named := [path for path in paths if stem_of(path).lower() == name]:
            return named
    return paths


def imported_names(source: Source, path: str) -> set[str]:
    """Every word on a script's import lines: a superset of the stems of the files that it loads."""
    return set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(text_of(source, path)))))


def _declared_main(source: Source) -> str | None:
    """The file that package.json starts, if it exists: `npm init` names index.js regardless."""
    declared = []
    with suppress(LookupError, ValueError, TypeError, AttributeError, RecursionError):
        package = json.loads(source.files["package.json"])
        declared.append(package.get("main"))
        if start := re.fullmatch(r"node +(\S+)", package["scripts"]["start"]):
            declared.insert(0, start[1])
    names = [posixpath.normpath(name) for name in declared if isinstance(name, str)]
    return next((path for name in names for path in (name, f"{name}.js") if path in source.files), None)
