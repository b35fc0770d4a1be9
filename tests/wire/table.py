"""Plays house bots as real processes, and keeps their traffic.

`python -m tests.wire.table > protocol/transcript.txt` renews the published transcript.
"""

import select
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from referee.games.chance import derive
from referee.games.savanna import Savanna
from referee.play.umpire import Umpire
from referee.shipped import SAMPLE_BOTS
from referee.wire import messages
from referee.wire.limits import Limits
from referee.wire.replies import parse_action, parse_reply

LIMITS = Limits()
PATIENCE_S = 60


class Bot:
    def __init__(self, process):
        self.process = process
        self.traffic = []
        self.requests = 0

    def tell(self, line):
        self.traffic.append(b"> " + line)
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def ask(self, line):
        self.tell(line)
        self.requests += 1
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "no reply: is it flushed?"
        reply = self.process.stdout.readline()
        self.traffic.append(b"< " + reply)
        return reply


@contextmanager
def running(name):
    # -E keeps PYTHONUNBUFFERED from hiding a missing flush, and -S leaves only the standard library.
    command = [sys.executable, "-E", "-S", "main.py"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=SAMPLE_BOTS / name, stdin=pipe, stdout=pipe) as process:
        try:
            yield Bot(process)
            assert process.communicate(timeout=PATIENCE_S)[0] == b"", "output that nobody asked for"
            assert process.returncode == 0
        finally:
            process.kill()


def play(names, rules=None, games=1, seed=1840227319):
    """Each seat's traffic."""
    game = Savanna(len(names), rules or {})
    with ExitStack() as stack:
        bots = [stack.enter_context(running(name)) for name in names]
        for seat, bot in enumerate(bots):
            parse_reply(bot.ask(messages.hello(game, LIMITS, seed + seat)), 0)
        for number in range(games):
            umpire = Umpire(game, derive(b"table", number))
            while not umpire.over:
                umpire.advance({seat: _move(umpire, seat, bots[seat]) for seat in umpire.due})
            for seat, bot in enumerate(bots):
                bot.tell(umpire.farewell(seat, umpire.result()))
    return [bot.traffic for bot in bots]


def _move(umpire, seat, bot):
    request_id = bot.requests
    return parse_action(
        bot.ask(umpire.request(seat, request_id, LIMITS.move_ms + LIMITS.bank_ms)), request_id
    )


def transcript():
    return b"".join(play(["thrifty", "tips"])[1])


if __name__ == "__main__":
    sys.stdout.buffer.write(transcript())
