import os
import re

import pytest

from referee.admission.check import check_bot
from referee.bots.entrant import take_in
from referee.games.loading.registry import GameSpec
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import SandboxSpec
from referee.shipped import KITS
from referee.wire.limits import Limits
from tests.ladders import referee
from tests.workbench.bots import CHOICE, DICE, PROCESS, changed_kit, choosing, refusal, terms

SAVANNA = GameSpec("savanna", 2)
C_CHOICE = "    (void)view;\n"

# The language, the change to its kit, the step that fails, and what it must say.
MISTAKES = {
    "no flush": ("c", "fflush(stdout);", "", "start", ["waiting in a buffer", "fflush(stdout);"]),
    "debug text": (
        *("python", CHOICE, f"    print('thinking \\x1b[31m')\n{CHOICE}", "legal play at 2 seats"),
        ["debug text", "print(text, file=sys.stderr)", r"thinking \x1b[31m"],
    ),
    "compile error": ("c", "(void)view;", "(void)view", "build", ["main.c:11", "does not compile as C"]),
    "missing import at build": (
        *("c", "<stdio.h>", "<gsl/gsl_rng.h>", "build"),
        ["gsl/gsl_rng.h", "library or a file that is not there", "cJSON"],
    ),
    "missing import at run": (
        *("python", "import json", "import json, torch", "start"),
        ["No module named 'torch'", "library or a file that is not there", "NumPy"],
    ),
    "wrong id": (
        *("python", '{"id": message["id"]}', '{"id": 0}', "legal play at 2 seats"),
        ['wrong "id"', 'In Python: reply = {"id": message["id"]}'],
    ),
    "illegal card": (
        *("c", C_CHOICE, '    return "bid 11";\n', "legal play at 2 seats"),
        ["illegal", "bid 11", "In C, this is always legal: cJSON_GetArrayItem"],
    ),
    "too slow": (
        *("python", CHOICE, "    while True: pass\n", "legal play at 2 seats"),
        ["timeout", "too slow", "time.monotonic()"],
    ),
    "too much memory": (
        *("c", C_CHOICE, "    for (;;) *(volatile char *)malloc(4000) = 1;\n", "legal play at 2 seats"),
        ["ran out of its 32 MiB", "free() what you malloc()"],
    ),
}


async def steps_of(bot, sandbox, game=SAVANNA, limits=Limits(), deals=50):  # noqa: B008
    # As a house bot, which spares each test the probes of the engine's limits.
    entrant = take_in(bot, bot.parent / "shelf", sandbox.spec.languages, house=True)
    core = (await sandbox.cores())[-1]
    return [step async for step in check_bot(entrant, game, limits, sandbox, core, deals)]


@pytest.fixture
async def processes(monkeypatch):
    monkeypatch.setattr("referee.admission.check_session._MOST_GAMES", 0)  # only the fewest games
    async with open_sandbox(SandboxSpec("process"), print) as sandbox:
        yield sandbox


@pytest.mark.slow
@pytest.mark.parametrize("mistake", MISTAKES)
async def test_a_mistake_is_named_with_its_fix_in_the_bots_language(mistake, docker_sandbox, tmp_path):
    language, old, new, step, words = MISTAKES[mistake]
    # Touching fresh memory can take a virtual machine a long time, and must not end in a timeout first.
    bank_ms = 60_000 if mistake == "too much memory" else 300
    limits = Limits(bank_ms=bank_ms, start_ms=1000 if mistake == "no flush" else 10_000, memory_mb=32)
    *passed, failed = await steps_of(changed_kit(tmp_path, old, new, language), docker_sandbox, limits=limits)
    assert all(each.passed for each in passed)
    assert (failed.name, failed.passed) == (step, False)
    assert [word for word in words if word not in failed.detail] == [], failed.detail


@pytest.mark.slow
def test_a_new_kit_passes_every_step_in_containers(engine, tmp_path):
    referee("new", "Python", "bot", cwd=tmp_path)
    shown = referee("check", "bot", cwd=tmp_path).stdout
    assert re.findall(r"(?m)^ok +(.*?):", shown) == [
        *(
            "files",
            "build",
            "start",
            "legal play at 2 seats",
            "several games in one process",
            "exit at end of input",
        ),
        *("legal play at 4 seats", "legal play at 6 seats", "time", "memory"),
    ]
    assert re.search(r"memory: [1-9]\d* MiB of 256", shown)


@pytest.mark.parametrize(
    ("old", "new", "step", "words"),
    [
        ("continue", "return", "several games in one process", "Keep reading until the input ends"),
        ("import sys", "import sys\nTABLE = b'x' * (70 << 20)", "memory", "lru_cache"),
    ],
)
async def test_a_later_step_fails_alone(old, new, step, words, processes, tmp_path):
    steps = await steps_of(changed_kit(tmp_path, old, new), processes, limits=Limits(memory_mb=64))
    (failed,) = [each for each in steps if not each.passed]
    assert failed.name == step
    assert words in failed.detail


@pytest.mark.parametrize(
    ("old", "new", "step", "words"),
    [
        (
            "    main()",
            "    main()\n    __import__('time').sleep(60)",
            "exit at end of input",
            "still running",
        ),
        (CHOICE, f"    assert len(view['scores']) == 2\n{CHOICE}", "legal play at 4 seats", "AssertionError"),
    ],
)
@pytest.mark.slow
async def test_what_this_contest_does_not_need_is_a_warning(old, new, step, words, processes, tmp_path):
    steps = await steps_of(changed_kit(tmp_path, old, new), processes)
    (warning,) = [each for each in steps if each.warning]
    assert all(each.passed for each in steps)
    assert (warning.name, steps[-1].name) == (step, "memory")
    assert words in warning.detail


