"""Folders as contestants keep them: the right program is chosen, or the team is asked."""

import posixpath
import random
import re

import pytest

from referee.bots.advice.description import describe
from referee.bots.files.intake import read_trusted
from referee.bots.recipes.languages import LANGUAGES, LanguageSettings, with_settings
from referee.bots.recipes.recipe import choose
from referee.errors import Rejected
from referee.shipped import KITS
from tests.bots.submissions import folder, source_of

PY, JS, TS, RB, C, CPP, JAVA, KT, CS, HS, GO, RS, SH = (
    (KITS / path).read_text()
    for path in (
        *("python/main.py", "javascript/main.js", "typescript/main.ts", "ruby/main.rb", "c/main.c"),
        *("cpp/main.cpp", "java/Main.java", "kotlin/Main.kt", "csharp/Program.cs", "haskell/Main.hs"),
        *("go/main.go", "rust/src/main.rs", "bash/main.sh"),
    )
)
LUA = "for line in io.lines() do print(encode({id = 0, action = 1})) end"
ELF = b"\x7fELF\2\1\1" + bytes(9) + b"\2\0\x3e\0"
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1])\n"
GAMES = "#!/bin/sh\n./engine --size 32 'python3 MyBot.py' 'python3 MyBot.py'\n"
LIBRARY = "def run(choose):\n    for line in sys.stdin: send({'id': number(line), 'action': choose(line)})\n"
CARGO = '[package]\nname = "lion"\n'

# The files, the entry point, and the programs that must not answer hello.
KNOWN = {
    "starter kit with a runner and the engine": (
        {"MyBot.py": "import kit", "kit/__init__.py": LIBRARY, "run_game.sh": GAMES, "engine": ELF},
        *("MyBot.py", "engine", "run_game.sh"),
    ),
    "nothing imports it": ({"lion.py": "from kit import run", "kit.py": LIBRARY}, "lion.py"),
    "a name at the top": ({"main.py": PY, "old/main.py": PY, "gnu.py": PY, "plot.py": PLOT}, "main.py"),
    "main loads bot": ({"main.py": "import bot", "bot.py": PY}, "main.py"),
    "a library's index": ({"MyBot.js": 'require("./hlt");', "hlt/index.js": JS}, "MyBot.js"),
    "a name below a helper": ({"src/main.py": PY, "tools/plot.py": PLOT}, "src/main.py", "tools/plot.py"),
    "c++ with a tuner": ({"src/lion.cpp": CPP, "tune.py": ""}, "src/lion.cpp", "tune.py"),
    "typescript with a linter": (
        {
            "src/index.ts": TS,
            "src/types.d.ts": "",
            "eslint.config.js": "export default [];",
            "package.json": '{"main": "dist/index.js"}',
        },
        "src/index.ts",
    ),
    "typescript run by tsx": (
        {"lion.ts": TS, "hyena.ts": TS, "package.json": '{"scripts": {"start": "tsx lion.ts"}}'},
        "lion.ts",
    ),
    "compiled typescript": (
        {"src/index.ts": TS, "dist/index.js": JS, "package.json": '{"main": "dist/index.js"}'},
        "dist/index.js",
    ),
    "package.json against a script that loads the bot": (
        {"lion.js": JS, "simulate.js": 'require("./lion")', "package.json": '{"main": "lion.js"}'},
        "lion.js",
    ),
    "gradle": ({"gradlew": "#!/bin/sh\nexec java", "src/main/kotlin/App.kt": KT}, "src/main/kotlin/App.kt"),
    "ruby with a plot": ({"main.rb": RB, "plot.py": "print(1)"}, "main.rb"),
    "ruby with a launcher": ({"lion.rb": RB, "run.sh": "ruby lion.rb"}, "lion.rb"),
    "a launcher of a binary": ({"run.sh": "./lion --fast", "lion": ELF}, "run.sh"),
    "a launcher of perl": ({"run.sh": "perl lion.pl", "lion.pl": "<STDIN>"}, "run.sh"),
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
    "stack": ({"app/Main.hs": HS, "Setup.hs": "main = x", "test/Spec.hs": "main = x"}, "app/Main.hs"),
    "go with tools": (
        {"cmd/lion/lion.go": GO, "tools/main.go": "func main() {}", "go.mod": ""},
        *("cmd/lion/lion.go", "tools/main.go"),
    ),
    "cargo's default": (
        {"Cargo.toml": CARGO + 'default-run = "v2"', "src/main.rs": RS, "src/bin/v2.rs": RS},
        "src/bin/v2.rs",
    ),
    "cmake's list": (
        {"CMakeLists.txt": "add_executable(x v2.cpp)", "main.cpp": CPP, "v2.cpp": CPP},
        "v2.cpp",
    ),
    "source with a stale binary": ({"Main.hs": HS, "bot": ELF + b" id action"}, "Main.hs"),
}

