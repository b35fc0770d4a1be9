"""Reads what a bot or its build made in a child process, under hard caps on time and memory.

The rules:
- The cap on time is in processor time, so a busy host never turns into a verdict.
- Passing a cap is the bot's fault. Any other death of the child is the host's error.
- The child runs only our own functions, on files as data. It ends when its input does.
- A child is kept for the next job, since starting one costs more than most jobs do.
"""

import atexit
import math
import os
import pickle
import resource
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from referee.bots.files.limits import MIB
from referee.errors import HostBusy, RefereeError, Rejected, os_errors_as

T = TypeVar("T")

READING_SECONDS = 10  # and as much again for each 128 MiB
_SPARE_MB = 512
_COPIES = 4  # packed, unpacked, cleaned and on its way back
_REUSED_UP_TO_BYTES = 4 * MIB
_START = "import sys; sys.path[:] = sys.argv[1:]; from referee.bots.files.reader import serve; serve()"
_REMEDY = "Send fewer and simpler files."

_idle: list["subprocess.Popen[bytes]"] = []
os.register_at_fork(after_in_child=_idle.clear)  # or two processes would share one child's pipes


def read_capped(size_mb: int, read: Callable[..., T], *arguments: object) -> T:
    """`read(*arguments)`, with caps that suit `size_mb` of files. Raises what it raises, or HostError."""
    seconds, memory_mb = READING_SECONDS * (1 + size_mb // 128), _SPARE_MB + _COPIES * size_mb
    job = pickle.dumps((read, arguments))
    child = _free_child()
    assert child.stdin and child.stdout
    try:
        pickle.dump((seconds, memory_mb, len(job)), child.stdin)
        child.stdin.write(job)
        child.stdin.flush()
        answer = child.stdout.read(pickle.load(child.stdout))
        outcome: T | Exception = pickle.loads(answer)
    except (OSError, EOFError, pickle.UnpicklingError):
        if (status := _end(child)) == -signal.SIGXCPU:
            raise Rejected(f"Reading its files took over {seconds} s. {_REMEDY}") from None
        raise HostBusy(
            f"The process that reads bots' files ended with status {status}. Check the host's free memory."
        ) from None
    except BaseException:
        _end(child)
        raise
    if isinstance(outcome, MemoryError) or len(job) + len(answer) > _REUSED_UP_TO_BYTES:
        _end(child)  # which gives its memory back
    else:
        _idle.append(child)
    if isinstance(outcome, MemoryError):
        raise Rejected(f"Reading its files needed over {memory_mb:,} MiB of memory. {_REMEDY}")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _free_child() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    with os_errors_as(HostBusy, "Cannot start a process", "Check the host's free memory."):
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            start_new_session=True,  # Ctrl-C is for its parent to handle
        )


def _end(child: "subprocess.Popen[bytes]") -> int:
    with suppress(OSError), child:
        child.kill()
    return child.wait()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


def serve() -> None:
    """The child's life: a job in, its outcome out, until the parent has gone."""
    jobs, outcomes = sys.stdin.buffer, sys.stdout.buffer
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError):
        while True:
            seconds, memory_mb, size = pickle.load(jobs)
            _cap(seconds, memory_mb)
            answer = _answer(jobs.read(size))
            pickle.dump(len(answer), outcomes)
            outcomes.write(answer)
            outcomes.flush()


def _cap(seconds: int, memory_mb: int) -> None:
    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, math.ceil(time.process_time()) + seconds),
        (resource.RLIMIT_AS, memory_mb * MIB),
    ):
        with suppress(ValueError, OSError):  # the user's own limit is lower, or macOS will not cap memory
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def _answer(job: bytes) -> bytes:
    outcome: Any
    try:
        read, arguments = pickle.loads(job)
        return pickle.dumps(read(*arguments))
    except RefereeError as error:
        outcome = error
    except MemoryError:
        outcome = MemoryError()
    except Exception:  # Files that trip our reader must not stop anyone else's games.
        outcome = Rejected(f"Its files cannot be read.\n{traceback.format_exc(-1)[-500:]!a}\n{_REMEDY}")
    return pickle.dumps(outcome)
