"""Fills the {placeholders} in a language's commands with a bot's own file names."""

import posixpath
import re
import shlex
from collections.abc import Callable
from functools import cached_property, partial

import attrs

from referee.bots.files.source import Source
from referee.bots.recipes.code import code_of, defines_main, files_in, imported_names, stem_of, text_of
from referee.bots.recipes.languages import Language
from referee.bots.recipes.recognition import entry_point
from referee.bots.recipes.roles import SHELVED, reached_from

_JAVA_TOKEN = re.compile(r"[{}]|\bpublic\b|\b(?:class|enum|record|interface)\s+([\w$]+)|\bvoid\s+main\s*\(")
_PROCESSORS = {3: "i686", 21: "ppc64le", 40: "armv7l", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
_RUN_MODULE = (
    "import runpy, sys; sys.path[:1] = [sys.argv.pop(1)]; sys.path += ['.', sys.argv.pop(1)];"
    " runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


@attrs.frozen
class Project:
    """A bot's files, seen as a program in one language."""

    source: Source
    language: Language
    chosen_main: str | None = None

    def script(self, template: str) -> str:
        """For `sh -c`: every name is quoted."""
        filled = _PLACEHOLDER.sub(lambda found: shlex.join(_WORDS[found[1]](self)), template)
        return (_java_renaming(self) if "{java_sources}" in template else "") + filled

    def argv(self, template: tuple[str, ...]) -> tuple[str, ...]:
        words = []
        for word in template:
            if whole := _PLACEHOLDER.fullmatch(word):
                words += _WORDS[whole[1]](self)
            else:
                words.append(_PLACEHOLDER.sub(lambda found: " ".join(_WORDS[found[1]](self)), word))
        return tuple(words)

    @cached_property
    def main(self) -> str:
        return self.chosen_main or entry_point(self.source, self.language)


def _arguments(paths: list[str]) -> list[str]:
    """With ./ in front, no name can pass for an option."""
    return [f"./{path}" for path in paths]


def _sources(project: Project) -> list[str]:
    """The entry point and the code around it, without tests, old copies, rival programs and #included files."""
    source, language, main = project.source, project.language, project.main
    paths = files_in(source, language)
    included = {
        posixpath.basename(name)
        for path in paths
        for name in re.findall(r'#include *"([^"\n]{1,255})"', text_of(source, path))
    }
    current = {posixpath.basename(path) for path in paths if not SHELVED.match(path)}

    def belongs(path: str) -> bool:
        if posixpath.basename(path) in included or re.search(r"(^|/)tests?/|_test\.go$|Tests?/.*\.cs$", path):
            return False
        if SHELVED.match(path) and not SHELVED.match(main) and posixpath.basename(path) in current:
            return False
        if path.endswith(".java"):  # Any class may have a main method, and still be needed.
            return b"import org.junit" not in source.files[path]
        return not (language.main_pattern and defines_main(source, path, language))

    return [main, *(path for path in paths if path != main and belongs(path))]


def _imported(project: Project) -> list[str]:
    """The entry point and the scripts that it seems to load. A broken draft beside them does no harm."""
    paths = files_in(project.source, project.language)
    return reached_from(project.main, paths, partial(imported_names, project.source))


def _siblings(project: Project) -> list[str]:
    main, *others = _sources(project)
    return [main, *(path for path in others if posixpath.dirname(path) == posixpath.dirname(main))]


def _c_sources(project: Project) -> list[str]:
    """C files beside a C++ program, to be compiled as C."""
    as_c = attrs.evolve(project, language=attrs.evolve(project.language, extensions=(".c",)))
    paths = _sources(attrs.evolve(as_c, chosen_main=project.main))[1:]
    return [word for path in _arguments(paths) for word in ("-x", "c", path)]


def _includes(project: Project) -> list[str]:
    headers = [path for path in project.source.files if path.lower().endswith((".h", ".hh", ".hpp"))]
    folders = {"", *map(posixpath.dirname, headers)}
    folders |= {posixpath.dirname(folder) for folder in folders}
    return [word for folder in _arguments(sorted(folders)) for word in ("-idirafter", folder)]


def _python_main(project: Project) -> list[str]:
    """A file in a package runs as a module, so that relative and absolute imports both work."""
    main = project.main
    root = folder = posixpath.dirname(main)
    if stem_of(main) == "__main__":
        root = posixpath.dirname(root)
    while root and f"{root}/__init__.py" in project.source.files:
        root = posixpath.dirname(root)
    module = main.removeprefix(f"{root}/").removesuffix(".py")
    if root == folder or "." in module:
        return _arguments([main])
    return ["-c", _RUN_MODULE, *_arguments([root, folder]), module.replace("/", ".")]


def _java_names(project: Project) -> tuple[str, str | None]:
    """The full name of the class with the main method, and the public class of its file."""
    code = code_of(project.source, project.main)
    depth, is_public, public, current, main = 0, False, None, stem_of(project.main), None
    for token in _JAVA_TOKEN.finditer(code):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[0].startswith("void"):
            main = main or current
        elif depth == 0 and token[1]:
            current, public = token[1], token[1] if is_public else public
        is_public = token[0] == "public"
    package = re.search(r"\bpackage\s+([\w.]+)", code)
    return (f"{package[1]}." if package else "") + (main or current), public


def _java_file(project: Project) -> str:
    """What javac wants the entry point to be called: people rename Main.java after their team."""
    _, public = _java_names(project)
    wanted = posixpath.join(posixpath.dirname(project.main), f"{public}.java")
    return wanted if public and wanted not in project.source.files else project.main


def _java_renaming(project: Project) -> str:
    names = [project.main, _java_file(project)]
    return "" if names[0] == names[1] else f"mv {shlex.join(_arguments(names))} && "


def _processor(project: Project) -> list[str]:
    """What `uname -m` says on the machines that a Linux program runs on."""
    machine = int.from_bytes(project.source.files[project.main][18:20], "little")
    return [_PROCESSORS.get(machine, "another processor")]


_WORDS: dict[str, Callable[[Project], list[str]]] = {
    "main": lambda project: _arguments([project.main]),
    "folder": lambda project: _arguments([posixpath.dirname(project.main)]),
    "sources": lambda project: _arguments(_sources(project)),
    "siblings": lambda project: _arguments(_siblings(project)),
    "imported": lambda project: _arguments(_imported(project)),
    "includes": _includes,
    "c_sources": _c_sources,
    "python_main": _python_main,
    "java_sources": lambda project: _arguments([_java_file(project), *_sources(project)[1:]]),
    "processor": _processor,
    "java_class": lambda project: [_java_names(project)[0]],
}
_PLACEHOLDER = re.compile(rf"(?<!\$)\{{({'|'.join(_WORDS)})\}}")
