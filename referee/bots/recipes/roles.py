"""Tells a bot from the programs that come with it: scripts that run games, plot or train, and old versions.

The evidence is names and a few words of the text, so it is weighed with care. A file loses its place only
to a better one, and whatever may start another program is never taken to be silent.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache

from referee.bots.files.source import Source
from referee.bots.recipes.code import (
    ELF,
    defines_main,
    files_in,
    imported_names,
    module_name,
    stem_of,
    text_of,
)
from referee.bots.recipes.languages import Language

MAIN_NAMES = ("main", "__main__", "bot", "index")
LAUNCHERS = ("run.sh", "start.sh")
SHELVED = re.compile(r"(?i)(old|older|backups?|bak|archived?|attic|previous|deprecated)([_ -]\w+)?/")
_ASIDE = re.compile(
    r"(^|/)(tests?|examples?|benches|vendor)/"
    r"|(^|/)(tests?|test_[^/]*|[^/]*[_.](test|spec)|conftest|setup|build|__init__)\.\w+$"
    r"|(^|/)(compile|make|install)\.sh$|(^|/)(gradlew|mvnw|configure)$"
)
_HELPER_FOLDER = re.compile(
    r"(?i)(\w+[_-])?(tools?|scripts|train(ing)?|engine|referee|simulator|server|viewer|visuali[sz]er|docs?"
    r"|notebooks|analysis|experiments|benchmarks?|opponents|versions)/|.*(CMakeFiles|\.Tests?)/"
)
_HELPER_WORDS = re.compile(
    r"\b(run (games?|match(es)?|local|all|tests?)|play (games?|match(es)?|local)|self ?play|tournament|arena"
    r"|plots?|plotting|visuali[sz]er?|viewer|replay|analy[sz]e|analysis|stats|train(er|ing)?|tuner?|tuning"
    r"|evaluate|bench(mark)?s?|compare|simulate|e?s?lint|format|config|gulpfile|gruntfile|noxfile|rakefile|setup"
    r"|submit|upload|deploy|zip|pack(age)?|bundle|release|clean|build|compile|install|gradlew|mvnw|tests?"
    r"|human|generate|convert|download)\b"
)
_CHORE = re.compile(
    r"(import|from) (matplotlib|seaborn|plotly|optuna)|\.backward\(\)|stdin ?= ?(subprocess\.)?PIPE"
)
_RUNS_REFEREE = re.compile(r"(?m)^[^#/\n]{0,200}\breferee\W{1,4}(match|check|compare|submit|ladder)\b")
_READS_INPUT = re.compile(
    r"(?i:stdin)\b(?!\s*=|\.(write|flush|close|end))|(System|FileDescriptor)\.`?in\b|\bw?cin\b|fileinput|ARGF"
    r"|\b(input|scanf|getchar\w*|Scan\w*|readln\w*|readLine)\s*\(|(open|read\w*|FileIO|Stream)\(0\b|STDIN_FILENO"
    r"|Console\.(Read|In|OpenStandardInput)|\b(gets|getLine|getContents|interact|input_line)\b|io\.(read|lines)"
)
_SHELL_READS_INPUT = re.compile(r"\b(read|jq|awk|sed|mapfile)\b")
_STARTS_OTHERS = re.compile(
    r"subprocess|\bexec|system\s*\(|popen|spawn|ctypes|cffi|importlib|__import__|runpy|child_process|import\("
    r"|ProcessBuilder|Command|forName|dlopen|WebAssembly"
)
_MAIN_GUARD = re.compile(r"__main__|require\.main|import\.meta|__FILE__|BASH_SOURCE")


class Voice(Enum):
    SPEAKS = auto()  # it reads its input, and knows the protocol's words
    UNKNOWN = auto()
    SILENT = auto()  # it cannot be reading its input


def is_aside(path: str) -> bool:
    """Tests, tooling and other people's code, which come with a bot but do not start it."""
    return _ASIDE.search(path) is not None