async def test_memory_that_grows_is_a_warning_only_if_a_match_would_use_it_up(
    processes, tmp_path, monkeypatch
):
    monkeypatch.setattr("referee.admission.check._OTHER_SIZES", ())
    leaking = choosing(
        tmp_path, "choose.kept = [*getattr(choose, 'kept', []), b'x' * 100_000]"
    )  # 23 moves a game
    *_, short = await steps_of(leaking, processes, limits=Limits(memory_mb=64), deals=5)
    *_, long = await steps_of(leaking, processes, limits=Limits(memory_mb=64), deals=50)
    assert (short.name, short.warning, long.passed, long.warning) == ("memory", False, True, True)
    assert 18 <= int(re.search(r"run out in about game (\d+)", long.detail)[1]) <= 28


async def test_memory_that_stops_growing_is_no_warning(processes, tmp_path, monkeypatch):
    monkeypatch.setattr("referee.admission.check._OTHER_SIZES", ())
    monkeypatch.setattr("referee.admission.check_session._LEAK_SECONDS", 600)
    cache = choosing(tmp_path, "choose.kept = [*getattr(choose, 'kept', [])[-100:], b'x' * 100_000]")
    *_, memory = await steps_of(cache, processes, limits=Limits(memory_mb=64))
    assert (memory.name, memory.passed, memory.warning) == ("memory", True, False)


@pytest.mark.parametrize("held_mb", [0, 70])
async def test_a_timeout_names_memory_when_that_is_nearly_full(held_mb, processes, tmp_path):
    slow = changed_kit(tmp_path, CHOICE, "    while True: pass\n")
    (slow / "main.py").write_text(f"TABLE = b'x' * ({held_mb} << 20)\n{(slow / 'main.py').read_text()}")
    *_, failed = await steps_of(slow, processes, limits=Limits(bank_ms=0, memory_mb=90))
    assert "timeout" in failed.detail
    assert ("memory was nearly full" in failed.detail) == bool(held_mb)


async def test_the_games_up_to_a_fault_are_handed_over(processes, tmp_path):
    entrant = take_in(choosing(tmp_path, "assert choose.calls < 40"), tmp_path, processes.spec.languages)
    built, faulted = [], []
    steps = [
        step
        async for step in check_bot(
            entrant, SAVANNA, Limits(), processes, 0, 50, built.append, faulted.append
        )
    ]
    ((games,), (program,)) = faulted, built
    assert not steps[-1].passed and program.language == "python"
    assert len(games.deal_keys) == len(games.played) > 1
    assert [[each.seat for each in game.forfeits] for game in games.played[-2:]] == [[], [games.seat]]


async def test_another_game_is_checked_at_the_sizes_it_allows_and_the_bank_is_measured(processes, tmp_path):
    game, limits = GameSpec("dice.py", 3, source=DICE), Limits(move_ms=10)
    steps = await steps_of(choosing(tmp_path, "time.sleep(0.05)"), processes, game, limits)
    assert all(step.passed for step in steps)
    assert [step.name[-7] for step in steps if step.name.endswith("seats")] == ["3", "2"]
    assert int(re.search(r"at most (\d+)\S* ms of the bank", steps[-2].detail)[1]) >= 10


def test_a_ladder_file_with_no_bots_sets_the_terms(tmp_path):
    file = terms(tmp_path, "players = 5\n[limits]\nmove_ms = 20\nbank_ms = 0\n")
    shown = referee(
        "check", choosing(tmp_path, "time.sleep(0.09)"), "--ladder", file, *PROCESS, status=1
    ).stdout
    assert "FAILED  legal play at 5 seats: In game 1: timeout (20 ms allowed)" in shown


def test_files_that_are_no_bot_fail_and_a_wrong_path_is_a_wrong_command(tmp_path):
    assert "FAILED  files" in referee("check", tmp_path, *PROCESS, status=1).stdout
    assert "There is no bot at" in refusal("check", tmp_path / "none")


@pytest.mark.slow
def test_without_docker_only_house_bots_by_name_run(tmp_path):
    no_docker = {"env": os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}, "cwd": tmp_path}
    changed_kit(tmp_path, "import sys", f"import sys\nopen({str(tmp_path / 'ran')!r}, 'w')", name="tips")
    for command in ("check tips", "match random tips", "play tips", "compare random tips"):
        assert "--sandbox process" in referee(*command.split(), status=1, **no_docker).stderr
    assert not (tmp_path / "ran").exists()
    assert "All bots are house bots" in referee("match", "random", "hasty", "--deals", 1, **no_docker).stderr


def test_new_writes_a_whole_kit_and_overwrites_nothing(tmp_path):
    referee("new", "rs", tmp_path)
    assert (tmp_path / "src/main.rs").read_text() == (KITS / "rust/src/main.rs").read_text()
    (tmp_path / "Cargo.toml").unlink()
    assert "exists already" in refusal("new", "rust", tmp_path)
    assert not (tmp_path / "Cargo.toml").exists()
    assert "Did you mean python?" in refusal("new", "pyton", tmp_path)
