import pickle
import subprocess

import pytest

from referee.bots.recipes.languages import LANGUAGES, LanguageSettings, with_settings
from referee.bots.recipes.recipe import Recipe, recipe_for
from referee.errors import InputError, Rejected
from referee.settings import parse_toml, structure
from tests.bots.submissions import source_of

C_MAIN = "int main(void) // start\n{ return 0; }"
JAVA_MAIN = "public class Main { public static void main(String[] a) {} }"


def recipe(files, languages=LANGUAGES):
    return recipe_for(source_of(files), languages)


def refusal(files):
    with pytest.raises(Rejected) as raised:
        recipe(files)
    return str(raised.value)


@pytest.mark.parametrize(
    ("files", "language", "last_argument"),
    [
        ({"my bot.py": ""}, "python", "./my bot.py"),
        ({"-c.py": ""}, "python", "./-c.py"),
        ({"Main.py": "", "train.py": ""}, "python", "./Main.py"),
        ({"player.py": "import tips", "tips.py": "", "test_tips.py": ""}, "python", "./player.py"),
        ({"player.py": "", "run.sh": "", "setup.py": ""}, "python", "./player.py"),
        ({"main.py": "", "fast.c": "", "Makefile": ""}, "python", "./main.py"),
        ({"player": "#!/usr/bin/env python3\n"}, "python", "./player"),
        ({"src/pkg/__init__.py": "", "src/pkg/__main__.py": ""}, "python", "pkg.__main__"),
        ({"a.js": "const b = require('./b')", "b.js": ""}, "javascript", "./a.js"),
        ({"package.json": '{"main": "./lib/b"}', "a.js": "", "lib/b.js": ""}, "javascript", "./lib/b.js"),
        (
            {"package.json": '{"main": "a.js", "scripts": {"start": "node b.js"}}', "a.js": "", "b.js": ""},
            "javascript",
            "./b.js",
        ),
        ({"package.json": '{"main": "index.js"}', "a.mjs": ""}, "javascript", "./a.mjs"),
        ({"package.json": "[", "src/a.js": "", "node_modules/index.js": ""}, "javascript", "./src/a.js"),
        ({"a.c": C_MAIN, "b.c": f"/* {C_MAIN} */", "build.sh": ""}, "c", "./.bot"),
        ({"a.c": C_MAIN, "b.c": C_MAIN, "Makefile": "", "main.py": ""}, "c", "./.bot"),
        ({"a.cc": C_MAIN, "b.c": ""}, "cpp", "./.bot"),
        (
            {"src/a/b/Main.java": f"// package no;\npackage a.b; {JAVA_MAIN}", "gradlew": ""},
            "java",
            "a.b.Main",
        ),
        ({"x.java": "class A {} class B { class C {} static void main(String[] a) {} }"}, "java", "B"),
        ({"go.mod": "", "cmd/x/x.go": "func main() {}", "main.py": ""}, "go", "./.bot"),
        ({"Cargo.toml": "", "src/main.rs": "fn main() {}", "plot.py": ""}, "rust", "./.bot"),
        ({"run.sh": ". ./lib.sh", "notes.txt": ""}, "bash", "./run.sh"),
        ({"run.sh": "source ./lib.sh", "lib.sh": ""}, "bash", "./run.sh"),
    ],
)
def test_language_and_entry_point_are_recognised(files, language, last_argument):
    found = recipe(files)
    assert (found.language, found.run[-1]) == (language, last_argument)
    assert pickle.loads(pickle.dumps(found)) == found


def test_files_in_no_known_language_are_listed():
    assert "is among: bot.cob, bot.exe" in refusal({"bot.cob": "", "bot.exe": ""})


def test_python_checks_what_it_imports_and_no_drafts():
    files = {"main.py": "from pkg import a", "pkg/__init__.py": "", "pkg/a.py": "import b", "b.py": ""}
    assert recipe(files | {"draft.py": "("}).build.endswith(" ./main.py ./pkg/__init__.py ./pkg/a.py ./b.py")


def test_file_names_are_never_shell_code(tmp_path):
    files = {"$(touch x); '{main}' `touch y`.sh": "echo played"}
    source_of(files).write_to(tmp_path)
    found = recipe(files)
    subprocess.run(["sh", "-c", found.build], cwd=tmp_path, check=True)
    assert subprocess.check_output(found.run, cwd=tmp_path) == b"played\n"
    assert [path.name for path in tmp_path.iterdir()] == list(files)


