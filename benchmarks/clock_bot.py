"""The clock benchmark's bot: `clock_bot.py HABIT MILLISECONDS`."""

import ctypes
import json
import os
import signal
import sys
import threading
import time

HABIT, SECONDS = sys.argv[1], int(sys.argv[2]) / 1000


def burn(seconds: float) -> None:
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def in_child(seconds: float) -> int:
    if (pid := os.fork()) == 0:
        signal.alarm(900)
        burn(seconds)
        os._exit(0)
    return pid


def think() -> None:
    if HABIT == "compute":
        burn(SECONDS)
    elif HABIT == "thread":
        thread = threading.Thread(target=burn, args=[SECONDS])
        thread.start()
        thread.join()
    elif HABIT == "children":
        for child in [in_child(SECONDS / 2) for _ in range(2)]:
            os.waitpid(child, 0)
    elif HABIT == "sleep":
        time.sleep(SECONDS)
    elif HABIT == "stall":  # the kernel counts most of this as waiting for a core
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        ctypes.CDLL(None).prctl(29, 1, 0, 0, 0)  # a timer slack of 1 ns
        until = time.monotonic() + SECONDS
        while time.monotonic() < until:
            time.sleep(1e-5)
            os.sched_yield()
    elif HABIT == "watch":
        until, cpu = time.monotonic() + SECONDS, time.thread_time()
        while time.monotonic() < until:
            pass
        print(time.thread_time() - cpu, file=sys.stderr)


for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        for _ in range(4 if HABIT == "spin" else 0):
            in_child(900)
        print('{"id":0}')
    elif message["type"] == "act":
        think()
        print(json.dumps({"id": message["id"], "action": message["legal"][-1]}))
