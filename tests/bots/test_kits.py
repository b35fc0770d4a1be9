"""Each language's usual layouts, made from its kit, are built and asked for a move in real containers."""

import json
import re
import shutil
from pathlib import Path

import pytest

from referee.bots.files.intake import read_submission
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.recipe import recipe_for
from referee.errors import Rejected
from referee.sandbox.building import run_to_end
from referee.wire.limits import Limits
from tests.bots.submissions import zipped

pytestmark = pytest.mark.slow

KITS = Path(__file__).parents[2] / "sample_bots" / "kits"
LEGAL = ["eat 2 boar", "a & b <c>", "*"]
TURN = {"seat": 1, "time_ms": 1100, "events": ["text", {"type": "deal"}]}
MESSAGES = [
    {"type": "hello", "id": 0, "protocol": 1, "game": "any", "players": 2, "seed": 2**31 - 1},
    {"type": "news", "text": '"id":7'},
    {"type": "act", "id": 1, **TURN, "view": {"id": 9, "legal": ["é\t"], "type": "hello"}, "legal": LEGAL},
    {"type": "game_over", "scores": [1, 2]},
    {"type": "act", "id": 2, **TURN, "view": {"long": [0] * 5000}, "legal": ["pass"]},
    {"type": "ping", "id": 3},
]


def kit(path):
    return (KITS / path).read_text()


def calling(code, before, call):
    assert before in code
    return code.replace(before, f"{before} {call}", 1)


PYTHON, JAVASCRIPT, JAVA = kit("python/main.py"), kit("javascript/main.js"), kit("java/Main.java")
C = '#include "tips.h"\n' + calling(kit("c/main.c"), "main(void) {", "tips();")
C_FILES = {
    "src/player.c": C,
    "include/tips.h": "void tips(void);",
    "src/tips.c": "void tips(void) {}",
    "src/trainer.c.txt": "not code",
    "tests/check.c": "int main(void) { return 1; }",
}
GO = calling(kit("go/main.go"), "func main() {", "tips();")
RUST = "mod tips;\n" + calling(kit("rust/src/main.rs"), "Box<dyn Error>> {", "tips::tips();")
# Holds 120 MB while making 2 GB of garbage, within the default limits.
JAVA_TIPS = """package team.util;
public class Tips {
    static byte[][] kept = new byte[12_000][];
    public static void tips() { for (int i = 0; i < 200_000; i++) kept[i % kept.length] = new byte[10_000]; }
}"""

