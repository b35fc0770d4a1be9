"""Each language as a row of data, and the ladder file's changes to those rows.

Commands may hold the placeholders that `referee.bots.recipes.placeholders` fills in. Builds leave their
product under a hidden name, which no file of a submission can have.
"""

import re
from collections.abc import Mapping

import attrs

from referee.bots.recipes import build_scripts as scripts
from referee.errors import InputError
from referee.settings import suggestion
from referee.text import printable

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
PROGRAM = ("./.bot",)


@attrs.frozen(kw_only=True)
class Language:
    name: str
    title: str
    extensions: tuple[str, ...]
    interpreters: tuple[str, ...] = ()  # In the #! line of a file with no extension; ELF for a program.
    main_pattern: str | None = None  # Marks an entry point. None: any file can be run.
    image: str | None = None  # None: the Debian 13 base.
    packages: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # More packages, in a layer of their own, so that the one below is shared.
    conda: str = ""  # The name of a compiler from conda-forge.
    warm_up: str = ""  # Runs once, when the packages are added, and may leave files in _PRECOMPILED.
    setup: str = ""  # Comes before every build, a bot's own too.
    linking: str = ""  # Follows `setup` if the bot names Debian packages, which are then in $PACKAGES.
    build: str | None = None
    projects: tuple[tuple[str, str], ...] = ()  # A top-level file, and the build to use if it is there.
    run: tuple[str, ...]
    flush: str = "flush standard output after each reply"
    log: str = "write to standard error"
    libraries: str = "those in the language's image"


_MAKE = tuple((name, scripts.MAKE) for name in MAKEFILES)
_C_MAIN = r"\bmain[ \t]*\([^;{}()]{0,200}\)\s{0,200}(?:\{|try|->)"
# A Main method, or statements at the top level: anything but a declaration after the `using` lines.
_CSHARP_MAIN = (
    r"\bstatic\s[\w<> ]{1,40}\sMain\s*\(|\A(?:[\s\ufeff]|(?:global\s+)?using\s[\w.\s=<>,:]+;|#.*)*+"
    r"(?!(?:namespace|public|internal|class|sealed|abstract|partial|record|struct|enum|interface|readonly|file"
    r"|delegate|ref|unsafe|static\s+(?:class|partial|public|internal|unsafe))\b|\[|\Z)"
)
_C_PACKAGES = ("gcc", "libc6-dev", "make", "libcjson-dev")
_JAVA_PACKAGES = ("default-jdk-headless", "libgoogle-gson-java")

