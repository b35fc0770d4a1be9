"""Reads a Python bot's requirements, and writes each out again as a name, extras, versions and a marker."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from referee.bots.files.source import Source
from referee.errors import InputError, Rejected
from referee.files import as_text
from referee.settings import parse_toml
from referee.text import shortened

_ARCHIVE = re.compile(r"\.(whl|zip|tar|gz|bz2|xz|zst|lz|lzma|t[gbxl]z)$", re.IGNORECASE)
_MOST_CHARACTERS = 500
_OWN_INDEXES = (("uv", "index"), ("uv", "index-url"), ("uv", "extra-index-url"), ("poetry", "source"))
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
    if re.search(r"[/\\@]", line) or _ARCHIVE.search(line):
        raise InputError("it names a URL, a repository or a path. Name a published package, or send its code")
    with suppress(InvalidRequirement, RecursionError):
        wanted = Requirement(line)
        wanted.name = canonicalize_name(wanted.name)
        if _PLAIN.fullmatch(text := str(wanted)) and len(text) <= _MOST_CHARACTERS:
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
            # In conda, `pip freeze` gives the folder where a package was built in place of its version.
            yield path, re.sub(r" ?@ ?file:///\S*", "", line)


def _of_project(source: Source, path: str) -> Iterator[tuple[str, str]]:
    with suppress(InputError, LookupError, TypeError, AttributeError):
        project = parse_toml(source.files[path])
        tools = project.get("tool", {})
        elsewhere = {canonicalize_name(name) for name in tools.get("uv", {}).get("sources", ())}
        for line in project.get("project", {}).get("dependencies", ()):
            named = canonicalize_name(re.split(r"[^\w.-]", line)[0])
            yield path, f"{line} @ [tool.uv.sources]" if named in elsewhere else line
        for name, wanted in tools.get("poetry", {}).get("dependencies", {}).items():
            for one in () if name == "python" else wanted if isinstance(wanted, list) else [wanted]:
                yield path, _from_poetry(name, one if isinstance(one, dict) else {"version": one})
        for tool, key in _OWN_INDEXES:
            if key in tools.get(tool, ()):
                yield path, f"--index in tool.{tool}.{key}"


def _from_poetry(name: str, table: dict[str, Any]) -> str:
    # Imported here, as few bots need it and it is slow to load.
    from poetry.core.constraints.version import VersionRange
    from poetry.core.factory import Factory

    if origin := next((key for key in ("git", "url", "path", "file", "source") if key in table), None):
        return f"{name} from {origin} @ {table[origin]}"
    with suppress(Exception):  # it raises many kinds for what it cannot read
        if len(str(table)) <= _MOST_CHARACTERS:
            wanted = Factory.create_dependency(name, table)
            if "||" in wanted.to_pep_508():  # pip has no "or", so it gets the newest range that has no gap
                *lower, top = wanted.constraint.flatten()
                while lower and (below := lower.pop()).max and below.max.stable == top.min:
                    top = VersionRange(below.min, top.max, below.include_min, top.include_max)
                wanted = wanted.with_constraint(top)
            return wanted.to_pep_508()
    return f"{name} = {table}"
