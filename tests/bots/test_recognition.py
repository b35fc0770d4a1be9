"""Folders as contestants keep them: the right program is chosen, or suggested."""

import pytest

from referee.bots.advice.description import describe
from referee.bots.recipes.languages import LANGUAGES, LanguageSettings, with_settings
from referee.bots.recipes.recipe import choose
from referee.errors import Rejected
from referee.shipped import KITS
from tests.bots.submissions import source_of

PY, JS, TS, RB, C, CPP, JAVA, KT, CS, HS, GO, RS, SH = (
    (KITS / path).read_text()
    for path in (
        *("python/main.py", "javascript/main.js", "typescript/main.ts", "ruby/main.rb", "c/main.c"),
        *("cpp/main.cpp", "java/Main.java", "kotlin/Main.kt", "csharp/Program.cs", "haskell/Main.hs"),
        *("go/main.go", "rust/src/main.rs", "bash/main.sh"),
    )
)
LUA = "for line in io.lines() do print(line:match('legal')) end"
ELF = b"\x7fELF\2\1\1" + bytes(9) + b"\2\0\x3e\0"
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1])\n"
GAMES = "#!/bin/sh\n./engine --size 32 'python3 MyBot.py' 'python3 MyBot.py'\n"
ENGINE = "import subprocess\nbot = subprocess.Popen(['x'], stdin=subprocess.PIPE)\nbot.stdin.write('legal')\n"
LIBRARY = "import json, sys\ndef run(choose):\n    for line in sys.stdin: print(choose(json.loads(line)['legal']))\n"

# The files, and the entry point.
UNTIDY = {
    "starter kit with a runner and the engine": (
        {
            "MyBot.py": "import kit\nkit.run(min)",
            "kit/__init__.py": LIBRARY,
            "run_game.sh": GAMES,
            "engine": ELF,
        },
        "MyBot.py",
    ),
    "training imports the bot": ({"agent.py": PY, "train.py": "import agent", "charts.py": PLOT}, "agent.py"),
    "main is the trainer": (
        {"main.py": "import torch, net\nloss.backward()", "net.py": "", "hero.py": PY},
        "hero.py",
    ),
    "training under any name": ({"agent.py": PY, "ppo.py": "import agent\nloss.backward()"}, "agent.py"),
    "main is silent": ({"main.py": "print(sum(range(9)))", "src/hero.py": PY}, "src/hero.py"),
    "old versions": ({"old/main.py": PY, "backup_2/bot.py": PY, "src/hero.py": PY}, "src/hero.py"),
    "sparring partners": ({"hero.py": PY, "random_bot.py": PY, "hero_old.py": PY}, "hero.py"),
    "copy of the engine": (
        {"engine/main.py": ENGINE, "engine/rules.py": "", "bot/lion.cpp": CPP},
        "bot/lion.cpp",
    ),
    "an engine under any name": ({"main.py": ENGINE, "lion.rs": RS}, "lion.rs"),
    "c++ with a tuner": ({"src/lion.cpp": CPP, "tune.py": "", "submit.sh": "zip -r x src"}, "src/lion.cpp"),
    "c++ with a second program": (
        {"src/lion.cpp": CPP, "main.cpp": "int main() { return 0; }"},
        "src/lion.cpp",
    ),
    "java starter": (
        {"MyBot.java": JAVA, "RandomBot.java": JAVA, "runGame.sh": GAMES, "runGame.bat": ""},
        "MyBot.java",
    ),
    "typescript with a linter": (
        {
            "src/index.ts": TS,
            "src/types.d.ts": "",
            "eslint.config.js": "export default [];",
            "jest.config.ts": "",
            "package.json": '{"main": "dist/index.js"}',
        },
        "src/index.ts",
    ),
    "typescript run by tsx": (
        {"lion.ts": TS, "hyena.ts": TS, "package.json": '{"scripts": {"start": "tsx lion.ts"}}'},
        "lion.ts",
    ),
    "gradle": (
        {
            "gradlew": "#!/bin/sh\nexec java",
            "build.gradle.kts": "",
            "src/main/kotlin/Main.kt": "fun main() {}",
        },
        "src/main/kotlin/Main.kt",
    ),
    "ruby with a plot": ({"main.rb": RB, "plot.py": "print(1)"}, "main.rb"),
    "ruby with a launcher": ({"lion.rb": RB, "run.sh": "ruby lion.rb"}, "lion.rb"),
    "dotnet solution": (
        {
            "Lion/Program.cs": "using System;\nvar legal = Console.ReadLine();",
            "Lion/Board.cs": "using System;\nnamespace Lion;\nclass Board {}",
            "Lion/obj/Debug/Info.cs": "Console.ReadLine();",
            "Lion.Tests/Program.cs": CS,
            "build.sh": "dotnet build",
        },
        "Lion/Program.cs",
    ),
    "stack project": (
        {"app/Main.hs": HS, "Setup.hs": "main = defaultMain", "test/Spec.hs": "main = x"},
        "app/Main.hs",
    ),
    "go with tools": (
        {"cmd/lion/lion.go": GO, "tools/main.go": "func main() {}", "go.mod": ""},
        "cmd/lion/lion.go",
    ),
    "binary with its training code": ({"lion": ELF, "libm.so.6": ELF, "train.py": ""}, "lion"),
    "source with a stale binary": ({"Main.hs": HS, "bot": ELF}, "Main.hs"),
    "bulk of the code": ({"lion.py": PY + "#" * 9000, "gnu.js": JS}, "lion.py"),
}

