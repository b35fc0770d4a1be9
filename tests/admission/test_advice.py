"""Each remedy that `check` prints is followed to the letter, and the bot is then fit."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from referee.admission.check import check_bot
from referee.bots.entrant import take_in
from referee.bots.recipes.cargo import stand_in_project
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.recipe import recipe_for
from referee.errors import Rejected
from referee.games.loading.registry import GameSpec
from referee.shipped import KITS
from referee.wire.limits import Limits
from tests.bots.submissions import folder, source_of
from tests.ladders import referee
from tests.workbench.bots import PROCESS, terms

PYTHON, C, JAVA, RUBY, RUST = (
    (KITS / path).read_text()
    for path in ("python/main.py", "c/main.c", "java/Main.java", "ruby/main.rb", "rust/src/main.rs")
)
LUA = """local json = require "cjson"
for line in io.lines() do
  local message = json.decode(line)
  if message.id then
    print(string.format('{"id":%d,"action":"%s"}', message.id, message.legal and message.legal[1] or ""))
    io.flush()
  end
end
"""


@pytest.fixture
def check(docker_sandbox, tmp_path, monkeypatch):
    """Adds files to the bot, and gives the failure's text, or None if it is fit."""
    monkeypatch.setattr("referee.admission.check_session._MOST_GAMES", 0)
    monkeypatch.setattr("referee.admission.check._OTHER_SIZES", ())

    async def check(files):
        try:
            # As a house bot, which spares each test the probes of the engine's limits.
            entrant = take_in(
                folder(tmp_path / "bot", files), tmp_path / "shelf", docker_sandbox.spec.languages, True
            )
        except Rejected as reason:
            return str(reason)
        core = (await docker_sandbox.cores())[-1]
        steps = [
            step
            async for step in check_bot(entrant, GameSpec("savanna", 2), Limits(), docker_sandbox, core, 0)
        ]
        return next((step.detail for step in steps if not step.passed), None)

    return check


def line_for_bot_toml(failure):
    return {"bot.toml": re.search(r"to bot\.toml: (.*)", failure)[1]}


@pytest.mark.slow
async def test_a_missing_python_package_is_listed_in_requirements(check):
    assert "in requirements.txt" in await check({"main.py": f"import sklearn.tree\n{PYTHON}"})
    assert await check({"requirements.txt": "scikit-learn"}) is None


@pytest.mark.slow
async def test_a_missing_crate_is_listed_in_the_manifest(check):
    manifest = (KITS / "rust/Cargo.toml").read_text()
    code = "use anyhow::Error as _Any;\n" + RUST
    assert "List the crate in Cargo.toml" in await check({"Cargo.toml": manifest, "src/main.rs": code})
    assert await check({"Cargo.toml": manifest + 'anyhow = "1"\n'}) is None


@pytest.mark.slow
async def test_a_language_that_we_lack_enters_by_its_packages(check):
    failure = await check({"main.lua": LUA, "plot.py": "print(1)"})
    assert "written in Lua" in failure
    assert await check({"bot.toml": failure.partition("these lines:")[2]}) is None


@pytest.mark.slow
async def test_a_command_from_another_languages_image_gets_its_package(check):
    run = 'run = "lua5.4 main.lua"\n'
    failure = await check({"main.lua": LUA, "bot.toml": run})
    assert await check({"bot.toml": run + line_for_bot_toml(failure)["bot.toml"]}) is None


@pytest.mark.slow
async def test_a_dockerfile_that_downloads_gives_way_to_packages(check, tmp_path):
    failure = await check({"main.rb": RUBY, "Dockerfile": "FROM referee/base\nRUN apt-get install -y ruby"})
    assert "no network" in failure and "remove the Dockerfile" in failure
    (tmp_path / "bot/Dockerfile").unlink()
    assert await check({"bot.toml": re.search(r"packages = \[.*?\]", failure)[0]}) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("aid", "text"), [("Dockerfile", "FROM referee/base\nWORKDIR /src"), ("Makefile", "hello:\n\techo hello")]
)
async def test_a_file_that_is_only_for_development_is_left_out(check, tmp_path, aid, text):
    failure = await check({"main.c": C, aid: text})
    assert (
        f"If the {aid} is only for development, leave it out. The bot is then C, starting from main.c"
        in failure
    )
    (tmp_path / "bot" / aid).unlink()
    assert await check({}) is None


@pytest.mark.slow
@pytest.mark.parametrize("pip", ["pip", "python3 -m pip"])
async def test_pip_in_a_build_gives_way_to_requirements(check, pip):
    failure = await check(
        {"main.py": f"import toolz\n{PYTHON}", "bot.toml": f'build = "{pip} install toolz"'}
    )
    assert "Its command pip was not found" in failure and "in requirements.txt" in failure
    assert "does not compile" not in failure
    assert await check({"bot.toml": "", "requirements.txt": "toolz"}) is None


