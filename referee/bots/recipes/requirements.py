"""Reads a Python bot's requirements, and writes each out again as a name, extras, versions and a marker."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from referee.bots.files.source import Source
from referee.errors import InputError, Rejected
from referee.files import as_text
from referee.settings import parse_toml
from referee.text import shortened

_ARCHIVES = (
    ".whl",
    ".zip",
    ".tar",
    ".gz",
    ".tgz",
    ".bz2",
    ".tbz",
    ".xz",
    ".txz",
    ".zst",
    ".lz",
    ".tlz",
    ".lzma",
)
_PLAIN = re.compile(r"[a-z0-9-]+(\[[\w,.-]+\])?[\w.,*!+~<>=-]*(; ([\w ()<>=!~]|\"[\w.,*-]*\")+)?", re.ASCII)


def declared_wheels(source: Source, main: str | None) -> tuple[tuple[str, ...], list[str]]:
    """From requirements.txt, else pyproject.toml, at the top or else beside `main`. Also gives the refusals."""
    for folder in dict.fromkeys(("", posixpath.dirname(main or ""))):
        listed, project = (posixpath.join(folder, name) for name in ("requirements.txt", "pyproject.toml"))
        if lines := list(_listed(source, listed, set())) or list(_of_project(source, project)):
            break
    wheels, refusals = set(), []
    for path, line in lines:
        try:
            wheels.add(_rewritten(line))
        except InputError as problem:
            refusals.append(f"{path}: `{shortened(line, 100)}` is refused, as {problem}.")
    return tuple(sorted(wheels)), refusals


def _rewritten(line: str) -> str:
    if line.startswith("-") or " --" in line:
        raise InputError("options are not taken. Packages come only from the organiser's index")
    if re.search(r"[/\\@]", line) or line.lower().endswith(_ARCHIVES):
        raise InputError("it names a URL, a repository or a path. Name a published package, or send its code")
    with suppress(InvalidRequirement, RecursionError):
        wanted = Requirement(line)
        wanted.name = canonicalize_name(wanted.name)
        if _PLAIN.fullmatch(text := str(wanted)) and len(text) <= 500:
            return text
    raise InputError("it is no requirement. Write NAME or NAME==VERSION")


def _listed(source: Source, path: str, seen: set[str]) -> Iterator[tuple[str, str]]:
    """The lines of a requirements file, and of the bot's other files that it includes."""
    if path not in source.files or path in seen or len(seen) > 20:
        return
    seen.add(path)
    try:
        text = as_text(source.files[path])
    except InputError as problem:
        raise Rejected(f"{path}: {problem}") from None
    for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = " ".join(
            word for word in re.split(r"(?:^|\s)#", raw)[0].split() if not word.startswith("--hash=")
        )
        included = re.fullmatch(r"(?:-r ?|--requirement[ =])(\S+)", line)
        other = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1])) if included else ""
        if other in source.files:
            yield from _listed(source, other, seen)
        elif line:
            yield path, line


def _of_project(source: Source, path: str) -> Iterator[tuple[str, str]]:
    with suppress(InputError, LookupError, TypeError, AttributeError):
        project = parse_toml(source.files[path])
        tools = project.get("tool", {})
        elsewhere = {canonicalize_name(name) for name in tools.get("uv", {}).get("sources", ())}
        for line in project.get("project", {}).get("dependencies", ()):
            named = canonicalize_name(re.split(r"[^\w.-]", line)[0])
            yield path, f"{line} @ [tool.uv.sources]" if named in elsewhere else line
        for name, wanted in tools.get("poetry", {}).get("dependencies", {}).items():
            if name != "python":
                yield path, _from_poetry(name, wanted)
        for tool, key in (
            ("uv", "index"),
            ("uv", "index-url"),
            ("uv", "extra-index-url"),
            ("poetry", "source"),
        ):
            if key in tools.get(tool, ()):
                yield path, f"--index in tool.{tool}.{key}"


def _from_poetry(name: str, wanted: str | dict[str, str]) -> str:
    table = wanted if isinstance(wanted, dict) else {"version": wanted}
    if origin := next((key for key in ("git", "url", "path", "source") if key in table), None):
        return f"{name} @ {table[origin]}"
    version = str(table.get("version", "*")).strip()
    if short := re.fullmatch(r"([~^])(\d+(?:\.\d+)*)", version):
        numbers = short[2].split(".")
        kept = 2 if short[1] == "~" or not int(numbers[0]) else 1
        version = f">={short[2]},=={'.'.join(numbers[:kept])}.*"
    elif version[:1].isdigit():
        version = f"=={version}"
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    return name + extras + version.removeprefix("*")
