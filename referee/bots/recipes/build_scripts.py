"""The shell scripts that build bots. Their text is part of a build's key, so a change builds every bot again."""

import shlex

# Go and Rust ship their libraries as source, and compiling them would be nearly all of every build.
_PRECOMPILED = "/opt/precompiled"
COPY_PRECOMPILED = f'if [ -d {_PRECOMPILED} ]; then cp -Rp {_PRECOMPILED}/* "$TMPDIR"; fi\n'


def keeping_program(build: str, folder: str = ".", depth: int = 8) -> str:
    """Runs `build`, then keeps the one program that it made in `folder`, whatever its name."""
    return f"""set -e
touch "$TMPDIR/started"
(
{build}
)
[ -f .bot ] && exit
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
MAKE = keeping_program("make -B")
CJSON = "$(echo '#include <cjson/cJSON.h>' | cc -E - >/dev/null 2>&1 && echo -lcjson)"
# Debian's packages often only depend on the ones with the files, and some keep their headers in a folder.
C_LINKING = r"""for _ in 1 2 3; do
  PACKAGES="$PACKAGES $(dpkg-query -Wf '${Depends} ' $PACKAGES 2>/dev/null | grep -oE 'lib[a-z0-9.+-]*-dev' \
    | grep -vE '^lib(c6?|gcc.*|stdc.*)-dev' | sort -u)"
done
LINKED="-Wl,--as-needed $(dpkg -L $PACKAGES 2>/dev/null | sort -u \
  | sed -nE 's|^/usr/include/[^/]*$|-idirafter &|p; \|^/usr/lib/.*/lib[^/]*\.so$|p' | grep -v '\.h[px]*$')"
"""
# `require` finds Debian's modules, but `import` and esbuild do not.
NODE_LINKING = """case "$PACKAGES" in *node-*)
  mkdir -p node_modules; cp -RLn /usr/share/nodejs/. node_modules 2>/dev/null || true
esac
"""

# A lock file pins versions from the public registry, and only Debian's crates are at hand.
DEBIAN_CRATES = """if [ -d /usr/share/cargo/registry ]; then
  rm -f Cargo.lock
  mkdir -p .cargo
  echo 'source.crates-io.replace-with = "debian"' >.cargo/config.toml
  echo 'source.debian.directory = "/usr/share/cargo/registry"' >>.cargo/config.toml
fi
export CARGO_NET_OFFLINE=true
"""


def cargo(target: str) -> str:
    """A project that names a newer compiler than ours is tried all the same."""
    build = f'cargo build --release --quiet --ignore-rust-version --target-dir "$TMPDIR/target" {target}'
    return keeping_program(build, folder='"$TMPDIR/target/release"', depth=1)


# Only the crates that the code names are compiled.
CARGO_MANIFEST = r"""{
printf '[workspace]\n[package]\nname = "bot"\nversion = "0.1.0"\nedition = "2021"\nautobins = false\n'
printf '[[bin]]\nname = "bot"\npath = "%s"\n[dependencies]\n' "$(printf %s {main} | sed 's/"/\\"/g')"
grep -qw serde {sources} && echo 'serde = { version = "1", features = ["derive"] }'
grep -qw serde_json {sources} && echo 'serde_json = "1"'
grep -qw rand {sources} && echo 'rand = "*"'
} >Cargo.toml
"""
# Twice, because asking for derive changes how serde and all above it are compiled.
RUST_WARM_UP = f"""cargo new --vcs none /tmp/warm-up && cd /tmp/warm-up && {DEBIAN_CRATES}
export CARGO_TARGET_DIR={_PRECOMPILED}/target
printf 'serde_json = "1"\\nrand = "*"\\n' >>Cargo.toml && cargo build --release
echo 'serde = {{ version = "1", features = ["derive"] }}' >>Cargo.toml && cargo build --release
rm -r /tmp/warm-up"""

_GO = "go build -buildvcs=false -o .bot"
# Relative imports work only with modules switched off.
GO_FILES = rf"""grep -qE '^(import)?[[:space:](]*[[:alnum:]_.]* *"\.\.?/' {{siblings}} && export GO111MODULE=off
{_GO} {{siblings}}"""
GO_MODULE = f"rm -f {{rivals}}\n{_GO} {{folder}}"
_GO_SETTINGS = "export CGO_ENABLED=0 GOPROXY=off GOTOOLCHAIN=local\n"
# `go mod init` writes its own version, and an older Go will not even try such a module.
GO_SETUP = rf"""{_GO_SETTINGS}export GOCACHE="$TMPDIR/go"
ours=$(go env GOVERSION | sed 's/^go//; s/[^0-9.].*//')
in_modules() {{ find . '(' -name go.mod -o -name go.work -o -name modules.txt ')' -exec sed "$@" '{{}}' +; }}
for wanted in $(in_modules -nE 's/^(## .*)?go ([0-9][0-9a-z.]*).*/\2/p' | sort -u); do
  [ "$(printf '%s\n' "$ours" "$wanted" | sort -V | tail -n 1)" = "$ours" ] && continue
  echo "It asks for Go $wanted, and is built with Go $ours."
  in_modules -i.before -E "s/^(## .*)?go $wanted( .*)?\$/\1go $ours/"
