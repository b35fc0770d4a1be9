"""Looks into a bot's source files: their language, their imports, and whether they can be started."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from referee.bots.files.source import Source
from referee.bots.recipes.languages import Language
from referee.errors import Rejected
from referee.text import printable

MAX_CODE_BYTES = 4 << 20
ELF = b"\x7fELF"
_SEARCHED_BYTES = 1 << 20  # Of each file.
_IMPORT = re.compile(
    r"(?m)(?:^[ \t]{0,40}(?:from|import|source|require|require_relative|\.) |\brequire\(|\} from )(.{0,200})"
)
_NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'\\?.'""")
_FOUND_BY_TOOLS = re.compile(r"(^|/)(node_modules/|vendor/.*\.go$|(bin|obj)/.*\.cs$)|\.d\.[cm]?ts$")


def text_of(source: Source, path: str) -> str:
    return source.files[path][:_SEARCHED_BYTES].decode(errors="replace")


def code_of(source: Source, path: str) -> str:
    """A file in a language with C's syntax, without its comments and strings."""
    return _NOT_CODE.sub(" ", text_of(source, path))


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


def require_searchable(source: Source, languages: Mapping[str, Language]) -> None:
    paths = {path for row in languages.values() if not row.gives_way for path in files_in(source, row)}
    if sum(min(len(source.files[path]), _SEARCHED_BYTES) for path in paths) > MAX_CODE_BYTES:
        raise Rejected(
            f"it has over {MAX_CODE_BYTES >> 20} MiB of code to search for an entry point."
            " Move tables to data files, or add a bot.toml with language, build and run."
        )


def defines_main(source: Source, path: str, language: Language) -> bool:
    """Any script does."""
    return not language.main_pattern or bool(re.search(language.main_pattern, code_of(source, path)))


def imported_names(source: Source, path: str) -> set[str]:
    """Every word on a script's import lines: a superset of the stems of the files that it loads."""
    return set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(text_of(source, path)))))


def module_name(path: str) -> str:
    return stem_of(posixpath.dirname(path) if stem_of(path) == "__init__" else path)


def _interpreter(path: str, content: bytes) -> str | None:
    name = posixpath.basename(path)
    if content.startswith(ELF):  # a program, unless it is an object file or a library
        return (
            "ELF" if content[16:18] in (b"\2\0", b"\3\0") and not re.search(r"\.(so|node)\b", name) else None
        )
    line = None if "." in name else re.match(rb"#! ?\S*/(?:env +(?:-S +)?)?(\w+)", content[:200])
    return line[1].decode() if line else None