# What is a working bot without the languages that give way, or with a helper's name, stays the bot.
UNCHANGED = {
    "compiled typescript": (
        {"src/index.ts": TS, "dist/index.js": JS, "package.json": '{"main": "dist/index.js"}'},
        "dist/index.js",
    ),
    "a port in progress": ({"lion.py": PY, "main.rb": RB, "Main.kt": KT}, "lion.py"),
    "a launcher of a binary": ({"run.sh": "./lion --fast", "lion": ELF, "Main.hs": HS}, "run.sh"),
    "a launcher of perl": ({"run.sh": "perl lion.pl", "lion.pl": "<STDIN>; legal"}, "run.sh"),
    "a bot with a helper's name": (
        {"arena.py": "import kit", "kit.py": LIBRARY, "x/notes.py": ""},
        "arena.py",
    ),
    "a bot that also trains": ({"train.py": PY + PLOT, "x/gnu.py": PY}, "train.py"),
    "a wrapper": (
        {"main.py": "import os\nos.execvp('python3', argv)", "x/lion.py": PY},
        "main.py",
    ),
    "input through a header": (
        {"main.c": '#include "io.h"\nint main() {}', "io.h": C, "x/gnu.py": PY},
        "main.c",
    ),
    "a remark on how to play it": (
        {"main.py": "# referee match . gnu.py\nfrom kit import run", "kit.py": LIBRARY, "gnu.py": PY},
        "main.py",
    ),
    "a main that learns": (
        {"main.py": "import kit\nnet.backward()", "kit.py": LIBRARY, "gnu.py": PY},
        "main.py",
    ),
    "a learner on a kit": (
        {"lion.py": "import kit\nnet.backward()", "kit.py": LIBRARY, "x/gnu.py": PY},
        "lion.py",
    ),
    "a remark in c++": (
        {"main.cpp": '// referee check .\n#include "kit.h"\nint main() {}', "kit.h": C, "proto.py": PY},
        "main.cpp",
    ),
    "an unusual read in c++": (
        {"main.cpp": "int main() { read(fd, action, 9); }", "proto.py": PY},
        "main.cpp",
    ),
    "an unusual read in javascript": (
        {"main.js": "fs.readSync(fd, b); reply.action = 1", "proto.py": PY},
        "main.js",
    ),
    "bash": ({"tournament.sh": SH, "x/plot.py": PLOT}, "tournament.sh"),
}


