"""Each language as a row of data, and the ladder file's changes to those rows.

Commands may hold the placeholders that `referee.bots.placeholders` fills in. Builds leave their
product under a hidden name, which no file of a submission can have.
"""

import re
from collections.abc import Mapping

import attrs

from referee.errors import InputError
from referee.settings import suggestion
from referee.text import printable

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
PROGRAM = ("./.bot",)

# Go and Rust ship their libraries as source, and compiling them would be nearly all of every build.
_PRECOMPILED = "/opt/precompiled"
_COPY_PRECOMPILED = f'if [ -d {_PRECOMPILED} ]; then cp -Rp {_PRECOMPILED}/* "$TMPDIR"; fi\n'


@attrs.frozen(kw_only=True)
class Language:
    name: str
    title: str
    extensions: tuple[str, ...]
    interpreters: tuple[str, ...] = ()  # Recognised in the #! line of a file with no extension.
    main_pattern: str | None = None  # Marks an entry point. None: any file can be run.
    image: str | None = None  # None: the Debian 13 base.
    packages: tuple[str, ...] = ()
    warm_up: str = ""  # Runs once, when the packages are added, and may leave files in _PRECOMPILED.
    setup: str = ""  # Comes before every build, a bot's own too.
    build: str | None = None
    projects: tuple[tuple[str, str], ...] = ()  # A top-level file, and the build to use if it is there.
    run: tuple[str, ...]
    flush: str = "flush standard output after each reply"
    log: str = "write to standard error"
    libraries: str = "those in the language's image"


def keeping_program(build: str, folder: str = ".", depth: int = 8) -> str:
    """Runs `build`, then keeps the one program that it made in `folder`, whatever its name."""
    return f"""set -e
touch "$TMPDIR/started"
(
{build}
)
find {folder} -maxdepth {depth} -type f -perm -100 -newer "$TMPDIR/started" \\
  ! -name '*.so' ! -name '*.o' ! -path '*/CMakeFiles/*' >"$TMPDIR/made"
grep '/bot$' "$TMPDIR/made" >"$TMPDIR/chosen" || cp "$TMPDIR/made" "$TMPDIR/chosen"
if [ $(wc -l <"$TMPDIR/chosen") -ne 1 ]; then
  echo "The build must make one program, or one named bot. It made:" >&2
  sed 's|.*/|  |' "$TMPDIR/chosen" | sort | grep . >&2 || echo "  none" >&2
  exit 1
fi
cp "$(cat "$TMPDIR/chosen")" .bot"""


# -B, since object files that came with the submission may be stale or for another machine.
_MAKE = tuple((name, keeping_program("make -B")) for name in MAKEFILES)
_C_MAIN = r"\bmain[ \t]*\([^;{}()]{0,200}\)\s{0,200}(?:\{|try|->)"
_CJSON = "$(echo '#include <cjson/cJSON.h>' | cc -E - >/dev/null 2>&1 && echo -lcjson)"

# A lock file pins versions from the public registry, and only Debian's crates are at hand.
_DEBIAN_CRATES = """if [ -d /usr/share/cargo/registry ]; then
  rm -f Cargo.lock
  mkdir -p .cargo
  echo 'source.crates-io.replace-with = "debian"' >.cargo/config.toml
  echo 'source.debian.directory = "/usr/share/cargo/registry"' >>.cargo/config.toml
fi
export CARGO_NET_OFFLINE=true
"""
_CARGO = keeping_program(
    'cargo build --release --quiet --target-dir "$TMPDIR/target"', folder='"$TMPDIR/target/release"', depth=1
)
# Only the crates that the code names are compiled.
_CARGO_MANIFEST = r"""{
printf '[workspace]\n[package]\nname = "bot"\nversion = "0.1.0"\nedition = "2021"\nautobins = false\n'
printf '[[bin]]\nname = "bot"\npath = "%s"\n[dependencies]\n' "$(printf %s {main} | sed 's/"/\\"/g')"
grep -qw serde {sources} && echo 'serde = { version = "1", features = ["derive"] }'
grep -qw serde_json {sources} && echo 'serde_json = "1"'
grep -qw rand {sources} && echo 'rand = "*"'
} >Cargo.toml
"""
# Twice, because asking for derive changes how serde and all above it are compiled.
_RUST_WARM_UP = f"""cargo new --vcs none /tmp/warm-up && cd /tmp/warm-up && {_DEBIAN_CRATES}
export CARGO_TARGET_DIR={_PRECOMPILED}/target
printf 'serde_json = "1"\\nrand = "*"\\n' >>Cargo.toml && cargo build --release
echo 'serde = {{ version = "1", features = ["derive"] }}' >>Cargo.toml && cargo build --release
rm -r /tmp/warm-up"""