_ROWS = (
    Language(
        name="python",
        title="Python",
        extensions=(".py",),
        interpreters=("python", "python3"),
        packages=("python3", "python3-numpy", "libgomp1"),  # wheels such as LightGBM's count on OpenMP
        build="python3 -m compileall -q -f --invalidation-mode unchecked-hash {imported}",
        run=("python3", "-u", "{python_main}"),
        flush="print(reply, flush=True)",
        log="print(text, file=sys.stderr)",
        libraries="the standard library and NumPy",
    ),
    Language(
        name="javascript",
        title="JavaScript",
        extensions=(".js", ".mjs", ".cjs"),
        interpreters=("node", "nodejs"),
        packages=("nodejs",),
        linking=scripts.NODE_LINKING,
        build="node --check {main}",
        run=("node", "{main}"),
        flush="console.log(JSON.stringify(reply))",
        log="console.error(text)",
        libraries="Node's built-in modules, and a node_modules folder sent with the bot",
    ),
    Language(
        name="c",
        title="C",
        extensions=(".c",),
        main_pattern=_C_MAIN,
        packages=_C_PACKAGES,
        linking=scripts.C_LINKING,
        build="gcc -O2 -pthread -idirafter /usr/include/cjson {includes} -o .bot {sources}"
        f" $LINKED -lm {scripts.CJSON}",
        projects=_MAKE,
        run=PROGRAM,
        flush="fflush(stdout);",
        log='fprintf(stderr, "%s\\n", text);',
        libraries="the C library and cJSON (#include <cjson/cJSON.h>)",
    ),
    Language(
        name="cpp",
        title="C++",
        extensions=(".cpp", ".cc", ".cxx"),
        main_pattern=_C_MAIN,
        packages=("g++", "make", "nlohmann-json3-dev"),
        linking=scripts.C_LINKING,
        build="g++ -O2 -std=gnu++20 -pthread {includes} -o .bot {sources} $LINKED {c_sources}",
        projects=_MAKE,
        run=PROGRAM,
        flush="std::cout << reply << std::endl;",
        log="std::cerr << text << '\\n';",
        libraries="the standard library and nlohmann-json (#include <nlohmann/json.hpp>)",
    ),
    Language(
        name="java",
        title="Java",
        extensions=(".java",),
        main_pattern=r"\bvoid[ \t]+main[ \t]*\(",
        packages=_JAVA_PACKAGES,
        build="mkdir .classes && javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -encoding UTF-8"
        " -cp {class_path} -d .classes {java_sources}",
        run=("java", *scripts.JVM, "-cp", "{class_path}", "{java_class}"),
        flush="System.out.flush();",
        log="System.err.println(text);",
        libraries="the JDK, Gson (com.google.gson), and jars in the bot's lib folder",
    ),
    Language(
        name="go",
        title="Go",
        extensions=(".go",),
        main_pattern=r"(?m)^func main[ \t]*\(",
        packages=("golang-go",),
        warm_up=scripts.GO_WARM_UP,
        setup=scripts.COPY_PRECOMPILED + scripts.GO_SETUP,
        build=scripts.GO_FILES,
        projects=(("go.mod", scripts.GO_MODULE),),
        run=PROGRAM,
        flush="writer.Flush(), or write to os.Stdout directly",
        log="fmt.Fprintln(os.Stderr, text)",
        libraries="the standard library with encoding/json, and a vendor folder sent with the bot",
    ),
    Language(
        name="rust",
        title="Rust",
        extensions=(".rs",),
        main_pattern=r"\bfn[ \t]+main[ \t]*\(",
        packages=(
            *("cargo", "rustc", "gcc", "libc6-dev", "librust-rand-dev"),
            *("librust-serde-dev", "librust-serde-derive-dev", "librust-serde-json-dev"),
        ),
        warm_up=scripts.RUST_WARM_UP,
        setup=scripts.COPY_PRECOMPILED + scripts.DEBIAN_CRATES,
        build=scripts.CARGO_MANIFEST + scripts.cargo(""),
        projects=(("Cargo.toml", scripts.cargo("{cargo_target}")),),
        run=PROGRAM,
        flush='writer.flush()?, or use println!("{reply}")',
        log='eprintln!("{text}");',
        libraries="the standard library, serde, serde_json and rand 0.8",
    ),
    Language(
        name="bash",
        title="Bash",
        extensions=(".sh", ".bash"),
        interpreters=("bash", "sh"),
        packages=("jq",),
        build="bash -O extglob -n {main}",
        run=("bash", "{main}"),
        flush="echo each reply, and give a long-running jq the option --unbuffered",
        log='echo "$text" >&2',
        libraries="jq, awk, sed, grep and coreutils",
    ),
    Language(
        name="typescript",
        title="TypeScript",
        extensions=(".ts", ".mts", ".cts"),
        packages=("nodejs",),
        tools=("esbuild",),
        linking=scripts.NODE_LINKING,
        build=scripts.TYPESCRIPT,
        run=("node", ".build/bot.js"),
        flush="console.log(JSON.stringify(reply))",
        log="console.error(text)",
        libraries="Node's built-in modules, and a node_modules folder sent with the bot",
    ),
    Language(
        name="csharp",
        title="C#",
        extensions=(".cs",),
        main_pattern=_CSHARP_MAIN,
        conda="dotnet",
        build=scripts.CSHARP,
        run=PROGRAM,
        flush="writer.Flush(), or use Console.WriteLine(reply);",
        log="Console.Error.WriteLine(text);",
        libraries=".NET's own libraries with System.Text.Json, and DLLs in the bot's lib folder",
    ),
    Language(
        name="kotlin",
        title="Kotlin",
        extensions=(".kt",),
        main_pattern=r"\bfun[ \t]+main[ \t]*\(",
        packages=_JAVA_PACKAGES,
        conda="kotlin",
        build=scripts.KOTLIN,
        run=("java", *scripts.JVM, "-jar", ".bot.jar"),
        flush="System.out.flush()",
        log="System.err.println(text)",
        libraries="the standard library, coroutines, the JDK, Gson, and jars in the bot's lib folder",
    ),
    Language(
        name="ruby",
        title="Ruby",
        extensions=(".rb",),
        interpreters=("ruby",),
        packages=("ruby",),
        build="ruby -c {main}",
        run=("ruby", "-Ilib", "{main}"),
        flush="$stdout.sync = true, once at the start",
        log="warn text",
        libraries="the standard library with json",
    ),
    Language(
        name="haskell",
        title="Haskell",
        extensions=(".hs",),
        main_pattern=r"(?m)^main\s*(::|=)",
        packages=_C_PACKAGES,
        tools=("ghc", "libghc-aeson-dev", "libghc-random-dev"),
        build=scripts.HASKELL,
        run=PROGRAM,
        flush="hFlush stdout",
        log="hPutStrLn stderr text",
        libraries="GHC's own packages, aeson, vector and random",
    ),
    Language(
        name="binary",
        title="Linux binary",
        extensions=(),
        interpreters=("ELF",),
        build=scripts.BINARY,
        run=("{main}",),
        libraries="glibc and libstdc++, or link statically",
    ),
)
LANGUAGES = {language.name: language for language in _ROWS}


