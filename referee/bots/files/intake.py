"""Turns a submission, as people really send it, into the one clean tree that is built and run.

The tree's digest is a bot's version, so what is cleaned, and how, must never change.
"""

import codecs
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from referee.bots.files.limits import DEFAULT_LIMITS, MIB, SubmissionLimits
from referee.bots.files.listing import (
    REPACK,
    SLIM_DOWN,
    ListedFile,
    list_archive,
    list_file,
    list_folder,
    unicode_name,
)
from referee.bots.files.reader import read_capped
from referee.bots.files.source import Source, folders_of
from referee.errors import Rejected
from referee.files import UTF_16_MARKS
from referee.text import printable, shortened

MAX_FOLDERS = 20_000
MAX_PATH_BYTES = 255
_MAX_WRAPPERS = 32
_MAX_LINK_HOPS = 8

_ARCHIVES = (".zip", ".tar.gz", ".tgz", ".tar")
_OTHER_ARCHIVES = (".rar", ".7z", ".gz", ".bz2", ".xz", ".zst")
_LITTER = {"__pycache__", "__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin"}
_PAPERWORK = re.compile(r"(readme|licen[cs]e|copying)(\.txt)?|.*\.(md|rst|pdf|docx?|odt|rtf)", re.IGNORECASE)
_SOURCES = (
    *(".py", ".js", ".mjs", ".cjs", ".c", ".cpp", ".cc", ".cxx"),
    *(".java", ".go", ".rs", ".sh", ".bash"),
)
_SCRIPTS = (*_SOURCES, ".h", ".hh", ".hpp", ".mk", ".awk", ".jq", ".lua", ".php", ".pl", ".rb")
_COMMAND_FILES = {"bot.toml", "dockerfile", "makefile", "gnumakefile"}
_PROJECT_FILES = {*_COMMAND_FILES, "cargo.toml", "go.mod", "go.sum", "package.json"}

_Tree = dict[str, ListedFile]


def read_submission(path: Path, limits: SubmissionLimits = DEFAULT_LIMITS) -> Source:
    """Reads a folder, an archive or a single source file. Raises Rejected, or HostError."""
    return read_capped(limits.size_mb, read_trusted, path.absolute(), limits)


def read_trusted(path: Path, limits: SubmissionLimits = DEFAULT_LIMITS) -> Source:
    """`read_submission` in this process, which is quicker but has no hard cap on time or memory."""
    try:
        return Source(_cleaned(_contents(_unwrapped(_tree(_entries(path, limits)), limits), limits)))
    except (Rejected, MemoryError):
        raise
    except Exception as error:  # Bad bytes make the archive modules raise almost anything.
        if isinstance(error, OSError) and error.filename:
            raise _refusal(
                f"a file cannot be read: {error.strerror}",
                str(error.filename),
                "Check the path and its permissions.",
            ) from None
        raise _refusal("it is damaged or incomplete", str(error), REPACK) from None


def bot_name(path: Path) -> str:
    name = _file_name(path)
    if os.path.isdir(path):
        return name
    if name.lower().endswith(".tar.gz"):
        return name[: -len(".tar.gz")] or name
    return posixpath.splitext(name)[0]


def is_litter(path: Path) -> bool:
    """Whether this is something that tools and operating systems leave behind."""
    return _is_litter(_file_name(path))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _LITTER


def _file_name(path: Path) -> str:
    return unicode_name(os.fsencode(os.path.basename(os.path.abspath(path))))


def _refusal(problem: str, evidence: str, remedy: str) -> Rejected:
    return Rejected(f"{problem}.\n  {printable(shortened(evidence, 1000))}\n{remedy}")


