"""Words for a person. Untrusted text is made harmless in a terminal, and in a command to be pasted there."""

import json
import shlex
from collections.abc import Callable

# How long-running work tells a person what is happening, without knowing where the words go.
Notify = Callable[[str], None]


def printable(text: str) -> str:
    """One line, with control, direction and other invisible characters spelt out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_lines(text: str) -> str:
    """Like `printable`, but keeps line breaks and turns tabs into spaces."""
    return "\n".join(printable(line.removesuffix("\r").expandtabs(4)) for line in text.split("\n"))


def command_line(name: str, /, *arguments: object, **options: object) -> str:
    """A `referee` command that works as printed, even where a name or a path starts with a hyphen.

    `dry_run=True` gives --dry-run and `from_=url` gives --from URL. An option that is None or False is left out.
    """
    words, flags = [str(argument) for argument in arguments], []
    for key, value in options.items():
        if value is not None and value is not False:
            flags += [f"--{key.rstrip('_').replace('_', '-')}", *([] if value is True else [str(value)])]
    rest = [*flags, "--", *words] if any(word.startswith("-") for word in words) else [*words, *flags]
    return shlex.join(["referee", *name.split(), *rest])


def decoded(data: bytes) -> str:
    """A bot's bytes as printable lines."""
    return printable_lines(data.decode(errors="backslashreplace"))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}... ({len(text)} characters)"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def escaped_json(encoded: bytes) -> str:
    """JSON escapes only the lowest control characters by itself, and a terminal obeys others too."""
    text = encoded.decode()
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