done
"""
GO_WARM_UP = f"""{_GO_SETTINGS}GOCACHE={_PRECOMPILED}/go go build \\
  bufio container/heap context encoding/json log maps math/rand math/rand/v2 slices sort"""

JVM = (
    *("-XX:+UseSerialGC", "-XX:ActiveProcessorCount=1", "-XX:-UsePerfData"),
    # A fixed nursery keeps garbage small even where the JVM cannot see the container's limit.
    *("-Xms48m", "-Xmn32m", "-XX:MaxRAMPercentage=70", "-XX:+ExitOnOutOfMemoryError"),
    # The JVM's own remarks go to stdout unless told otherwise.
    *("-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-Xlog:all=warning:stderr"),
)

# The bundle is one file, so each source file that asks where it is must first be told.
# It is CommonJS if it can be, and else an ES module, which may await at its top level.
TYPESCRIPT = r"""set -e
quoted() { node -p 'JSON.stringify(process.argv[1])' "$1"; }
grep -rlE '__dirname|__filename|import\.meta' {imported} | while read -r file; do
  esbuild "$file" --outfile="$file" --allow-overwrite --log-level=error --target=node20 \
    --banner:js="const __file = require('path').resolve($(quoted "$file")),
      __dir = require('path').dirname(__file), __url = require('url').pathToFileURL(__file).href;" \
    --define:__filename=__file --define:import.meta.filename=__file --define:import.meta.url=__url \
    --define:__dirname=__dir --define:import.meta.dirname=__dir
done
start="process.argv[1] = require('path').resolve($(quoted {main}));"
bundle() {
  esbuild {main} --bundle --platform=node --target=node20 --log-level=error --outfile=.build/bot.js "$@"
}
mkdir .build && echo '{}' >.build/package.json
bundle --banner:js="$start" --log-override:empty-import-meta=error 2>/dev/null && exit
echo '{"type": "module"}' >.build/package.json
bundle --format=esm \
  --banner:js="globalThis.require = (await import('node:module')).createRequire(import.meta.url); $start"
