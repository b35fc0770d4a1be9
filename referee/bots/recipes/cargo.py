"""Reads a Cargo project's crates, and writes them out again as a project of our own.

Only names, version requirements and feature names cross over, and each only in its plain form. That has no
blanks, so no message that quotes it can read as a registry's outage.
"""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import tomli_w

from referee.bots.files.source import Source
from referee.bots.recipes.needs import Crate
from referee.errors import InputError
from referee.settings import parse_toml

_TABLES = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies")
_NAME = re.compile(r"[A-Za-z0-9_][\w-]{0,63}", re.ASCII)
_FEATURE = re.compile(r"\w[\w+.-]{0,99}", re.ASCII)
_REQUIREMENT = re.compile(r"[\w.,*^~<>=+ -]{1,100}", re.ASCII)
_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]{0,100}", re.ASCII)
# What a lock file calls the public registry, whichever mirror serves it.
_PUBLIC = "registry+https://github.com/rust-lang/crates.io-index"

_Table = dict[str, Any]


def declared_crates(source: Source) -> tuple[tuple[Crate, ...], list[str]]:
    """The registry's crates that the project and its local packages name, and a sentence for each refusal."""
    manifests = _manifests(source)
    shared = _table(_table(manifests.get("Cargo.toml"), "workspace"), "dependencies")
    crates, refusals = [], []
    for path, manifest in manifests.items():
        switches = [text for on in _table(manifest, "features").values() for text in _texts(on)]
        for alias, entry in _entries(manifest, shared):
            name, version = entry.get("package", alias), entry.get("version", "*")
            features = _texts(entry.get("features"))
            features += [
                text.partition("/")[2] for text in switches if re.match(rf"{re.escape(alias)}\??/", text)
            ]
            if "path" in entry:
                continue
            if elsewhere := next(
                (key for key in ("git", "registry", "registry-index") if key in entry), None
            ):
                refusals.append(
                    f"{path}: {alias} is refused, as it has a {elsewhere} source. Use `cargo vendor`."
                )
            elif (
                _is(_NAME, name) and _is(_REQUIREMENT, version) and all(_is(_FEATURE, on) for on in features)
            ):
                default = entry.get("default-features", entry.get("default_features")) is not False
                crates.append(Crate(name, version.replace(" ", ""), tuple(sorted(set(features))), default))
            else:
                refusals.append(f"{path}: {alias} is refused, as it is no plain name, version and features.")
        if "patch" in manifest or "replace" in manifest:
            refusals.append(f"{path}: nothing is fetched for [patch] or [replace]. Use `cargo vendor`.")
    return tuple(sorted(set(crates), key=repr)), refusals


def programs(source: Source) -> dict[str, str]:
    """The name of each binary target, by the path of its entry point."""
    found: dict[str, str] = {}
    for path, manifest in _manifests(source).items():
        folder, package = path.removesuffix("Cargo.toml"), _table(manifest, "package").get("name")
        usual = re.compile(rf"{re.escape(folder)}src/(?:main|bin/([^/]+)/main|bin/([^/]+))\.rs")
        if isinstance(package, str):
            found |= {at[0]: at[1] or at[2] or package for at in map(usual.fullmatch, source.files) if at}
        for target in _tables(manifest, "bin"):
            if isinstance(name := target.get("name"), str) and isinstance(main := target.get("path"), str):
                found[posixpath.normpath(folder + main)] = name
    return found


def default_programs(source: Source) -> list[str]:
    """The entry points of `default-run`, else of the target named bot, else of the top package."""
    manifests, targets = _manifests(source), programs(source)
    wanted = _table(manifests["Cargo.toml"], "package").get("default-run", "bot")
    members = tuple(path.removesuffix("Cargo.toml") for path in manifests if path != "Cargo.toml")
    named = [path for path, name in targets.items() if name == wanted]
    return named or [path for path in targets if not path.startswith(members)]


def locked_crates(lock: bytes) -> tuple[str, ...]:
    """NAME=VERSION for each crate of the public registry."""
    return tuple(
        f"{package['name']}={package['version']}"
        for package in _tables(_parsed(lock), "package")
        if package.get("source") == _PUBLIC
        if _is(_NAME, package.get("name")) and _is(_VERSION, package.get("version"))
    )