# Each of these could be the bot, whether or not it works.
ASKED = {
    "a longer draft": {"draft.py": PY + "#" * 9000, "final.py": PY},
    "a broken final version": {"draft.py": PY, "final.py": f"import nothing\n{PY}"},
    "a final version on a draft": {"draft.py": PY, "final.py": "import draft, nothing"},
    "a comment": {
        "kit.h": CPP.replace("main(", "run("),
        "v1/MyBot.cpp": "// actions\nint main() {}",
        "v2/MyBot.cpp": "int main() {}",
    },
    "two of Go's": {
        "go.mod": "",
        "cmd/geometry/main.go": "func main() {}",
        "cmd/mybot/main.go": "func main() {}",
    },
    "a name in a folder": {"final.py": PY, "old/main.py": PY},
    "two conventional names": {"bot.py": PY, "main.py": PY},
    "a rewrite in another language": {"lion.cpp": CPP, "main.py": PY},
    "a launcher against a name": {"lion.py": PY, "main.py": PY, "run.sh": "python3 lion.py"},
    "a sparring partner": {"MyBot.java": JAVA, "RandomBot.java": JAVA},
    "Cargo's programs": {"Cargo.toml": CARGO, "src/bin/v1.rs": RS, "src/bin/v2.rs": RS},
    "in a wrapping folder": {"src/a.py": PY, "src/b.py": PY},
    "in capitals": {"A.PY": PY, "B.PY": PY},
    "awkward names": {'my "best".py': PY, "ünï cödé.py": PY},
    "too many to try": {f"{number}.py": "" if number else PY for number in range(10)},
}


def main_lines(refusal):
    return re.findall(r"(?m)^  (main = .*)", str(refusal))


@pytest.mark.parametrize("case", KNOWN)
def test_the_bot_is_known_among_what_comes_with_it(case):
    files, main, *rivals = KNOWN[case]
    recipe = choose(source_of(files), LANGUAGES).recipe
    assert (recipe.main, recipe.rivals) == (main, tuple(rivals))


@pytest.mark.parametrize("case", ASKED)
def test_the_team_is_asked_and_each_line_chooses_its_program(case, tmp_path):
    files = ASKED[case]
    with pytest.raises(Rejected, match="ambiguous") as refusal:
        choose(read_trusted(folder(tmp_path, files)), LANGUAGES)
    recipes = [
        choose(read_trusted(folder(tmp_path, {"bot.toml": line})), LANGUAGES).recipe
        for line in main_lines(refusal.value)
    ]
    programs = [path for path in files if not path.endswith((".h", ".mod", ".toml", ".sh"))]
    assert [recipe.main for recipe in recipes] == programs
    assert len({recipe.build for recipe in recipes}) == len(programs)


KIT_MAINS = (
    *(
        "python/main.py",
        "javascript/main.js",
        "typescript/main.ts",
        "ruby/main.rb",
        "c/main.c",
        "cpp/main.cpp",
    ),
    *("java/Main.java", "kotlin/Main.kt", "csharp/Program.cs", "haskell/Main.hs", "go/main.go"),
    *("rust/src/main.rs", "bash/main.sh"),
)
FOLDERS = ("", "", "src/", "old/", "v1/", "v2/", "backup/", "tools/", "engine/")
STEMS = ("final", "draft", "v1", "v2", "v10", "MyBot", "agent", "player", "random_bot", "bot_old", "train")
HELPERS = {"plot.py": PLOT, "run_game.sh": GAMES, "tools/perft.c": "int main() {}", "stats.js": "", "x": ELF}
REMARKS = ("", "TODO: try other actions", "reads legal from stdin", "import main, final", "pad " * 4000)