@attrs.frozen(kw_only=True)
class LanguageSettings:
    """A `[languages.NAME]` table of a ladder file."""

    extensions: tuple[str, ...] | None = None
    image: str | None = None
    packages: tuple[str, ...] | None = None
    build: str | None = None
    run: tuple[str, ...] | None = None
    flush: str | None = None
    log: str | None = None
    libraries: str | None = None


def with_settings(settings: Mapping[str, LanguageSettings]) -> dict[str, Language]:
    languages = LANGUAGES | {name: _configured(name, table) for name, table in settings.items()}
    owners: dict[str, str] = {}
    for name in sorted(languages, key=lambda name: name in settings):
        for extension in languages[name].extensions:
            if owners.setdefault(extension, name) != name:
                raise InputError(
                    f"languages.{name}.extensions: {extension} already belongs to {owners[extension]}."
                    " Change that language instead, or leave it out and let bots choose in bot.toml."
                )
    return languages


def _configured(name: str, table: LanguageSettings) -> Language:
    _validate(name, table)
    changes = attrs.asdict(table, recurse=False, filter=lambda _, value: value is not None)
    if table.extensions:
        changes["extensions"] = tuple(extension.lower() for extension in table.extensions)
    if table.image is not None:
        # Another image brings its own tools, and may not be Debian.
        changes = {"packages": (), "tools": (), "conda": ""} | changes
    if table.build is not None:
        changes |= {"build": table.build or None, "projects": ()}
    if name in LANGUAGES:
        return attrs.evolve(LANGUAGES[name], **changes)
    if table.run is None:
        raise InputError(
            f'languages.{name}.run: missing. A new language needs run = ["program", "{{main}}"].'
            f" Or is it a built-in one? {suggestion(name, LANGUAGES)}"
        )
    return attrs.evolve(Language(name=name, title=name, extensions=(), run=table.run), **changes)


def _validate(name: str, table: LanguageSettings) -> None:
    # The name becomes an image's tag, and the packages become arguments of apt-get.
    if not re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", name) or name in ("base", "dockerfile"):
        raise InputError(
            f"languages.{printable(name)}: not a usable name."
            " Use lower-case letters, digits and hyphens, and neither base nor dockerfile."
        )
    images = () if table.image is None else (table.image,)
    for key, values, pattern, wanted in (
        ("extensions", table.extensions, r"\.[\w+-]+", 'an extension with its dot, such as ".lua"'),
        ("image", images, r"\w[\w./:@-]*", 'the name of an image, such as "ruby:3.3"'),
        ("packages", table.packages, r"[a-z0-9][\w.+:=~-]+", "one Debian package's name for each item"),
        ("run", table.run, r"[^\0]*", "text without NUL"),
    ):
        for value in values or ():
            if not re.fullmatch(pattern, value):
                raise InputError(f'languages.{name}.{key}: has "{printable(value)}". Use {wanted}.')
    if table.run is not None and not (table.run and table.run[0]):
        raise InputError(f'languages.{name}.run: names no program. Write run = ["program", "{{main}}"].')
