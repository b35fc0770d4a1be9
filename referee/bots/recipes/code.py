"""Looks into a bot's source files: their language, what they load, and whether they can be started."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from referee.bots.files.source import Source, folders_of
from referee.bots.recipes.languages import Language
from referee.text import printable

_ELF = b"\x7fELF"
_SEARCHED_BYTES = 1 << 20  # Of each file.
_NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'\\?.'""")
_NOT_PYTHON = re.compile(r"""#.*|("{3}|'{3})(?s:.*?)(?:\1|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""")
_PYTHON_IMPORT = re.compile(r"\b(?:from +([\w.]+) +)?import\b *(\([^()]*\)|[^;\n]*)")
_COMMENT = re.compile(r"(?<![^\s;])(?://|#|-- ).*|/\*(?s:.*?)(?:\*/|\Z)")
_LOAD = re.compile(
    r"""(?m)(?:\b(?:from|import|require|require_relative)[ (]{0,9}["']|^[ \t]{0,40}(?:source|\.) ["']?)"""
    r"""([^\s"';]{1,255})"""
)
_FOUND_BY_TOOLS = re.compile(r"(^|/)(node_modules/|vendor/.*\.go$|(bin|obj)/.*\.cs$)|\.d\.[cm]?ts$")


def text_of(source: Source, path: str) -> str:
    return source.files[path][:_SEARCHED_BYTES].decode(errors="replace")


def code_of(source: Source, path: str) -> str:
    """A file in a language with C's syntax, without its comments and strings."""
    return _NOT_CODE.sub(" ", text_of(source, path))


def uncommented(source: Source, path: str) -> str:
    """A script, with its strings."""
    return _COMMENT.sub(" ", text_of(source, path))


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def listed(paths: Iterable[str]) -> str:
    names = [printable(path) for path in paths]
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def files_in(source: Source, language: Language) -> list[str]:
    return [
        path
        for path, content in source.files.items()
        if path.lower().endswith(language.extensions) or _interpreter(path, content) in language.interpreters
        if not _FOUND_BY_TOOLS.search(path)
    ]


def headers_in(source: Source) -> list[str]:
    return [path for path in source.files if path.lower().endswith((".h", ".hh", ".hpp"))]


def defines_main(source: Source, path: str, language: Language) -> bool:
    """Any script does."""
    return not language.main_pattern or bool(re.search(language.main_pattern, code_of(source, path)))


def named_in(text: str, paths: Iterable[str]) -> list[str]:
    """Those of the files that a command or a script mentions."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./+-]+", text)}
    return [path for path in paths if path in words or f"/{path}" in words]


def loaded_by(source: Source, path: str, language: Language) -> list[str]:
    """The bot's other files that a script imports. Each is the nearest of its name."""
    names = _python_imports(source, path) if language.name == "python" else _loads(source, path)
    endings = ["", *(stem + end for stem in ("", "/__init__", "/index") for end in language.extensions)]
    folders = [*folders_of([path]), "", "lib"]
    found = []
    for name in dict.fromkeys(names):
        places = (posixpath.normpath(posixpath.join(top, name + end)) for top in folders for end in endings)
        found.append(next((place for place in places if place in source.files), path))
    return [other for other in dict.fromkeys(found) if other != path]


def reached_from(starts: Iterable[str], leads_to: Callable[[str], Iterable[str]]) -> list[str]:
    reached = list(starts)
    seen = set(reached)
    for path in reached:
        reached += (new := [other for other in leads_to(path) if other not in seen])
        seen.update(new)
    return reached


def _python_imports(source: Source, path: str) -> Iterator[str]:
    """As paths. `from a.b import c` loads a and a/b, and perhaps a/b/c."""
    for package, names in _PYTHON_IMPORT.findall(_NOT_PYTHON.sub(" ", text_of(source, path))):
        for name in re.findall(r"([\w.*]+)(?:\s+as\s+\w+)?", names):
            parts = re.findall(r"\w+", f"{package}.{name}")[:20]
            yield from ("/".join(parts[: count + 1]) for count in range(len(parts)))


def _loads(source: Source, path: str) -> Iterator[str]:
    for name in _LOAD.findall(uncommented(source, path)):
        yield name if not path.endswith("ts") else re.sub(r"\.[cm]?js$", "", name)


def _interpreter(path: str, content: bytes) -> str | None:
    name = posixpath.basename(path)
    if content.startswith(_ELF):  # a program, unless it is an object file or a library
        return (
            "ELF" if content[16:18] in (b"\2\0", b"\3\0") and not re.search(r"\.(so|node)\b", name) else None
        )
    line = None if "." in name else re.match(rb"#! ?\S*/(?:env +(?:-S +)?)?(\w+)", content[:200])
    return line[1].decode() if line else None