def stand_in_project(crates: Sequence[Crate], pins: Sequence[str]) -> dict[str, str]:
    """The files of an empty library that depends on these crates, locked to these versions."""
    dependencies = {
        f"crate{number}": {
            "package": crate.name,
            "version": crate.version,
            "features": crate.features,
            "default-features": crate.default_features,
        }
        for number, crate in enumerate(crates)
    }
    package = {"name": "referee-stand-in", "version": "0.0.0", "edition": "2021"}
    locked = [
        {"name": name, "version": version, "source": _PUBLIC}
        for name, version in (pin.split("=") for pin in pins)
    ]
    return {
        "Cargo.toml": tomli_w.dumps({"package": package, "dependencies": dependencies}),
        "Cargo.lock": tomli_w.dumps({"version": 3, "package": locked}),
        "src/lib.rs": "",
    }


def without_crates(source: Source, names: Collection[str]) -> Source:
    """Cargo builds nothing while a crate is missing, even one that the code never uses."""
    files = dict(source.files)
    for path, manifest in _manifests(source).items():
        for table in _dependency_tables(manifest):
            for alias in [key for key in table if _table(table, key).get("package", key) in list(names)]:
                del table[alias]
        files[path] = tomli_w.dumps(manifest).encode()
    return Source(files)


def vendor_folder(source: Source) -> str | None:
    """Where `cargo vendor` has put the project's crates, if it has."""
    if "Cargo.toml" not in source.files:
        return None
    local = _manifests(source)
    for path, content in source.files.items():
        vendored = re.fullmatch(r"([\w.-]+(?:/[\w.-]+)?)/[^/]+/Cargo\.toml", path, re.ASCII)
        if (
            vendored
            and path not in local
            and (b"GENERATED BY CARGO" in content[:200] or vendored[1] == "vendor")
        ):
            return vendored[1]
    return None


def vendor_settings(source: Source, folder: str) -> str:
    """What `cargo vendor` asks for in .cargo/config.toml, which is hidden and so never reaches a build."""
    sources: dict[str, _Table] = {"crates-io": {}}
    for package in _tables(_parsed(source.files.get("Cargo.lock", b"")), "package"):
        if git := re.fullmatch(
            r"git\+([^?#]+)(?:\?(branch|tag|rev)=([^#]+))?#\w+", str(package.get("source"))
        ):
            reference = {git[2]: unquote(git[3])} if git[2] else {}  # version 4 writes fix/x as fix%2Fx
            sources[git[0].partition("#")[0]] = {"git": git[1]} | reference
    replaced = {name: table | {"replace-with": "vendored"} for name, table in sources.items()}
    return tomli_w.dumps({"source": replaced | {"vendored": {"directory": folder}}})


def _manifests(source: Source) -> dict[str, _Table]:
    """The top Cargo.toml, and those of its workspace's members and of its path dependencies."""
    waiting = {path for path in source.files if posixpath.basename(path) == "Cargo.toml"}
    reached, manifests = sorted(waiting & {"Cargo.toml"}), {}
    for path in reached:
        waiting.discard(path)
        manifests[path] = manifest = _parsed(source.files[path])
        workspace = _table(manifest, "workspace")
        tables = [*_dependency_tables(manifest), _table(workspace, "dependencies")]
        folders = [_table(table, alias).get("path") for table in tables for alias in table]
        for folder in _texts([*folders, *_texts(workspace.get("members"))]):
            pattern = posixpath.normpath(posixpath.join(posixpath.dirname(path), folder, "Cargo.toml"))
            reached += (found := sorted(fnmatch.filter(waiting, pattern)))
            waiting -= set(found)
    return manifests


def _entries(manifest: _Table, shared: _Table) -> Iterator[tuple[str, _Table]]:
    for table in _dependency_tables(manifest):
        for alias in table:
            entry = _entry(table, alias)
            if entry.get("workspace"):
                inherited = _entry(shared, alias)
                entry = inherited | {
                    "features": _texts(inherited.get("features")) + _texts(entry.get("features"))
                }
            yield alias, entry


def _entry(table: _Table, alias: str) -> _Table:
    return {"version": table[alias]} if isinstance(table.get(alias), str) else _table(table, alias)


def _dependency_tables(manifest: _Table) -> list[_Table]:
    return [
        _table(scope, name) for scope in (manifest, *_table(manifest, "target").values()) for name in _TABLES
    ]


def _tables(parent: _Table, key: str) -> list[_Table]:
    found = parent.get(key)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def _parsed(data: bytes) -> _Table:
    try:
        return parse_toml(data)
    except InputError:  # Cargo will say what is wrong with it.
        return {}


def _table(parent: object, key: str) -> _Table:
    return found if isinstance(parent, dict) and isinstance(found := parent.get(key), dict) else {}


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _is(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None