LAYOUTS = {
    "python package": {
        "pyproject.toml": "",
        "src/player/__init__.py": "",
        "src/player/__main__.py": "from . import tips\nimport player.tips\n" + PYTHON,
        "src/player/tips.py": "import numpy; numpy.eye(200) @ numpy.eye(200); open('pyproject.toml')",
    },
    "python as uv init writes it": {
        "pyproject.toml": '[project]\nrequires-python = ">=3.14"\n[project.scripts]\nlion = "lion:main"',
        "src/lion/__init__.py": "from . import tips\n" + PYTHON.partition("if __name__")[0],
        "src/lion/tips.py": "",
    },
    "python from Windows, with no flush": {
        "Main.PY": "\ufeffimport tips\r\n" + PYTHON.replace(", flush=True", "").replace("\n", "\r\n"),
        "tips.py": "",
        "draft.py": "(",
    },
    "package.json": {
        "package.json": '{"type": "module", "main": "src/player.js"}',
        "src/player.js": JAVASCRIPT.replace(
            'const readline = require("node:readline")', 'import readline from "node:readline"; import "tips"'
        ),
        "node_modules/tips/index.js": "",
    },
    "an ES module with a declared library": {
        "main.mjs": 'import ms from "ms"; import { createRequire } from "node:module"; ms("1s");\n'
        f"const require = createRequire(import.meta.url);\n{JAVASCRIPT}",
        "bot.toml": 'packages = ["node-ms"]',
    },
    "c files": C_FILES,
    "c with a Makefile": C_FILES
    | {
        "Makefile": "CFLAGS = -Iinclude\r\nplayer: src/player.o src/tips.o\r\n\t$(CC) -o $@ $^ -lcjson\r\n",
        "src/tips.o": "stale",
    },
    "c with a declared library": {
        "main.c": "#include <gsl/gsl_sf_gamma.h>\n"
        + calling(kit("c/main.c"), "main(void) {", "gsl_sf_gamma(3);"),
        "bot.toml": 'packages = ["libgsl-dev"]',
    },
    "c that builds .bot itself": {
        "main.c": kit("c/main.c"),
        "bot.toml": 'build = "gcc -o .bot main.c -lcjson"',
    },
    "c with its own build": C_FILES | {"bot.toml": 'build = "gcc -Iinclude src/*.c -lcjson"'},
    "c++ with c": {
        "my bot.cpp": 'extern "C" void tips();\n' + calling(kit("cpp/main.cpp"), "main() {", "tips();"),
        "lib/tips.c": "void tips(void) { int class = 0; (void)class; }",
    },
    "java packages": {
        "pom.xml": "",
        "src/main/java/team/Zoë's bot.java": "package team;\n"
        + calling(JAVA, "throws IOException {", "team.util.Tips.tips();"),
        "src/main/java/team/util/Tips.java": JAVA_TIPS,
        "src/test/java/team/MainTest.java": "import org.junit.Test;",
    },
    "java with declared jars, a module and data": {
        "src/Main.java": calling(
            JAVA,
            "throws IOException {",
            'com.google.common.collect.ImmutableSet.of(Main.class.getResource("book.txt"), new Tip().getDepth());',
        ),
        "src/Tip.java": "@lombok.Getter class Tip { int depth; }",
        "src/book.txt": "",
        "src/module-info.java": "module lion { requires com.google.gson; }",
        "bot.toml": 'packages = ["libguava-java", "liblombok-java"]',
    },
    "go module": {
        "go.mod": "module example.com/player\n\ngo 1.26.3\n",
        "cmd/player/main.go": GO,
        "cmd/player/tips.go": 'package main\nimport "example.com/player/inner"\nfunc tips() { inner.Tips() }',
        "cmd/player/old.go": "package main\nfunc main() {}",
        "bot.toml": 'main = "cmd/player/main.go"',
        "inner/inner.go": "package inner\nfunc Tips() {}",
    },
    "go files": {
        "my bot.GO": GO,
        "tips.go": 'package main\nimport "./hlt"\nfunc tips() { hlt.F() }',
        "hlt/h.go": "package hlt\nfunc F() {}",
        "tips_test.go": "broken",
    },
    "cargo project": {
        "Cargo.toml": kit("rust/Cargo.toml")
        .replace('"bot"', '"player"')
        .replace('"2021"', '"2024"\nrust-version = "1.95"'),
        "Cargo.lock": 'version = 3\n[[package]]\nname = "serde_json"\nversion = "1.0.999"\n'
        'source = "registry+https://example.com/index"\nchecksum = "0"\n',
        "src/main.rs": RUST,
        "src/tips.rs": "pub fn tips() {}",
        "target/release/player": "stale",
    },
    "rust files": {
        'my "bot".rs': RUST,
        "tips.rs": "#[derive(serde::Deserialize)] struct Tip; pub fn tips() { rand::random::<u8>(); }",
    },
    "bash from Windows": {
        "play.sh": "\ufeff" + f"source ./lib/tips.sh || exit\n{kit('bash/main.sh')}".replace("\n", "\r\n"),
        "lib/tips.sh": "true\r\n",
    },
    "cmake with two programs": C_FILES
    | {
        "src/player.c": "#ifndef DEPTH\n#error\n#endif\n" + C,
        "src/empty.cpp": "",
        "tools/broken.c": "int main(void) { (",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 4.4)\nproject(team)\n"
        "add_library(tips SHARED src/tips.c)\nadd_executable(broken tools/broken.c)\n"
        "add_executable(player src/player.c)\ntarget_include_directories(player PRIVATE include)\n"
        "target_compile_definitions(player PRIVATE DEPTH=3)\ntarget_link_libraries(player tips cjson)",
    },
    "cmake that needs a download": C_FILES
    | {"CMakeLists.txt": "project(team C)\nfind_package(GTest REQUIRED)"},
    "typescript modules": {
        "package.json": '{"type": "module", "main": "dist/player.js"}',
        "src/player.ts": 'import { tips } from "./tips.js";\nawait tips();\n' + kit("typescript/main.ts"),
        "src/tips.ts": "enum Animal { Lion }\nexport async function tips() {"
        ' require("fs").statSync(new URL("tips.ts", import.meta.url)); return Animal.Lion; }',
        "eslint.config.js": "export default [];",
    },
    "typescript with a decorator and data": {
        "package.json": '{"type": "commonjs", "main": "index.js"}',
        "src/index.ts": 'import "./book/open";\n' + kit("typescript/main.ts"),
        "src/book/open.ts": "const same = (method: any) => method;\nclass Book {\n"
        '  @same read() { require("fs").readFileSync(`${__dirname}/book.txt`); }\n}\nnew Book().read();',
        "src/book/book.txt": "",
    },
    "ruby as bundle gem writes it": {
        "exe/lion": '#!/usr/bin/env ruby\nrequire "lion"',
        "bin/console": '#!/usr/bin/env ruby\nrequire "lion"',
        "bin/setup": "#!/usr/bin/env bash\nbundle install",
        "lib/lion.rb": kit("ruby/main.rb"),
    },
    "c# with data": {
        "Lion/Program.cs": kit("csharp/Program.cs"),
        "Lion/Book.cs": "static class Book { [System.Runtime.CompilerServices.ModuleInitializer]"
        ' internal static void Open() => File.ReadAllText(AppContext.BaseDirectory + "book.txt"); }',
        "Lion/book.txt": "",
        "Lion.slnx": "",
    },
    "kotlin with data": {
        "app/src/main/kotlin/org/example/App.kt": "package org.example\n"
        + calling(kit("kotlin/Main.kt"), "fun main() {", 'object {}.javaClass.getResource("/book.txt")!!;'),
        "app/src/main/resources/book.txt": "",
        "gradlew": "#!/bin/sh",
    },
    "ruby with a library": {"player.rb": 'require "tips"\n' + kit("ruby/main.rb"), "lib/tips.rb": ""},
    "bot.toml": {
        "bot.toml": 'build = "cp rules bot.jq"\nrun = "jq --unbuffered -c -f bot.jq"',
        "rules": kit("dockerfile/bot.jq"),
    },
}