def words_of(path: str) -> str:
    """A file's name as lower-case words: runGame_v2.sh gives `run game v2`."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem_of(path))).lower().strip()


def has_helpers_name(path: str) -> bool:
    return _HELPER_WORDS.search(words_of(path)) is not None


def reached_from(start: str, paths: Iterable[str], imports: Callable[[str], set[str]]) -> list[str]:
    """A script, and those of `paths` that it seems to load."""
    waiting: dict[str, list[str]] = {}
    for path in paths:
        waiting.setdefault(module_name(path), []).append(path)
    reached = [start]
    for path in reached:
        for name in sorted(imports(path) & waiting.keys()):
            reached += waiting.pop(name)
    return list(dict.fromkeys(reached))


class Roles:
    """What each file that could be started seems to be."""

    def __init__(self, source: Source, languages: Iterable[Language]) -> None:
        self._source = source
        self._files = {language: files_in(source, language) for language in languages}
        self._owner = {path: language for language, paths in self._files.items() for path in paths}
        self.programs = {
            path: language for path, language in self._owner.items() if defines_main(source, path, language)
        }
        self._imports = cache(lambda path: imported_names(source, path))
        self._imported = {name for path in self._owner for name in self._imports(path) - {module_name(path)}}
        texts = {
            path: text_of(source, path) for path in self._owner if not source.files[path].startswith(ELF)
        }
        self._readers = {path for path, text in texts.items() if self._input_pattern(path).search(text)}
        self._versed = {path for path, text in texts.items() if re.search(r"(?i)legal|action", text)}
        self._starters = {path for path, text in texts.items() if _STARTS_OTHERS.search(text)}
        self._chores = {path for path, text in texts.items() if _CHORE.search(text)}
        self._runners = {path for path, text in texts.items() if _RUNS_REFEREE.search(text)}
        self.reach = cache(self._reach)
        self.voice = cache(self._voice)

    def plausible(self) -> set[str]:
        """The programs, less those that another one's better claim rules out."""
        helpers = set(filter(self.is_helper, self.programs))
        others = [path for path in self.programs if path not in helpers and not is_aside(path)]
        if len(self.programs) < 2 or not others:
            return set(self.programs)
        if any(self._stands_alone(path) and self.voice(path) is Voice.SPEAKS for path in others):
            return {path for path in self.programs.keys() - helpers if self.voice(path) is not Voice.SILENT}
        return {path for path in self.programs if path not in helpers or self.voice(path) is Voice.SPEAKS}

    def is_helper(self, path: str) -> bool:
        if SHELVED.match(path) or _HELPER_FOLDER.match(path):
            return True
        if path in self._readers and path in self._versed:
            return False
        reading = self._readers.intersection(self.reach(path))
        if stem_of(path).lower() in MAIN_NAMES:  # a strong claim, which only the plainest case outweighs
            return path in self._chores and self._owner[path].name == "python" and not reading
        if has_helpers_name(path):
            return True
        # A bot on a kit's library may also train. A script that loads a whole bot to train it is a helper.
        on_a_library = bool(reading) and not any(
            part in self.programs and self._stands_alone(part) for part in reading
        )
        return (path in self._chores or path in self._runners) and not on_a_library

    def works_as_it_is(self, path: str) -> bool:
        """Whether it may well be a bot in its own language's image. A script that only starts Ruby is not."""
        if path not in self.programs or self.voice(path) is Voice.SILENT:
            return False
        if self.voice(path) is Voice.SPEAKS:
            return True
        if is_aside(path) or self.is_helper(path):
            return False
        return self._owner[path].name != "bash" or any(
            self._source.files[other].startswith(ELF) or other.endswith((".pl", ".awk", ".jq"))
            for other in self.named_in(path)
        )

    def named_in(self, path: str) -> list[str]:
        words = set(re.findall(r"[\w.+-]+", text_of(self._source, path)))
        return [other for other in self._source.files if posixpath.basename(other) in words and other != path]

    def _input_pattern(self, path: str) -> re.Pattern[str]:
        return _SHELL_READS_INPUT if self._owner[path].name == "bash" else _READS_INPUT

    def _stands_alone(self, path: str) -> bool:
        if self._owner[path].main_pattern or module_name(path) not in self._imported:
            return True
        return _MAIN_GUARD.search(text_of(self._source, path)) is not None

    def _reach(self, path: str) -> list[str]:
        """The files that the program is made of."""
        language = self._owner[path]
        if language.main_pattern:
            return [path, *(other for other in self._files[language] if other not in self.programs)]
        return reached_from(path, self._files[language], self._imports)

    def _voice(self, path: str) -> Voice:
        parts = set(self.reach(path))
        if parts & self._readers:
            return Voice.SPEAKS if parts & self._versed else Voice.UNKNOWN
        if self._source.files[path].startswith(ELF) or parts & self._starters:
            return Voice.UNKNOWN
        if self._owner[path].name == "bash":
            return Voice.UNKNOWN if self.named_in(path) else Voice.SILENT
        if parts & self._versed:  # it may read its input in a way that we do not know
            return Voice.UNKNOWN
        # It may get its input through a header, a library or another program that it names.
        words = {word for part in parts for word in re.findall(r"[\w-]+", text_of(self._source, part))} - {
            "main"
        }
        for other in self._source.files:
            is_code = other in self._owner or other.endswith((".h", ".hh", ".hpp", ".jar", ".so"))
            if is_code and stem_of(other) in words and (other in self._readers or other not in self._owner):
                return Voice.UNKNOWN
        return Voice.SILENT
