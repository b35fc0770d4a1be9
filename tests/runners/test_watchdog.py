"""A game that hangs or crashes in a match process costs one match, and leaves nothing behind."""

import os
import signal
import subprocess

import docker
import pytest
import trio

from referee.bots.entrant import take_in
from referee.bots.recipes.languages import LANGUAGES
from referee.errors import GameError
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchSpec
from referee.runners import watchdog
from referee.runners.local import local_runner
from referee.sandbox import home
from referee.sandbox.spec import SandboxSpec
from referee.shipped import house_bots
from referee.wire.limits import Limits
from tests.games.test_plugins import AUCTION
from tests.ladders import children_of, command_of

TROUBLES = {
    "a loop": ("while True: pass", "took over 2 s"),
    "C code": ("import re; re.match('(a+)+$', 'a' * 64 + 'b')", "took over 2 s"),
    "a sleep": ("import time; time.sleep(600)", "took over 2 s"),
    "a crash": ("import ctypes; ctypes.string_at(0)", "crashed its process"),
}


def troubled_game(trouble, marks):
    """Meets its trouble at the fortieth view that is asked for, in whichever process."""
    view = "    def view(self, seat):\n"
    count = f"        with open({str(marks)!r}, 'a') as marks: marks.write('x'); views = marks.tell()\n"
    return AUCTION.replace(view, f"{view}{count}        if views == 40:\n            {trouble}\n")


@pytest.fixture(autouse=True)
def impatient(monkeypatch, tmp_path):
    monkeypatch.setattr(watchdog, "GAME_SECONDS", 2)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def bots(tmp_path):
    return [take_in(house_bots()["random"], tmp_path / "shelf", LANGUAGES)] * 2


def match_of(source, key=b"key"):
    return MatchSpec(GameSpec("auction.py", 2, {}, source), Limits(), key, range(2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "sandbox_spec"),
    [*((name, "process") for name in TROUBLES), ("C code", "fifo")],
    indirect=["sandbox_spec"],
)
async def test_a_game_that_hangs_or_crashes_costs_one_match(trouble, sandbox_spec, bots, tmp_path):
    code, words = TROUBLES[trouble]
    source = troubled_game(code, tmp_path / "marks")
    line = source.splitlines().index(f"            {code}") + 1
    async with local_runner(sandbox_spec, sandbox_spec.kind, bots, 1, print) as runner:
        with pytest.raises(GameError, match=rf"{words}.*auction\.py, line {line}\."):
            await runner.play(match_of(source), bots, print)
        assert not [pid for pid in children_of(os.getpid()) if b"match_process" in command_of(pid)]
        if sandbox_spec.kind == "docker":
            with docker.from_env().api as api:
                assert api.containers(all=True, filters={"label": f"referee.home={home.home_id()}"}) == []
        after = await runner.play(match_of(source, b"next"), bots, print)
    assert [bot.forfeits for bot in after.bots] == [{}, {}]


@pytest.mark.slow
async def test_a_game_that_hangs_while_loading_is_the_games_error(bots):
    spec = match_of(f"while True: pass\n{AUCTION}")
    async with local_runner(SandboxSpec("process"), "process", bots, 1, print) as runner:
        with pytest.raises(GameError, match=r"took over 2 s.*auction\.py, line 1\."):
            await runner.play(spec, bots, print)


@pytest.mark.slow
async def test_a_bot_that_thinks_for_longer_than_the_games_limit_is_no_hang(bots, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time; time.sleep(3.5)\n" + (house_bots()["random"] / "main.py").read_text()
    )
    async with local_runner(SandboxSpec("process"), "process", bots, 1, print) as runner:
        slow = take_in(tmp_path / "slow.py", tmp_path / "shelf", LANGUAGES)
        await runner.try_out(slow, GameSpec("savanna", 2), Limits())


@pytest.mark.slow
async def test_a_pulse_comes_between_any_two_slow_steps_of_a_game(bots, monkeypatch):
    monkeypatch.setattr(watchdog, "GAME_SECONDS", 600)
    listen, heard = watchdog.Watchdog._listen, []
    monkeypatch.setattr(watchdog.Watchdog, "_listen", lambda dog: heard.append(listen(dog)) or heard[-1])
    view = "    def view(self, seat):\n"
    nap = "        import time; time.sleep(NAPS.pop() if NAPS else 0)\n"
    spec = match_of(AUCTION.replace(view, view + nap) + "\nNAPS = [0.6] * 6\n")
    async with local_runner(SandboxSpec("process"), "process", bots, 1, print) as runner:
        assert [bot.forfeits for bot in (await runner.play(spec, bots, print)).bots] == [{}, {}]
        (process,) = (each for idle in runner._pool._idle.values() for each in idle)
        process._watchdog._listen()
    assert len(b"".join(filter(None, heard))) > 6


async def test_only_one_whole_limit_of_silence_is_a_hang(autojump_clock, monkeypatch):
    monkeypatch.setattr(watchdog.Watchdog, "_waited", lambda _: 0.0)
    pulse, heart = os.pipe()

    async def beat():
        for pause in (20, 1.2, 1.2, 1.2, 1.2):  # the first is Python's own start
            await trio.sleep(pause)
            os.write(heart, b"\0")

    with subprocess.Popen(["sleep", "60"]) as process:
        dog = watchdog.Watchdog(process.pid, pulse)
        async with trio.open_nursery() as tasks:
            tasks.start_soon(beat)
            await dog.await_hang()
            assert trio.current_time() == 27
        assert process.wait() == -signal.SIGUSR1
    dog.close()
    os.close(heart)
