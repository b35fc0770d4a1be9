"""Knows the messages of compilers and runtimes that have one likely cause, and gives the remedy."""

import re

from referee.bots.recipes.foreign import FOREIGN
from referee.bots.recipes.languages import Language
from referee.bots.recipes.recipe import setting

_MISSING_LIBRARY = re.compile(
    r"ModuleNotFoundError|ImportError|Cannot find (module|package)|NoClassDefFoundError|command not found"
    r"|fatal error: .*No such file|package \S+ (does not exist|is not in std)|no required module provides"
    r"|cannot find module providing|unresolved import|no matching package|undeclared crate|unlinked crate"
    r"|cannot load such file|Could not find module|Could not resolve \"|error CS0246|=> not found"
    r"|error while loading shared libraries|version `GLIBC"
)
_MISSING_PROGRAM = re.compile(r"[\w.+-]+(?=: (?:command )?not found)|(?<=No module named )pip\b")
_INSTALLER = re.compile(r"pip3?|uv|poetry|conda|np[mx]|yarn|mvn|gradle|cabal|stack")
_NO_NETWORK = re.compile(
    r"Unable to locate package|Temporary failure (resolving|in name resolution)|Could not resolve host"
    r"|Network is unreachable|Failed to establish a new connection|EAI_AGAIN|dial (tcp|udp)|unable to resolve host"
)
_STACK_FULL = re.compile(
    r"stack overflow|StackOverflow|Stack overflow|call stack size exceeded|stack level too deep"
)
_PACKAGES_OF = {
    "python3": ("python3",),
    "python": ("python-is-python3",),
    "pypy3": ("pypy3",),
    "node": ("nodejs",),
    "java": ("default-jre-headless",),
    "ruby": ("ruby",),
    "lua": ("lua5.4",),
    "gcc": ("gcc", "libc6-dev"),
    "g++": ("g++",),
    "make": ("make",),
    "cmake": ("cmake", "make"),
} | {(row.build or row.run[0]).split()[0]: row.packages for row in FOREIGN if row.packages}
_FETCHED_BY = {
    "python": "List the package in requirements.txt",
    "rust": "List the crate in Cargo.toml",
    "go": "Run `go mod vendor`",
    "csharp": "Put the library's DLL in a folder named lib",
    "javascript": "Send node_modules (`npm install --omit=dev`)",
    "java": "Put the library's jar in a folder named lib, or Debian's libNAME-java under packages in bot.toml",
    "ruby": "Name Debian's ruby-NAME under packages in bot.toml",
    "haskell": "Name Debian's libghc-NAME-dev under packages in bot.toml",
    "c": 'Name its Debian package in bot.toml, as in packages = ["libgsl-dev"]',
}
_FETCHED_BY |= {
    "typescript": _FETCHED_BY["javascript"],
    "kotlin": _FETCHED_BY["java"],
    "cpp": _FETCHED_BY["c"],
}
_BUILD_CAUSES = {
    "unmappable character": (
        "A source file is not UTF-8. It was probably saved as Windows-1252, with an accent in a comment.",
        "Save it as UTF-8.",
    ),
    "target specific option mismatch": (
        "This GCC cannot take `#pragma GCC target` before the standard library's headers,"
        " nor a processor's intrinsics without it.",
        "Put the pragma below every #include.",
    ),
}


def build_advice(output: str, language: Language | None) -> list[str]:
    """What to add to a failed build's own message."""
    if not output.startswith(("The build failed", "The Dockerfile's build failed")):
        return []
    if _NO_NETWORK.search(output):
        return [
            "A build has no network, so it cannot download anything.",
            "Name Debian's packages in a bot.toml, as in packages = [\"ruby\"], and Python's in requirements.txt:"
            " those are fetched before the build." + ("" if language else " Then remove the Dockerfile."),
        ]
    if cause := next((lines for words, lines in _BUILD_CAUSES.items() if words in output), None):
        return list(cause)
    if advice := library_advice(output, language):
        return advice
    if language and any(re.search(rf"{re.escape(ending)}\b", output) for ending in language.extensions):
        return [f"It does not compile as {language.title}. Fix the first error above: others often follow."]
    return []


def library_advice(output: str, language: Language | None) -> list[str]:
    """For a compiler's message or a crash."""
    if not is_missing_something(output):
        return []
    cause = "It uses a library or a file that is not there."
    if not (language and language.name):
        return [cause, "Send the missing code with the bot."]
    fetch = how_to_fetch(language)
    for program in _MISSING_PROGRAM.findall(output):
        cause = f"Its command {program} was not found in its language's image."
        if program in _PACKAGES_OF:
            return [cause, f"Add this line to bot.toml: {setting('packages', _PACKAGES_OF[program])}"]
        if _INSTALLER.fullmatch(program):
            return [cause, f"Remove that command, since a bot has no network. {fetch}."]
        return [cause, "Correct the command, or name its Debian package under packages in bot.toml."]
    return [cause, f"{fetch}, send its code with the bot, or keep to {language.libraries}."]


def how_to_fetch(language: Language) -> str:
    return _FETCHED_BY.get(language.name, "Name its Debian package under packages in bot.toml")


def is_missing_something(output: str) -> bool:
    return bool(_MISSING_LIBRARY.search(output) or _MISSING_PROGRAM.search(output))


def stack_advice(log: str, segfault: bool, language: Language) -> list[str]:
    overflowed = _STACK_FULL.search(log) is not None
    if not (overflowed or segfault):
        return []
    if language.name not in ("c", "cpp", "rust"):
        return ["Its stack overflowed.", "Recurse less deeply, or use a loop."] if overflowed else []
    return [
        "It overflowed its stack, which holds 8 MiB: by deep recursion, or by a large array in a function."
        + ("" if overflowed else " Or else it used a bad pointer or index."),
        'For a stack of 128 MiB, add this line to bot.toml: run = "ulimit -s 131072; exec ./.bot"',
    ]
