"""Finds the files from which a bot could start, by facts alone. Sizes and version numbers count for nothing."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from referee.bots.files.source import Source
from referee.bots.recipes import cargo
from referee.bots.recipes.code import (
    defines_main,
    files_in,
    headers_in,
    loaded_by,
    named_in,
    reached_from,
    stem_of,
    text_of,
    uncommented,
)
from referee.bots.recipes.foreign import FOREIGN
from referee.bots.recipes.languages import Language

Programs = dict[str, Language]  # by path

_MAIN_NAMES = ("main", "__main__", "bot", "index")
LAUNCHERS = ("run.sh", "start.sh")
# Names that test runners, package managers and build tools give a meaning to.
_TOOLING = re.compile(
    r"(^|/)(tests?|examples?|benches|vendor|CMakeFiles|[^/]*\.Tests?)/"
    r"|(^|/)(test_[^/]*|[^/]*[_.](test|spec|config)|conftest|[Ss]etup|build)\.\w+$"
    r"|(^|/)(compile|make|install)\.sh$|(^|/)(gradlew|mvnw|configure|bin/setup|bin/console)$"
)
# A script that another loads may be a program all the same.
_MAIN_GUARD = re.compile(r"__main__|require\.main|import\.meta\.main|process\.argv|PROGRAM_NAME|\$0")


def _narrowed(programs: Programs, keep: Callable[[str], bool]) -> Programs:
    """A step that would leave none is skipped."""
    return {path: language for path, language in programs.items() if keep(path)} or programs


def programs_in(source: Source, languages: Iterable[Language]) -> Programs:
    """Every file that could be started: no library, test or build tool. Empty only if there is no code."""
    code = {path: language for language in languages for path in files_in(source, language)}
    found = _narrowed(dict(sorted(code.items())), lambda path: defines_main(source, path, code[path]))
    found = _narrowed(found, lambda path: not _TOOLING.search(path))
    found = _narrowed(found, lambda path: stem_of(path) != "__init__" or b"def main(" in source.files[path])
    if "Cargo.toml" in source.files and (targets := cargo.programs(source)):
        found = _narrowed(found, lambda path: path in targets or code[path].name != "rust")
    libraries = _libraries(source, code, found) if len(found) > 1 else set()
    found = _without_launchers(source, _narrowed(found, lambda path: path not in libraries))
    return found | {path: code[path] for path in _started_by_npm(source) if path in code}


def entry_points(source: Source, programs: Programs, command: Iterable[str]) -> Programs:
    """Those that are left after the bot's own command, a project file and a conventional name have had their say."""
    run = named_in(" ".join(command), programs)
    programs = _narrowed(programs, lambda path: path in run and programs[path].name not in ("bash", "binary"))
    declared = {path for language in {*programs.values()} for path in _declared(source, language, programs)}
    programs = _narrowed(programs, lambda path: path in declared)
    # A name counts from above only, or old/main.py would win over final.py.
    top = posixpath.commonpath([posixpath.dirname(path) for path in programs] or [""])
    written = {path: row for path, row in programs.items() if row.name != "binary"}
    on_top = (path for path in written if posixpath.dirname(path) == top)
    if not (named := {path: written[path] for path in on_top if stem_of(path).lower() in _MAIN_NAMES}):
        return programs
    # Nor does it outweigh a launcher's word, or a rewrite of the bot in another language.
    rewrites = {path: row for path, row in written.items() if row not in named.values()}
    kept = {*named, *_launched(source, programs), *possible_bots(source, rewrites)}
    return _narrowed(programs, lambda path: path in kept)


def possible_bots(source: Source, programs: Programs) -> list[str]:
    """Those that a launcher starts, or whose code has both keys of a reply, if only in a comment.

    This never chooses a program: the others must also fail to answer hello, in `referee.admission.trial`.
    """
    keys_in = cache(lambda path: _reply_keys(source, path))
    loads = cache(lambda path, language: loaded_by(source, path, language))

    @cache
    def shared_keys(language: Language) -> set[str]:
        libraries = [path for path in files_in(source, language) if not defines_main(source, path, language)]
        return set().union(*map(keys_in, [*libraries, *headers_in(source)]))

    def can_reply(path: str, language: Language) -> bool:
        parts = reached_from([path], lambda part: loads(part, language))
        shared = shared_keys(language) if language.main_pattern else set()
        return len(shared.union(*map(keys_in, parts))) == 2

    launched = _launched(source, programs)
    return [path for path, language in programs.items() if path in launched or can_reply(path, language)]


def _reply_keys(source: Source, path: str) -> set[str]:
    return {key.lower() for key in re.findall(r"(?i)\b(?:id|action)\b", text_of(source, path))}


def _libraries(source: Source, code: Programs, programs: Programs) -> set[str]:
    """Scripts that some program loads. Two that load only each other are both programs."""
    loads = {path: loaded_by(source, path, row) for path, row in code.items() if not row.main_pattern}
    loaded = {other for path in loads if path in programs or "__init__" in path for other in loads[path]}
    starts = [path for path in programs if path not in loaded]
    of_main = {other for path in loads if stem_of(path) == "main" for other in loads[path]}
    return {
        path
        for path in reached_from(starts, lambda path: loads.get(path, ()))[len(starts) :]
        if stem_of(path) != "main" and (path in of_main or not _MAIN_GUARD.search(text_of(source, path)))
    }


def _without_launchers(source: Source, programs: Programs) -> Programs:
    """A launcher runs in Bash's image, so it is the program only if it starts what needs no other image."""
    launched = _launched(source, programs)
    if launched and all(programs[path].name == "binary" or programs[path] in FOREIGN for path in launched):
        return _narrowed(programs, lambda path: path not in launched)
    return _narrowed(programs, lambda path: path not in LAUNCHERS or len(_reply_keys(source, path)) == 2)


def _launched(source: Source, programs: Programs) -> list[str]:
    scripts = " ".join(uncommented(source, name) for name in LAUNCHERS if name in source.files)
    return [path for path in named_in(scripts, programs) if path not in LAUNCHERS]


def _declared(source: Source, language: Language, programs: Programs) -> list[str]:
    """The programs in this language that a project file at the top builds or starts."""
    own = [path for path in programs if programs[path] is language]
    if language.name == "rust" and "Cargo.toml" in source.files:
        return cargo.default_programs(source) or own
    if any(name in source.files for name, _ in language.projects):
        return own
    if language.name in ("c", "cpp") and "CMakeLists.txt" in source.files:
        commands = uncommented(source, "CMakeLists.txt")
        return [] if "GLOB" in commands or "add_subdirectory" in commands else named_in(commands, own)
    return [path for path in _started_by_npm(source) if path in own]


def _started_by_npm(source: Source) -> list[str]:
    """The file that package.json means, if that exists: `npm init` names index.js regardless."""
    declared = []
    with suppress(LookupError, ValueError, TypeError, AttributeError, RecursionError):
        package = json.loads(source.files["package.json"])
        declared.append(package.get("main"))
        if start := re.fullmatch(r"(?:npx +)?(?:node|tsx|ts-node|bun) +(\S+)", package["scripts"]["start"]):
            declared.insert(0, start[1])
    paths = []
    for name in (posixpath.normpath(name) for name in declared if isinstance(name, str)):
        stem = re.sub(r"^(dist|build|out|lib)/|\.js$", "", name)
        paths += [name, f"{name}.js", f"{stem}.ts", f"src/{stem}.ts"]
    return [path for path in paths if path in source.files][:1]