def _entries(path: Path, limits: SubmissionLimits) -> Iterable[ListedFile]:
    name = _file_name(path)
    if path.is_dir():
        # Listed as an archive of it would be. The name survives only if it is a Python package's.
        plain = re.fullmatch(r"[\w -]+", name) and not _is_litter(name)
        return list_folder(path, name if plain else "bot", _is_litter)
    file = list_file(path, name)
    if file.kind == "file" and name.lower().endswith(_ARCHIVES):
        return list_archive(file, limits.size_mb)
    if name.lower().endswith(_OTHER_ARCHIVES):
        raise _refusal("it is a kind of archive that is not accepted", name, REPACK)
    if _PAPERWORK.fullmatch(name) or name.lower().endswith(".txt"):
        raise _refusal(
            "it is a document, not a bot", name, "A bot is a folder, a source file, a .zip or a .tar.gz."
        )
    return [file]


def _tree(entries: Iterable[ListedFile]) -> _Tree:
    """Entries by normal path, without litter, and in the order in which they are cheapest to read."""
    tree: _Tree = {}
    for entry in entries:
        name = entry.name.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts or re.match(r"/|[A-Za-z]:/", name):
            raise _refusal("a path leaves the bot's folder", entry.name, REPACK)
        if parts and not any(map(_is_litter, parts)):
            # As when unpacking, the later of two entries with one name is the newer.
            tree.pop("/".join(parts), None)
            tree["/".join(parts)] = entry
    return tree


def _unwrapped(tree: _Tree, limits: SubmissionLimits) -> _Tree:
    """Descends through folders that hold only one folder, and perhaps a README."""
    for _ in range(_MAX_WRAPPERS):
        tree = _without_strays(tree) or tree
        tops = {path.partition("/")[:2] for path in tree if "/" in path or not _PAPERWORK.fullmatch(path)}
        if len(tops) != 1:
            break
        [(top, slash)] = tops
        if not slash or _is_python_package(tree, top, limits):
            break
        tree = {path[len(top) + 1 :]: entry for path, entry in tree.items() if path.startswith(top + "/")}
    return tree


def _without_strays(tree: _Tree) -> _Tree:
    """Drops top-level virtual environments and build output. A `target` with code in it is a package."""
    tops = {path.partition("/")[0] for path in tree if "/" in path}
    strays = {top for top in tops if top == "venv" or f"{top}/pyvenv.cfg" in tree}
    if not any(posixpath.dirname(path) == "target" and path.endswith(_SOURCES) for path in tree):
        strays |= tops & {"target"}
    return {path: entry for path, entry in tree.items() if path.partition("/")[0] not in strays}


def _is_python_package(tree: _Tree, folder: str, limits: SubmissionLimits) -> bool:
    """Whether the folder's code imports it as a package, so that it is no mere wrapper."""
    if f"{folder}/__init__.py" not in tree and f"{folder}/__main__.py" not in tree:
        return False
    if f"{folder}/{folder}.py" in tree or _is_folder(f"{folder}/{folder}", tree):
        return False
    imports = re.compile(rb"^(from \.|(from|import) %s\b)" % re.escape(folder.encode()), re.MULTILINE)
    modules = [
        entry
        for path, entry in tree.items()
        if posixpath.dirname(path) == folder and path.endswith(".py") and entry.kind == "file"
    ]
    _check_size(modules, limits)
    return any(imports.search(_plain_text(entry.read())) for entry in modules)


def _check_size(entries: list[ListedFile], limits: SubmissionLimits) -> None:
    if len(entries) > limits.files:
        raise _refusal(
            f"it has {len(entries):,} files, and the limit is {limits.files:,}",
            _fullest_folder(entries),
            f"{SLIM_DOWN} The organiser sets the limit, as submissions.files.",
        )
    if sum(entry.size for entry in entries) > limits.size_mb * MIB:
        largest = max(entries, key=lambda entry: entry.size)
        raise _refusal(
            f"it unpacks to more than {limits.size_mb} MiB",
            f"the largest file is {largest.name}",
            f"{SLIM_DOWN} The organiser sets the limit, as submissions.size_mb.",
        )


def _fullest_folder(entries: list[ListedFile]) -> str:
    """Among those just below the folder that holds everything."""
    names = [_listed_name(entry) for entry in entries]
    top = posixpath.commonpath([posixpath.dirname(name) for name in names])
    folders = (posixpath.dirname(name).removeprefix(top).lstrip("/").partition("/")[0] for name in names)
    [(folder, count)] = Counter(folders).most_common(1)
    return f"{count:,} of them are in {folder or 'its top folder'}"