@pytest.mark.slow
async def test_a_crate_that_was_locked_for_a_newer_rust_is_resolved_again(docker_sandbox):
    files = {
        "Cargo.toml": '[package]\nname = "bot"\nedition = "2024"\n[dependencies]\nordered-float = "5"',
        "Cargo.lock": stand_in_project((), ["ordered-float=5.5.1"])["Cargo.lock"],
        "src/main.rs": "fn main() { let _ = ordered_float::OrderedFloat(1.0); }",
    }
    source = source_of(files)
    pins = (await docker_sandbox.build(source, recipe_for(source, LANGUAGES))).pins
    assert "ordered-float=5.5.1" not in pins.crates
    assert "resolved again" in pins.warnings[0]


@pytest.mark.slow
async def test_a_stack_overflow_is_named_with_the_limit(check):
    deep = "int deep(int n) { volatile char frame[99]; *frame = 1; return n ? deep(n - 1) + *frame : 0; }\n"
    failure = await check(
        {"main.c": deep + C.replace("main(void) {", "main(void) { if (!deep(300000)) return 1;")}
    )
    assert "stack, which holds 8 MiB" in failure
    assert await check(line_for_bot_toml(failure)) is None


@pytest.mark.slow
async def test_java_in_windows_1252_is_saved_as_utf8(check):
    assert "Save it as UTF-8" in await check({"Main.java": f"// Größe\n{JAVA}".encode("cp1252")})
    assert await check({"Main.java": f"// Größe\n{JAVA}"}) is None


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the pragma is for x86")
async def test_a_target_pragma_goes_below_the_includes(check):
    pragma = '#pragma GCC target("popcnt")\n'
    code = r"""int main() {
        for (std::string line; std::getline(std::cin, line);) {
            auto id = line.find("\"id\":"), legal = line.rfind("\"legal\":[");
            if (id == line.npos) continue;
            auto action = legal == line.npos ? "0" : line.substr(legal + 9, line.find('"', legal + 10) - legal - 8);
            std::cout << "{\"id\":" << std::stoi(line.substr(id + 5)) << ",\"action\":" << action << "}" << std::endl;
        }
    }"""
    includes = "#include <iostream>\n#include <string>\n"
    assert "below every #include" in await check({"main.cpp": pragma + includes + code})
    assert await check({"main.cpp": includes + pragma + code}) is None


@pytest.mark.slow
async def test_a_linux_program_plays_unless_it_is_for_another_processor(check, tmp_path):
    code = r"""#include <stdio.h>
    #include <string.h>
    int main(void) {
        static char line[1 << 16], action[99];
        for (int id; fgets(line, sizeof line, stdin);) {
            char *legal = strstr(line, "\"legal\":[");
            if (legal) sscanf(legal + 10, "%98[^\"]", action);
            if (sscanf(line, "{\"type\":\"%*[a-z]\",\"id\":%d", &id) != 1) continue;
            printf("{\"id\":%d,\"action\":\"%s\"}\n", id, action);
            fflush(stdout);
        }
    }"""
    subprocess.run(["cc", "-x", "c", "-", "-o", tmp_path / "made"], input=code, text=True, check=True)
    program = (tmp_path / "made").read_bytes()
    assert "for Linux on riscv64" in await check({"lion": program[:18] + b"\xf3\0" + program[20:]})
    assert await check({"lion": program}) is None


@pytest.mark.slow
def test_a_plain_process_uses_the_hosts_python_and_says_what_to_install(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "mine"], check=True)
    mine = {"env": os.environ | {"PATH": f"{tmp_path}/mine/bin:{os.environ['PATH']}"}}
    bot = folder(tmp_path / "bot", {"main.py": f"import tips\n{PYTHON}", "requirements.txt": "tips"})
    assert "Install what is missing here" in referee("check", bot, *PROCESS, status=1, **mine).stdout
    (packages,) = tmp_path.glob("mine/lib/*/site-packages")
    (packages / "tips.py").touch()
    assert "WARNING packages: Nothing is fetched" in referee("check", bot, *PROCESS, **mine).stdout


@pytest.mark.slow
def test_a_bot_too_large_for_the_server_fails_at_home(tmp_path):
    bot = shutil.copytree(KITS / "python", tmp_path / "bot")
    (bot / "model").write_bytes(os.urandom(1_200_000))
    file = terms(tmp_path, "[server]\nupload_mb = 1\n")
    assert "takes uploads of 1 MiB" in referee("check", bot, "--ladder", file, *PROCESS, status=1).stdout
