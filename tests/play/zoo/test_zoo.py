"""Each bot of the zoo against an honest one, on both transports and as a plain process."""

import socket

import attrs
import pytest

from referee.sandbox import home
from tests.play.zoo.keeper import LIMITS, containers_of, leg_of

# The fault, and words that its explanation must have.
VERDICTS = {
    "never_answers": ("timeout", "idle and wrote nothing"),
    "never_reads": ("timeout", "idle and wrote nothing"),
    "never_flushes": ("timeout", "print(reply, flush=True)"),
    "no_newline": ("timeout", "End each reply with a newline"),
    "drips_slowly": ("timeout", "part of a line"),
    "exits_at_start": ("crash", "no config file"),
    "exits_mid_game": ("crash", "Exit status: 3"),
    "closes_stdout": ("crash", "closed its stdout"),
    "leaves_children": ("crash", "Exit status: 0"),
    "debug_text": ("protocol", "Reply: thinking..."),
    "terminal_escapes": ("protocol", r"Reply: \x1b[2J\x9b"),
    "python_dict": ("protocol", "json.dumps"),
    "two_replies": ("protocol", "answered one request twice"),
    "stale_id": ("protocol", 'wrong "id"'),
    "missing_id": ("protocol", "left the id out"),
    "true_id": ("protocol", "changed its type"),
    "bad_utf8": ("protocol", r"\xff\xfe"),
    "nul": ("protocol", r"Reply: \x00"),
    "nan": ("protocol", "NaN"),
    "huge_number": ("protocol", "a huge number"),
    "deep_nesting": ("protocol", "not JSON"),
    "endless_line": ("protocol", "longer than 64 KiB"),
    "endless_blank_lines": ("protocol", "longer than 64 KiB"),
    "card_not_held": ("illegal", '"action": "bid 11"'),
}
in_docker = pytest.mark.parametrize("sandbox_spec", ["fifo", "attach"], indirect=True)


async def against_honest(sandbox, bot, rival="honest", **terms):
    leg = await leg_of(sandbox, bot, rival, **terms)
    assert not any(leg.causes(1)), leg.explanations
    assert containers_of(sandbox) == []
    return leg


@pytest.mark.parametrize("bot", VERDICTS)
@pytest.mark.slow
async def test_a_broken_bot_forfeits_and_is_told_why(sandbox, bot):
    cause, words = VERDICTS[bot]
    leg = await against_honest(sandbox, bot)
    assert leg.causes(0) == [cause], leg.explanations
    assert leg.games[0].ranks == [2, 1]
    (explanation,) = leg.explanations
    assert words in explanation
    assert all(part in explanation for part in ("Last request: {", "Reply: ", "Time used: ", "Exit status: "))
    assert all(line.isprintable() and len(line) < 2000 for line in explanation.split("\n"))


@pytest.mark.parametrize("bot", ["untidy", "drips_quickly", "will_not_leave"])
@pytest.mark.slow
async def test_an_odd_but_legal_bot_has_no_fault(sandbox, bot):
    leg = await against_honest(sandbox, bot, deals=2)
    assert leg.causes(0) == [None, None], leg.explanations


@pytest.mark.slow
async def test_an_exit_between_games_forfeits_the_next_and_the_bot_restarts(sandbox):
    leg = await against_honest(sandbox, "exits_between_games", deals=3)
    assert leg.causes(0) == [None, "crash", None]
    assert "after game_over the next game begins" in leg.explanations[0]


@pytest.mark.slow
async def test_a_flood_on_stderr_is_no_fault_and_only_its_ends_are_kept(sandbox):
    leg = await against_honest(sandbox, "floods_stderr", deals=3, limits=attrs.evolve(LIMITS, bank_ms=5000))
    assert leg.causes(0) == [None] * 3
    log = leg.log(0)
    assert log.startswith("first words") and log.endswith("last words") and "bytes left out" in log
    assert len(log) < 9000


@in_docker
@pytest.mark.slow
async def test_filling_memory_is_a_memory_fault(sandbox):
    leg = await against_honest(sandbox, "fills_memory", limits=attrs.evolve(LIMITS, bank_ms=10_000))
    assert leg.causes(0) == ["memory"]
    assert "96 MiB" in leg.explanations[0]


@in_docker
@pytest.mark.parametrize(
    ("bot", "log"),
    [
        ("fills_tmp", "/tmp/hoard holds 16 MiB\n/dev/shm/hoard holds 16 MiB"),
        ("fills_process_table", f"{LIMITS.processes - 1} children"),
        ("writes_outside_tmp", "wrote in []"),
    ],
)
@pytest.mark.slow
async def test_a_greedy_bot_gets_no_more_than_its_limit(sandbox, bot, log):
    leg = await against_honest(sandbox, bot, limits=attrs.evolve(LIMITS, bank_ms=10_000, memory_mb=512))
    assert (leg.causes(0), leg.log(0)) == ([None], log)


@in_docker
async def test_a_snooping_bot_finds_nothing_of_the_host_or_its_rival(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "1")
    (results := tmp_path / "ladder.results").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        snoop = f"snoops {listener.getsockname()[1]} {results} {home.cache_folder('runs')}"
        leg = await against_honest(sandbox, snoop, rival="hoards_deals /dev/shm")
    assert leg.log(0) == "found []"