def _contents(tree: _Tree, limits: SubmissionLimits) -> dict[str, bytes]:
    if not tree:
        raise Rejected("it holds no files, or only hidden ones. Put the bot's source code in it.")
    _check_size(list(tree.values()), limits)
    for path, entry in tree.items():
        _check_path(path, entry)
    folders = set(islice(folders_of(tree), MAX_FOLDERS + 1))
    if len(folders) > MAX_FOLDERS:
        raise Rejected(f"it has more than {MAX_FOLDERS:,} folders. {SLIM_DOWN}")
    if both := folders & tree.keys():
        raise _refusal("one name is both a folder and a file or link", min(both), REPACK)
    links = {path: entry.read() for path, entry in tree.items() if entry.kind == "link"}
    paths = {_listed_name(entry): path for path, entry in tree.items()}
    origins = {path: _origin(path, links, paths, tree) for path in tree}
    if broken := [path for path, origin in origins.items() if not origin]:
        remedy = "Remove each, or put a copy in its place."
        raise _refusal("a link does not lead to a file of the bot", ", ".join(broken), remedy)
    _check_size([tree[origin] for origin in origins.values()], limits)
    contents = {path: entry.read() for path, entry in tree.items() if entry.kind == "file"}
    return {path: contents[origin] for path, origin in origins.items()}


def _check_path(path: str, entry: ListedFile) -> None:
    if entry.kind == "special":
        raise _refusal("an entry is a device, FIFO or socket, not a file", path, "Remove it.")
    if len(path.encode()) > MAX_PATH_BYTES:
        raise _refusal(f"a path is longer than {MAX_PATH_BYTES} bytes", path, "Shorten it.")
    if re.search(r"[\x00-\x1f\x7f]", path):
        raise _refusal("a name has a control character", path, "Rename it.")


def _listed_name(entry: ListedFile) -> str:
    return posixpath.normpath(entry.name.replace("\\", "/"))


def _origin(path: str, links: dict[str, bytes], paths: dict[str, str], tree: _Tree) -> str:
    """The file whose content `path` gets: a link becomes a copy. Empty if there is none.

    `paths` is keyed by listed name.
    """
    wrappers, origin = _listed_name(tree[path]).removesuffix(path), path
    for _ in range(_MAX_LINK_HOPS):
        if origin not in links:
            return origin
        folder = posixpath.dirname(wrappers + origin)
        target = posixpath.normpath(posixpath.join(folder, unicode_name(links[origin])))
        if target not in paths:
            break
        origin = paths[target]
    return ""


def _cleaned(files: dict[str, bytes]) -> dict[str, bytes]:
    cleaned = {path: _plain_text(data) if _is_code(path, data) else data for path, data in files.items()}
    # Compilers want lower-case extensions, but a bot's own commands may spell out the names.
    if _COMMAND_FILES.isdisjoint(path.lower() for path in files):
        for path in sorted(files):
            stem, extension = posixpath.splitext(path)
            lower = stem + extension.lower()
            if lower.endswith(_SOURCES) and lower not in cleaned and not _is_folder(lower, files):
                cleaned[lower] = cleaned.pop(path)
    return cleaned


def _is_folder(name: str, paths: Iterable[str]) -> bool:
    return any(path.startswith(f"{name}/") for path in paths)


def _is_code(path: str, content: bytes) -> bool:
    name = posixpath.basename(path).lower()
    script = "." not in name and content.startswith((b"#!/", b"#! /", codecs.BOM_UTF8 + b"#!/"))
    return script or name.endswith(_SCRIPTS) or name in _PROJECT_FILES


def _plain_text(content: bytes) -> bytes:
    """No byte-order mark and no CRLF. A script with a binary payload stays as it is."""
    text = content.removeprefix(codecs.BOM_UTF8)
    if content.startswith(UTF_16_MARKS):
        text = content.decode("utf-16", errors="replace").encode()
    return content if b"\0" in text else text.replace(b"\r\n", b"\n")
