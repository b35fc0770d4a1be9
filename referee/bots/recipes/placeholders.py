"""Fills the {placeholders} in a language's commands with a bot's own file names."""

import posixpath
import re
import shlex
from collections.abc import Callable

import attrs

from referee.bots.files.source import Source
from referee.bots.recipes import cargo
from referee.bots.recipes.code import (
    code_of,
    defines_main,
    files_in,
    headers_in,
    loaded_by,
    reached_from,
    stem_of,
    text_of,
)
from referee.bots.recipes.languages import Language
from referee.errors import Rejected

_SHELVED = re.compile(r"(?i)(old|older|backups?|bak|archived?|attic|previous|deprecated)([_ -]\w+)?/")
_TESTS = re.compile(r"(^|/)tests?/|_test\.go$|Tests?/.*\.cs$")
_JAVA_TOKEN = re.compile(r"[{}]|\bpublic\b|\b(?:class|enum|record|interface)\s+([\w$]+)|\bvoid\s+main\s*\(")
_PROCESSORS = {3: "i686", 21: "ppc64le", 40: "armv7l", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
_IN_PACKAGE = "import runpy, sys; sys.path[:1] = [sys.argv.pop(1)]; sys.path += ['.', sys.argv.pop(1)]; "
_RUN_MODULE = f"{_IN_PACKAGE}runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
_CALL_FUNCTION = f"{_IN_PACKAGE}import pkgutil; pkgutil.resolve_name(sys.argv.pop(1))()"


@attrs.frozen
class Project:
    """A bot's files, seen as a program in one language."""

    source: Source
    language: Language
    main: str  # empty only where no command depends on it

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


def has_placeholder(template: str) -> bool:
    return _PLACEHOLDER.search(template) is not None


def _arguments(paths: list[str]) -> list[str]:
    """With ./ in front, no name can pass for an option."""
    return [f"./{path}" for path in paths]


def _rivals(project: Project) -> list[str]:
    """The language's other programs."""
    source, language = project.source, project.language
    paths = files_in(source, language) if language.main_pattern else []
    return [path for path in paths if path != project.main and defines_main(source, path, language)]


def _without_copies(project: Project, paths: list[str]) -> list[str]:
    """Leaves out other versions' files: those that lie to a rival program as one of ours lies to the entry point."""
    home = posixpath.dirname(project.main)
    homes = {posixpath.dirname(path) for path in _rivals(project)} - {home}
    current = {posixpath.basename(path) for path in paths if not _SHELVED.match(path)}

    def is_copy(path: str) -> bool:
        if _SHELVED.match(path) and not _SHELVED.match(project.main) and posixpath.basename(path) in current:
            return True
        places = (posixpath.join(home, posixpath.relpath(f"/{path}", f"/{other}")) for other in homes)
        return any(ours != path and ours in project.source.files for ours in map(posixpath.normpath, places))

    return [path for path in paths if not is_copy(path)]


def _sources(project: Project) -> list[str]:
    """The entry point and the code around it, without tests, old copies, rival programs and #included files."""
    source, main, rivals = project.source, project.main, set(_rivals(project))
    paths = [
        path
        for path in _without_copies(project, files_in(source, project.language))
        if path != main and not _TESTS.search(path) and b"import org.junit" not in source.files[path]
    ]
    included = {
        posixpath.basename(name)
        for path in (main, *paths)
        for name in re.findall(r'#include *"([^"\n]{1,255})"', text_of(source, path))
    }
    parts = [
        main,
        *(path for path in paths if path not in rivals and posixpath.basename(path) not in included),
    ]
    if not main.endswith(".java"):
        return parts
    # Any class may have a main method, and still be needed.
    own = {stem_of(main), _java_names(project)[1]}
    classes = {stem_of(path): path for path in paths if path in rivals and stem_of(path) not in own}

    def used_by(path: str) -> list[str]:
        return [classes[name] for name in sorted(classes.keys() & re.findall(r"\w+", code_of(source, path)))]

    return reached_from(parts, used_by)


def _imported(project: Project) -> list[str]:
    """The entry point and the scripts that it loads. A broken draft beside them does no harm."""
    scripts = {project.main, *files_in(project.source, project.language)}
    reached = reached_from([project.main], lambda path: loaded_by(project.source, path, project.language))
    return [path for path in reached if path in scripts]


def _siblings(project: Project) -> list[str]:
    main, *others = _sources(project)
    return [main, *(path for path in others if posixpath.dirname(path) == posixpath.dirname(main))]


def _c_sources(project: Project) -> list[str]:
    """C files beside a C++ program, to be compiled as C."""
    as_c = attrs.evolve(project, language=attrs.evolve(project.language, extensions=(".c",)))
    paths = _sources(as_c)[1:]
    return [word for path in _arguments(paths) for word in ("-x", "c", path)]


def _includes(project: Project) -> list[str]:
    """Nearest to the entry point first, so that no other version's header is found before its own."""
    folders = {"", *map(posixpath.dirname, _without_copies(project, headers_in(project.source)))}
    folders |= {posixpath.dirname(folder) for folder in folders}
    ordered = sorted(sorted(folders), key=lambda folder: -len(posixpath.commonpath([folder, project.main])))
    return [word for folder in _arguments(ordered) for word in ("-idirafter", folder)]


def _python_main(project: Project) -> list[str]:
    """A file in a package runs as a module, so that relative and absolute imports both work."""
    main = project.main
    root = folder = posixpath.dirname(main)
    if stem_of(main) == "__main__":
        root = posixpath.dirname(root)
    while root and f"{root}/__init__.py" in project.source.files:
        root = posixpath.dirname(root)
    module = main.removeprefix(f"{root}/").removesuffix(".py")
    name = re.escape(module.removesuffix("/__init__").replace("/", "."))
    script = re.search(
        rf"""= *["']({name}:\w+)["']""".encode(), project.source.files.get("pyproject.toml", b"")
    )
    if script and "__main__" not in text_of(project.source, main):  # as `uv init` writes it
        return ["-c", _CALL_FUNCTION, *_arguments([root, folder]), script[1].decode()]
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
    is_free = wanted not in project.source.files or wanted in _rivals(project)
    return wanted if public and is_free else project.main


def _java_renaming(project: Project) -> str:
    names = [project.main, _java_file(project)]
    return "" if names[0] == names[1] else f"mv {shlex.join(_arguments(names))} && "


def _java_sources(project: Project) -> list[str]:
    """With no module declared, every jar is seen from the class path."""
    paths = [_java_file(project), *_sources(project)[1:]]
    return _arguments([path for path in paths if stem_of(path) != "module-info"])


def _class_path(project: Project) -> list[str]:
    """Data is found beside the source, and where Maven and Gradle keep it."""
    package = _java_names(project)[0].split(".")[:-1]
    root = f"/{posixpath.dirname(project.main)}".removesuffix("".join(f"/{part}" for part in package))
    resources = posixpath.join(posixpath.dirname(root), "resources")
    folders = dict.fromkeys([f".{root}", f"./{resources.lstrip('/')}", "./", "./src/main/resources"])
    return [":".join([".classes", *folders, "lib/*", "/usr/share/java/*"])]


def _cargo_target(project: Project) -> list[str]:
    targets = cargo.programs(project.source)
    if targets and project.main not in targets:
        raise Rejected(
            "its entry point is no program of its Cargo.toml. Move it to src/bin, or add a [[bin]]."
        )
    return ["--workspace", f"--bin={targets[project.main]}"] if targets else []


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
    "rivals": lambda project: _arguments(_rivals(project)),
    "java_sources": _java_sources,
    "class_path": _class_path,
    "cargo_target": _cargo_target,
    "processor": _processor,
    "java_class": lambda project: [_java_names(project)[0]],
}
_PLACEHOLDER = re.compile(rf"(?<!\$)\{{({'|'.join(_WORDS)})\}}")