@pytest.mark.parametrize(
    ("manifest", "language", "build", "run"),
    [
        ('language = "C++"\nbuild = "make x"\nrun = ["./x", "a b"]', "cpp", "make x", ("./x", "a b")),
        ("run = \"perl 'my bot.pl'\"", "bash", None, ("perl", "my bot.pl")),
        ('run = "A=1 ./x | cat"', "bash", None, ("sh", "-c", "A=1 ./x | cat")),
        ('\ufefflanguage = "python"\r\nrun = "python -m x"', "python", None, ("python3", "-u", "-m", "x")),
    ],
)
def test_a_manifest_gives_the_commands(manifest, language, build, run):
    found = recipe({"bot.toml": manifest, "my bot.pl": "", "Dockerfile": "FROM x"})
    assert found == Recipe(language, None, LANGUAGES[language].packages, build, run, None)


def test_a_manifest_with_only_run_keeps_the_usual_build():
    found = recipe({"bot.toml": 'run = "./bot --deep"', "a.c": C_MAIN})
    assert (found.build, found.run) == (recipe({"a.c": C_MAIN}).build, ("./.bot", "--deep"))


def test_run_settles_an_ambiguous_script():
    assert recipe({"bot.toml": 'run = "node b.js"', "a.js": "", "b.js": ""}).run == ("node", "b.js")


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        *((f"{key} = 1", f"{key}: unknown key") for key in ("name", "house", "limits", "image")),
        *((f'packages = ["{name}"]', "is refused") for name in ("-o", "gcc-", "./a.deb", "a=1", "a b", "~i")),
        ('langauge = "c"', "Did you mean language?"),
        ('language = "pyton"', "Did you mean python?"),
        ('language = "go"', "no Go source file"),
        ('main = "../b.py"', "Name one of: a.py"),
        ("run = []", "names no program"),
        ("run = [1]", "run[0]"),
        ('run = "a \'b"', "unclosed quote"),
        ('build = "\\u0000"', "NUL"),
        ('"\\u001b[2J" = 1', "\\x1b[2J"),
        ('run = "python3 a.py --depth\xa03"', "no-break space"),
        ("run =", "not valid TOML"),
        ("#" * 20_000, "larger than 16 KiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_manifest_is_explained(manifest, reason):
    assert reason in refusal({"bot.toml": manifest, "a.py": ""})


def test_a_dockerfile_takes_over():
    found = recipe({"Dockerfile": "FROM referee/base\n", "a.py": "", "b.py": ""})
    assert found == Recipe("dockerfile", None, (), None, (), "FROM referee/base\n")


def configured(text):
    return with_settings(structure(parse_toml(text.encode()), dict[str, LanguageSettings], "languages"))


def test_an_organiser_adds_a_language():
    languages = configured("""[ruby]
        extensions = [".RB"]
        packages = ["ruby"]
        build = "ruby -c {sources} ${main}"
        run = ["ruby", "-I{folder}", "{main}"]""")
    assert recipe({"main.rb": "", "a b.rb": ""}, languages) == Recipe(
        "ruby", None, ("ruby",), "ruby -c ./main.rb './a b.rb' ${main}", ("ruby", "-I./", "./main.rb"), None
    )


def test_an_organiser_changes_only_what_is_named():
    languages = configured(
        'python.image = "pypy:3"\nc.build = "tcc -o .bot {sources}"\ngo.packages = ["gccgo"]'
    )
    python = recipe({"a.py": ""}, languages)
    assert (python.image, python.packages, python.run) == ("pypy:3", (), recipe({"a.py": ""}).run)
    assert recipe({"a.c": C_MAIN, "Makefile": ""}, languages).build == "tcc -o .bot ./a.c"
    assert languages["go"].packages == ("gccgo",)
    assert languages["rust"] == LANGUAGES["rust"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('pyton.packages = ["python3"]', r"languages\.pyton\.run: missing.*Did you mean python"),
        ('"C#".run = ["x"]', "not a usable name"),
        ('base.run = ["x"]', "not a usable name"),
        ('c.packages = ["gcc; true"]', r"languages\.c\.packages"),
        ('c.packages = "gcc"', r"languages\.c\.packages.*a list"),
        ('c.image = ""', r"languages\.c\.image"),
        ('c.extensions = ["c"]', "with its dot"),
        ("c.run = []", "names no program"),
        ('pypy = {extensions = [".py"], run = ["pypy"]}', "already belongs to python"),
    ],
)
def test_wrong_language_settings_name_the_key(text, reason):
    with pytest.raises(InputError, match=reason):
        configured(text)


def test_megabytes_of_library_code_are_no_obstacle():
    library = {f"include/big/{number}.cpp": "int table = 1;\n" * 70_000 for number in range(5)}
    found = recipe(library | {"src/main.cpp": C_MAIN, "CMakeLists.txt": "add_executable(bot src/main.cpp)"})
    assert found.main == "src/main.cpp"