async def built(sandbox, path):
    source = read_submission(path)
    return await sandbox.build(source, recipe_for(source, LANGUAGES))


async def require_legal_play(sandbox, path):
    program = await built(sandbox, path)
    greeting, *rest = (json.dumps(message).encode() + b"\n" for message in MESSAGES)
    async with sandbox.launch(program, Limits(), (await sandbox.cores())[-1]) as running:
        running.pipes.send(greeting)
        early = await running.pipes.receive(30)  # Its input is still open, so this shows that it flushes.
        running.pipes.send(b"".join(rest))
        await running.pipes.flush()
        running.pipes.close_input()
        finished = await run_to_end(running, b"", 30, 1 << 16)
    assert early, finished.log
    assert finished.ending.status == 0, finished.log
    hello, first, second, ping = map(json.loads, (early + finished.output).splitlines())
    assert first in [{"id": 1, "action": action} for action in LEGAL]
    assert (hello, second, ping) == ({"id": 0}, {"id": 2, "action": "pass"}, {"id": 3})


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_a_usual_layout_builds_and_plays(docker_sandbox, tmp_path, layout):
    await require_legal_play(docker_sandbox, zipped(tmp_path / "bot", LAYOUTS[layout]))


@pytest.mark.parametrize("name", sorted({*LANGUAGES, "dockerfile"} - {"binary"}))
async def test_a_kit_plays_a_game_that_it_does_not_know(docker_sandbox, name):
    await require_legal_play(docker_sandbox, KITS / name)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main.py": "import tips", "tips.py": "def"}, r"(?s)tips\.py.*SyntaxError"),
        ({"main.js": "let let"}, "SyntaxError"),
        ({"main.sh": "if then"}, "syntax error"),
        ({"main.c": "int main( {"}, r"main\.c:1:\d+: error"),
        ({"main.rs": "fn main() { nothing() }"}, r"(?s)cannot find function.*main\.rs:1"),
        ({"a.c": "int main(void) {}", "Makefile": "all:\n\tcc a.c -o x; cc a.c -o y"}, r"It made:\s+x\s+y"),
    ],
)
async def test_a_failed_build_gives_the_compilers_message(docker_sandbox, tmp_path, files, message):
    with pytest.raises(Rejected, match=message):
        await built(docker_sandbox, zipped(tmp_path / "bot", files))


@pytest.mark.parametrize(
    ("name", "build", "compiled"),
    [
        ("go", "go build -v", r"(?m)^[\w/]+$"),
        ("rust", "cargo build --release --target-dir $TMPDIR/target", r"Compiling (\w+)"),
    ],
)
async def test_a_kits_libraries_are_compiled_already(docker_sandbox, tmp_path, name, build, compiled):
    folder = shutil.copytree(KITS / name, tmp_path / "bot")
    (folder / "bot.toml").write_text(f'build = "{build}; false"')  # only a failed build shows its output
    with pytest.raises(Rejected) as failure:
        await built(docker_sandbox, folder)
    assert re.findall(compiled, str(failure.value)) == ["bot"]