"""

# The compiler is called directly: MSBuild would take ten times as long, and wants a network.
CSHARP = r"""set -e
export PATH="$PATH:/opt/dotnet" DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_EnableDiagnostics=0
dotnet --list-runtimes >/dev/null
root=$(dirname "$(readlink -f "$(command -v dotnet)")")
newest() { printf '%s\n' "$@" | sort -V | tail -n 1; }
pack=$(newest "$root"/packs/Microsoft.NETCore.App.Ref/*)
mkdir .build
for name in '' .Collections.Generic .IO .Linq .Threading .Threading.Tasks; do
  echo "global using System$name;"
done >.build/usings.cs
printf %s {folder} >.build/folder
echo 'class DataBesideSource { [System.Runtime.CompilerServices.ModuleInitializer] internal static void Find() =>
  AppContext.SetData("APP_CONTEXT_BASE_DIRECTORY", Path.GetFullPath(File.ReadAllText(".build/folder") + "/")); }
' >>.build/usings.cs
for file in "$pack"/ref/*/*.dll; do echo "-reference:\"$file\""; done >.build/options
for file in "$pack"/analyzers/dotnet/cs/System.*.dll; do echo "-analyzer:\"$file\""; done >>.build/options
for file in lib/*.dll; do
  if [ -f "$file" ]; then cp "$file" .build && echo "-reference:\"$file\""; fi
done >>.build/options
csc() { dotnet "$(newest "$root"/sdk/*/Roslyn/bincore/csc.dll)" -nologo -warn:0 -nullable:annotations "$@"; }
csc -optimize -unsafe -debug:embedded -out:.build/bot.dll @.build/options .build/usings.cs {sources}
cat >.build/bot.runtimeconfig.json <<END
{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "6.0.0"},
"rollForward": "LatestMajor",
"configProperties": {"System.Globalization.Invariant": true, "System.GC.Concurrent": false}}}
END
printf '#!/bin/sh\nDOTNET_EnableDiagnostics=0 exec "%s/dotnet" .build/bot.dll "$@"\n' "$root" >.bot
chmod +x .bot"""

KOTLIN = r"""set -e
in_image() {
  java -Xmx1200m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp /opt/kotlin/lib/kotlin-compiler.jar \
    org.jetbrains.kotlin.cli.jvm.K2JVMCompiler -kotlin-home /opt/kotlin "$@"
}
if [ -d /opt/kotlin ]; then kotlinc() { in_image "$@"; }; fi
jars=$(ls lib/*.jar /usr/share/java/*.jar /opt/kotlin/lib/kotlinx-coroutines-core-jvm.jar 2>/dev/null || true)
kotlinc -nowarn -include-runtime -no-reflect -cp ".$(printf ':%s' $jars)" -d .bot.jar {sources}
echo 'Class-Path: ./' >"$TMPDIR/manifest"
echo {class_path} | tr : '\n' | sed -n 's| |%20|g; s|^\./.*|  &/|p' >>"$TMPDIR/manifest"
printf '  %s\n' $jars >>"$TMPDIR/manifest"
jar --update --file .bot.jar --manifest "$TMPDIR/manifest" """

HASKELL = 'ghc -v0 -w -O2 -i{folder} -i./src -i./lib -outputdir "$TMPDIR/ghc" -o .bot {main} && strip .bot'

BINARY = """here=$(uname -sm)
if [ "$here" != "Linux "{processor} ]; then
  echo The program is for Linux on {processor}, but bots run on "$here." Compile it for that processor.
  exit 1
fi
! ldd {main} 2>&1 | grep 'not found'"""


_CMAKE_TARGET = """cmake -S . -B "$TMPDIR/cmake" -G 'Unix Makefiles' --log-level=WARNING -Wno-dev \\
  -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$PWD/.lib" >/dev/null
main={main}
found=$(grep -rlF --include=DependInfo.cmake "\\"$PWD/${main#./}\\"" "$TMPDIR/cmake" | sort | head -n 1)
target=$(basename "$(dirname "${found:?no target has $main}")" .dir)
cmake --build "$TMPDIR/cmake" --target "$target" -- -s"""
# Builds the target that has the entry point, and exits. If it cannot, the plain build follows.
# An IDE writes its own version of CMake as the least, so one past Debian's 3.31 is lowered.
CMAKE = rf"""find . -name CMakeLists.txt -exec sed -i.before -E \
  's/(cmake_minimum_required *[(] *VERSION +)[4-9][0-9.]*/\13.31/' '{{}}' +
(
{keeping_program(_CMAKE_TARGET, '. "$TMPDIR/cmake"')}
)
[ $? = 0 ] && exit
echo 'CMake failed, so the source files are compiled without it.'
"""


def with_vendored_crates(folder: str, settings: str) -> str:
    """Comes before Cargo's build. The crates' checksums were hidden files, so they are gone."""
    return f"""mkdir -p .cargo && printf %s {shlex.quote(settings)} >.cargo/config.toml
for crate in {shlex.quote(f"./{folder}")}/*/; do echo '{{"files": {{}}}}' >"$crate.cargo-checksum.json"; done
[ -f Cargo.lock ] && grep -v '^checksum = ' Cargo.lock >"$TMPDIR/lock" && cp "$TMPDIR/lock" Cargo.lock
export CARGO_NET_OFFLINE=true
"""