@pytest.mark.parametrize("kit", KIT_MAINS)
def test_among_versions_drafts_helpers_and_comments_no_other_program_is_chosen(kit):
    """The team's program has the kit's name or any other. Nothing else has a conventional name at the top."""
    chance, outcomes = random.Random(kit), set()
    language, _, usual = kit.partition("/")
    ending, code = posixpath.splitext(usual)[1], (KITS / kit).read_text()
    marker = {".py": "#", ".rb": "#", ".sh": "#", ".hs": "--"}.get(ending, "//")

    def version():
        return f"{marker} {chance.choice(REMARKS)}\n{code}"

    def somewhere(folders=FOLDERS):
        return chance.choice(folders) + chance.choice(STEMS) + ending

    for _ in range(60):
        files = dict(read_trusted(KITS / language).files)
        if (right := chance.choice([usual, somewhere(("", "src/", "v2/"))])) != usual:
            del files[usual]
            files.pop("Cargo.toml", None)
        for _ in range(chance.randrange(3)):
            files[chance.choice([somewhere(), f"old/main{ending}"])] = version()
        files |= dict(chance.sample(sorted(HELPERS.items()), chance.randrange(3))) | {right: version()}
        try:
            chosen = choose(source_of(files), LANGUAGES).recipe.main
            outcomes.add("entered")
        except Rejected as refusal:
            (line,) = [line for line in main_lines(refusal) if f'"{right}"' in line]
            chosen = choose(source_of(files | {"bot.toml": line}), LANGUAGES).recipe.main
            outcomes.add("asked")
        assert chosen == right, list(files)
    assert outcomes == {"entered", "asked"}


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"main.lua": LUA, "plot.py": PLOT, "run_game.sh": GAMES}, 'run = ["lua5.4", "./main.lua"]'),
        ({"main.zig": ""}, "written in Zig"),
        ({"lion.exe": b"MZ\x90\0"}, "for Windows or macOS"),
    ],
)
def test_a_refusal_gives_a_way_in(files, advice):
    with pytest.raises(Rejected) as refusal:
        choose(source_of(files), LANGUAGES)
    assert advice in str(refusal.value)


def test_an_old_copy_is_not_compiled_beside_the_new():
    build = choose(source_of({"main.c": C, "a.c": "", "old/a.c": "", "old/b.c": ""}), LANGUAGES).recipe.build
    assert "./main.c ./a.c ./old/b.c $" in build


def test_a_command_that_starts_a_binary_is_run_as_it_is():
    recipe = choose(source_of({"bot.toml": 'run = "./bot"', "bot": ELF, "main.zig": ""}), LANGUAGES).recipe
    assert (recipe.language, recipe.build, recipe.run) == ("bash", None, ("./bot",))


def test_an_organiser_can_give_an_extension_to_another_language():
    mine = LanguageSettings(extensions=(".kt",), run=("kt", "{main}"))
    languages = with_settings({"mine": mine, "kotlin": LanguageSettings(extensions=())})
    recipe = choose(source_of({"Main.kt": KT}), languages).recipe
    assert recipe.identity == ("mine", None, (), None, ("kt", "./Main.kt"), None, "")


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({"main.c": C, "gnu.c": C, "Makefile": "", "tune.py": ""}, "C, by its project file"),
        ({"main.py": PY, "plot.py": PLOT, "run_game.sh": GAMES}, "Python, starting from main.py"),
        ({"algo.py": PY, "run.sh": 'python3 -u ./algo.py "$@"'}, "Python, starting from algo.py"),
        (KNOWN["a library's index"][0], "JavaScript, starting from MyBot.js"),
    ],
)
def test_the_choice_is_told_with_no_warning_about_nothing(files, chosen):
    found = describe(source_of(files), LANGUAGES)
    assert (found.chosen, found.warnings) == (chosen, ())


def test_a_bot_that_loses_to_a_conventional_name_is_named_with_its_line():
    files = {"main.py": PY, "final.py": PY, "plot.py": PLOT}
    (warning,) = describe(source_of(files), LANGUAGES).warnings
    assert warning.startswith("Not started: final.py.")
    followed = describe(source_of(files | {"bot.toml": warning.partition("bot.toml: ")[2]}), LANGUAGES)
    assert (followed.chosen, followed.warnings) == ("Python, starting from final.py", ())


@pytest.mark.parametrize(
    ("files", "warning", "remedy"),
    [
        (
            {"a.js": "", "package.json": '{"dependencies": {"a": "1"}}'},
            "Send node_modules",
            {"node_modules/a/a.js": ""},
        ),
        ({"a.go": GO, "go.mod": "require a v1"}, "go mod vendor", {"vendor/modules.txt": ""}),
        ({"a.py": "", "Pipfile": ""}, "in requirements.txt", {"requirements.txt": ""}),
        ({"Main.java": JAVA, "pom.xml": "<dependency>"}, "jar in a folder named lib", {"lib/a.jar": ""}),
        ({"Main.kt": KT, "app/build.gradle.kts": "implementation(x)"}, "build.gradle.kts is not used", None),
        ({"a/src/main.rs": RS, "a/Cargo.toml": CARGO, "notes": ""}, "a/Cargo.toml is not at the top", None),
        (
            {"main.py": PY, "gnu.c": C, "Makefile": ""},
            "Not started: main.py",
            {"bot.toml": 'main = "main.py"'},
        ),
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
    manifest = warning.partition("bot.toml: ")[2]
    followed = choose(source_of(files | {"bot.toml": manifest}), LANGUAGES).recipe
    assert (followed.build, followed.run[-2:]) == (plain.build, ("--depth", "3"))
    assert followed.run[:-2] == plain.run
