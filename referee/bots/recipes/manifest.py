"""bot.toml: a bot's own word on how it is built and run, and on nothing else."""

import re
import shlex

import attrs

from referee.errors import InputError, Rejected
from referee.settings import parse_toml, structure
from referee.text import printable, printable_lines, shortened

MAX_MANIFEST_BYTES = 16 << 10


@attrs.frozen(kw_only=True)
class Manifest:
    language: str | None = None
    main: str | None = None
    build: str | None = None
    run: tuple[str, ...] | None = None
    packages: tuple[str, ...] = ()


def read_manifest(data: bytes) -> Manifest:
    if len(data) > MAX_MANIFEST_BYTES:
        raise Rejected(f"bot.toml is larger than {MAX_MANIFEST_BYTES >> 10} KiB. Move commands to a script.")
    try:
        table = parse_toml(data)
        if isinstance(table.get("run"), str):
            table["run"] = _argv(table["run"])
        manifest = structure(table, Manifest)
    except InputError as error:
        raise unusable(printable_lines(shortened(str(error), 1000))) from None
    if manifest.run is not None and not (manifest.run and manifest.run[0]):
        raise Rejected('bot.toml: run: names no program. Write run = ["program", "argument"].')
    if re.search("[\0\xa0]", " ".join([manifest.build or "", *(manifest.run or ())])):
        raise unusable("a command has a NUL character or a no-break space. Type it again.")
    for name in manifest.packages:
        # To apt, a final hyphen would mean to remove the package.
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]", name):
            raise unusable(
                f'packages: "{printable(shortened(name, 100))}" is refused.'
                ' Give only the names of Debian packages, one in each item: packages = ["lua5.4", "lua-cjson"].'
            )
    return manifest


def unusable(problem: str) -> Rejected:
    return Rejected(f"its bot.toml cannot be used.\nbot.toml: {problem}")


def _argv(command: str) -> list[str]:
    """A command line means what it would in a shell, but gets one only if it needs one."""
    if re.search(r"[|&;<>()$`*?~\n]|^\s*(\w+=|exec\s)", command):
        return ["sh", "-c", command]
    try:
        return shlex.split(command)
    except ValueError:
        raise InputError('run: has an unclosed quote. Write run = ["program", "argument"].') from None