@pytest.mark.parametrize("folder", [*UNTIDY, *UNCHANGED])
def test_the_bot_is_found_among_what_comes_with_it(folder):
    files, main = (UNTIDY | UNCHANGED)[folder]
    assert choose(source_of(files), LANGUAGES).project.main == main


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"v2.py": PY + "#" * 9000, "v9.py": PY, "v10.py": PY, "plot.py": PLOT}, 'main = "v10.py"'),
        ({"gnu.py": PY, "lion.py": PY + "#" * 500}, 'main = "lion.py"'),
        ({"main.lua": LUA, "plot.py": PLOT, "run_game.sh": GAMES}, 'run = ["lua5.4", "./main.lua"]'),
        ({"main.zig": ""}, "written in Zig"),
        ({"lion.exe": b"MZ\x90\0"}, "for Windows or macOS"),
    ],
)
def test_a_refusal_suggests_the_likeliest_way_in(files, advice):
    with pytest.raises(Rejected) as refusal:
        choose(source_of(files), LANGUAGES)
    assert advice in str(refusal.value)


def test_an_old_copy_is_not_compiled_beside_the_new():
    build = choose(source_of({"main.c": C, "a.c": "", "old/a.c": "", "old/b.c": ""}), LANGUAGES).recipe.build
    assert "./main.c ./a.c ./old/b.c -lm" in build


def test_a_command_that_works_brings_in_no_compiler():
    recipe = choose(source_of({"bot.toml": 'run = "./bot"', "bot": ELF, "Main.hs": HS}), LANGUAGES).recipe
    assert (recipe.language, recipe.build, recipe.run) == ("bash", None, ("./bot",))


@pytest.mark.parametrize("name", ["kotlin", "mine"])
def test_an_organisers_own_language_is_not_mixed_with_ours(name):
    languages = with_settings({name: LanguageSettings(extensions=(".kt",), run=("kt", "{main}"))})
    recipe = choose(source_of({"Main.kt": KT}), languages).recipe
    assert recipe.identity == (name, None, (), None, ("kt", "./Main.kt"), None, "")


def test_the_choice_is_told_with_what_was_passed_over():
    found = describe(source_of(UNTIDY["c++ with a tuner"][0] | {"Makefile": ""}), LANGUAGES)
    assert found.facts[:3] == ("C++, starting from src/lion.cpp", "build: make -B", "run: ./.bot")
    assert found.facts[3].startswith("not started: submit.sh, tune.py.")
    assert found.warnings == ()


@pytest.mark.parametrize(
    ("files", "warning", "remedy"),
    [
        (
            {"a.js": "", "package.json": '{"dependencies": {"a": "1"}}'},
            "npm is not run",
            {"node_modules/a/a.js": ""},
        ),
        ({"a.go": GO, "go.mod": "require a v1"}, "go mod vendor", {"vendor/modules.txt": ""}),
        ({"a.py": "", "Pipfile": ""}, "in requirements.txt", {"requirements.txt": ""}),
        ({"Main.java": JAVA, "pom.xml": ""}, "Maven is not run", None),
        ({"Main.kt": KT, "build.gradle.kts": ""}, "Gradle is not run", None),
        ({"a.py": "", "bot.toml": 'main = "a.py"', "Dockerfile": ""}, "Dockerfile is not used", None),
    ],
)
def test_a_project_file_that_is_not_acted_on_is_named(files, warning, remedy):
    (found,) = describe(source_of(files), LANGUAGES).warnings
    assert warning in found
    assert not remedy or describe(source_of(files | remedy), LANGUAGES).warnings == ()


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"lion.py": PY}, 'exec python3 lion.py --depth 3 "$@"'),
        ({"lion.c": C}, 'cd "$(dirname "$0")" && ./a.out --depth 3 2>log'),
        ({"Main.java": JAVA}, "java -cp out Main --depth 3"),
        ({"Main.kt": KT}, "java -jar lion.jar --depth 3"),
    ],
)
def test_an_ignored_launcher_gets_the_line_that_does_the_same(files, command):
    files = files | {"run.sh": f"#!/bin/sh\n{command}\n"}
    plain = choose(source_of(files), LANGUAGES).recipe
    (warning,) = describe(source_of(files), LANGUAGES).warnings
    manifest = warning.partition("bot.toml: ")[2].replace(" and run", "\nrun")
    followed = choose(source_of(files | {"bot.toml": manifest}), LANGUAGES).recipe
    assert (followed.build, followed.run[-2:]) == (plain.build, ("--depth", "3"))
    assert followed.run[:-2] == plain.run