_GO = "go build -buildvcs=false -o .bot"
_GO_SETTINGS = "export CGO_ENABLED=0 GOPROXY=off GOTOOLCHAIN=local\n"
_GO_WARM_UP = f"""{_GO_SETTINGS}GOCACHE={_PRECOMPILED}/go go build \\
  bufio container/heap context encoding/json log maps math/rand math/rand/v2 slices sort"""

_CLASS_PATH = ".classes:.:src/main/resources:lib/*:/usr/share/java/gson.jar"
_JVM = (
    *("-XX:+UseSerialGC", "-XX:ActiveProcessorCount=1", "-XX:-UsePerfData"),
    # A fixed nursery keeps garbage small even where the JVM cannot see the container's limit.
    *("-Xms48m", "-Xmn32m", "-XX:MaxRAMPercentage=70", "-XX:+ExitOnOutOfMemoryError"),
    # The JVM's own remarks go to stdout unless told otherwise.
    *("-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-Xlog:all=warning:stderr"),
)

_ROWS = (
    Language(
        name="python",
        title="Python",
        extensions=(".py",),
        interpreters=("python", "python3"),
        packages=("python3", "python3-numpy"),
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
        packages=("gcc", "libc6-dev", "make", "libcjson-dev"),
        build=f"gcc -O2 -pthread -idirafter /usr/include/cjson {{includes}} -o .bot {{sources}} -lm {_CJSON}",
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
        build="g++ -O2 -std=gnu++20 -pthread {includes} -o .bot {sources} {c_sources}",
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
        packages=("default-jdk-headless", "libgoogle-gson-java"),
        build="mkdir .classes && javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -encoding UTF-8"
        f" -proc:none -cp '{_CLASS_PATH}' -d .classes {{java_sources}}",
        run=("java", *_JVM, "-cp", _CLASS_PATH, "{java_class}"),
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
        warm_up=_GO_WARM_UP,
        setup=f'{_COPY_PRECOMPILED}{_GO_SETTINGS}export GOCACHE="$TMPDIR/go"\n',
        build=f"{_GO} {{siblings}}",
        projects=(("go.mod", f"{_GO} {{folder}}"),),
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
        warm_up=_RUST_WARM_UP,
        setup=_COPY_PRECOMPILED + _DEBIAN_CRATES,
        build=_CARGO_MANIFEST + _CARGO,
        projects=(("Cargo.toml", _CARGO),),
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
        changes.setdefault("packages", ())  # Another image brings its own tools, and may not be Debian.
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
        ("extensions", table.extensions, r"\.[\w+-]+", 'an extension with its dot, such as ".rb"'),
        ("image", images, r"\w[\w./:@-]*", 'the name of an image, such as "ruby:3.3"'),
        ("packages", table.packages, r"[a-z0-9][\w.+:=~-]+", "one Debian package's name for each item"),
        ("run", table.run, r"[^\0]*", "text without NUL"),
    ):
        for value in values or ():
            if not re.fullmatch(pattern, value):
                raise InputError(f'languages.{name}.{key}: has "{printable(value)}". Use {wanted}.')
    if table.run is not None and not (table.run and table.run[0]):
        raise InputError(f'languages.{name}.run: names no program. Write run = ["program", "{{main}}"].')
