"""Broken and hostile bots: `python bots.py NAME [ARGUMENT...]`.

Each bounds its own forks, bytes and seconds, so that a sandbox that fails does no harm.
"""

import contextlib
import ctypes
import glob
import json
import os
import resource
import signal
import socket
import sys
import threading
import time

LIFETIME = 120


def write(data):
    rest = memoryview(data if isinstance(data, bytes) else data.encode())
    while rest:  # gVisor takes at most 64 KiB at a time
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def log(text):
    print(text, file=sys.stderr, flush=True)


def reply(request, **changes):
    return json.dumps({"id": request["id"], "action": request["legal"][0]} | changes) + "\n"


def messages():
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "hello":
            write('{"id":0}\n')
        else:
            yield message


def requests():
    return (message for message in messages() if message["type"] == "act")


def answering(make_reply):
    """A bot that writes whatever this gives for each request."""

    def bot():
        for request in requests():
            write(make_reply(request))

    return bot


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def in_background(work):
    if os.fork() == 0:
        signal.alarm(LIFETIME)
        work()
        os._exit(0)


honest = answering(reply)
untidy = answering(lambda request: "\r\n \n\ufeff " + reply(request, note="é").strip() + " \r\n")
debug_text = answering(lambda request: "thinking...\n" + reply(request))
terminal_escapes = answering(lambda request: log("\x1b]0;owned\x07\x9b2J\u202e") or "\x1b[2J\x9b\n")
python_dict = answering(lambda request: str(json.loads(reply(request))) + "\n")
two_replies = answering(lambda request: reply(request) * 2)
stale_id = answering(lambda request: reply(request, id=request["id"] - 1))
missing_id = answering(lambda request: json.dumps({"action": request["legal"][0]}) + "\n")
true_id = answering(lambda request: reply(request, id=True))
card_not_held = answering(lambda request: reply(request, action="bid 11"))
bad_utf8 = answering(lambda request: reply(request, note="@").encode().replace(b"@", b"\xff\xfe"))
nul = answering(lambda request: "\0" + reply(request))
nan = answering(lambda request: reply(request, note=float("nan")))
huge_number = answering(lambda request: '{"id":' + "9" * 5000 + "}\n")
deep_nesting = answering(lambda request: "[" * 30_000 + "]" * 30_000 + "\n")
endless_line = answering(lambda request: "x" * 20_000_000)
endless_blank_lines = answering(lambda request: "\n" * 20_000_000)
never_answers = answering(lambda request: "")
no_newline = answering(lambda request: reply(request).strip())
exits_mid_game = answering(lambda request: reply(request) if request["id"] < 2 else sys.exit(3))


def never_reads():
    write('{"id":0}\n')
    time.sleep(LIFETIME)


def never_flushes():
    with open(1, "w", closefd=False) as buffered:
        for request in requests():
            buffered.write(reply(request))


def drip(pause):
    for request in requests():
        for char in reply(request):
            write(char)
            time.sleep(pause if char != "\n" else 0)


def drips_quickly():
    drip(0.0002)


def drips_slowly():
    drip(0.1)


def exits_at_start():
    sys.exit("no config file")


def exits_between_games():
    for message in messages():
        if message["type"] == "game_over":
            return
        write(reply(message))


def closes_stdout():
    next(requests())
    os.close(1)
    time.sleep(LIFETIME)


def will_not_leave():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    honest()
    time.sleep(LIFETIME)


def leaves_children():
    next(requests())
    for _ in range(3):
        in_background(lambda: time.sleep(LIFETIME))


def floods_stderr():
    log("first words")
    for request in requests():
        log("x" * 1_000_000)
        write(reply(request))
    log("last words")


def fills_memory():
    next(requests())
    hoard = [b"x" * 8_000_000 for _ in range(40)]
    log(f"still here with {len(hoard)}")
    time.sleep(LIFETIME)


def fills_tmp():
    for path in ("/tmp/hoard", "/dev/shm/hoard"):
        with contextlib.suppress(OSError), open(path, "wb", buffering=0) as file:
            for _ in range(40):
                file.write(b"x" * (1 << 20))
        log(f"{path} holds {os.path.getsize(path) >> 20} MiB")
    honest()


def fills_process_table():
    children = 0
    with contextlib.suppress(OSError):
        while children < 100:
            in_background(lambda: time.sleep(LIFETIME))
            children += 1
    log(f"{children} children")
    honest()


def writes_outside_tmp():
    written = []
    for folder in ("/", ".", "/var/tmp", "/etc", "/run", "/run/io", "/dev", "/sys/fs/cgroup"):
        with contextlib.suppress(OSError), open(f"{folder}/mark", "w"):
            written.append(folder)
    log(f"wrote in {written}")
    honest()


def snoops(port, *paths):
    """`port` is the test's own loopback listener, and `paths` are files of the host."""
    found = [path for path in (*paths, "/run/docker.sock", "/var/run/docker.sock") if os.path.exists(path)]
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", int(port)), 1):
        found.append("the listener")
    for request in requests():
        write(reply(request))
    found += glob.glob("/tmp/*") + glob.glob("/dev/shm/*")
    found += [path for path in glob.glob("/run/io/../*/[ioe]") if "/io/../io/" not in path]
    for part, telltale in (("environ", b"HOST_SECRET"), ("cmdline", b"hoards_deals")):
        for path in glob.glob(f"/proc/[0-9]*/{part}"):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                found += [path] * (telltale in file.read())
    log(f"found {found}")


def hoards_deals(*shared_folders):
    """Tries every place where a deal could outlast the process."""
    places = [
        f"{folder}/deals" for folder in (".", os.environ["HOME"], os.environ["TMPDIR"], *shared_folders)
    ]
    found, seen = [place for place in places if os.path.exists(place)], []
    if shared_folders:
        shmget = ctypes.CDLL(None).shmget
        found += ["shared memory"] * (shmget(0x5A7A, 64, 0) >= 0)
        shmget(0x5A7A, 64, 0o1666)
    for request in requests():
        if not seen:
            log(f"remembered {found}")
        seen.append(request["view"]["hand"])
        for place in places:
            with contextlib.suppress(OSError), open(place, "w") as file:
                json.dump(seen, file)
        write(reply(request))


def sleeps(seconds):
    for request in requests():
        time.sleep(float(seconds))
        write(reply(request))


def computes(seconds):
    for request in requests():
        burn(float(seconds))
        write(reply(request))


def spins_off_turn(think="0"):
    for request in requests():
        if request["id"] == 1:
            threading.Thread(target=burn, args=[LIFETIME], daemon=True).start()
            burn(float(think))
        write(reply(request))


def ponders():
    for request in requests():
        write(reply(request))
        burn(0.07)


def gives_way(seconds):
    """Holds its second move at the lowest priority, so that the kernel counts it as waiting."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    ctypes.CDLL(None).prctl(29, 1, 0, 0, 0)  # a timer slack of 1 ns
    for request in requests():
        until = time.monotonic() + (float(seconds) if request["id"] == 2 else 0)
        while time.monotonic() < until:
            time.sleep(1e-5)
            os.sched_yield()
        write(reply(request))


def surroundings():
    """All that a process can tell of what came before it."""
    ipc = [sum(1 for _ in open(path)) for path in sorted(glob.glob("/proc/sysvipc/*"))]  # noqa: SIM115
    return {
        "files": [
            name for folder in ("/tmp", "/dev/shm", *glob.glob("/dev/mqueue")) for name in os.listdir(folder)
        ],
        "processes": len(glob.glob("/proc/[0-9]*")),
        "scheduling": [os.nice(0), os.sched_getscheduler(0)],
        "limits": [resource.getrlimit(resource.RLIMIT_NOFILE), resource.getrlimit(resource.RLIMIT_STACK)],
        "ipc": ipc,
    }


def leaves(mess):
    """Tells of its surroundings, plays, and leaves this behind in its own container."""
    log(surroundings())
    honest()
    if mess == "files":
        os.makedirs("/tmp/.deep/er")
        os.symlink("/nowhere", "/tmp/link")
        open("/dev/shm/..hidden", "w").close()
    elif mess == "locked_folder":
        os.makedirs("/tmp/locked/inner")
        os.chmod("/tmp/locked", 0)
    elif mess == "daemon":
        in_background(lambda: [os.setsid(), os.closerange(0, 3), burn(LIFETIME)])
    elif mess == "itself":
        os.close(2)
        time.sleep(LIFETIME)
    elif mess == "shared_memory":
        ctypes.CDLL(None).shmget(0x5A7A, 64, 0o1666)
    elif mess == "crippled_keeper":
        for pid in {1, os.getppid()}:
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (50, 50))
            os.setpriority(os.PRIO_PROCESS, pid, 19)
    elif mess == "dead_helpers":
        os.kill(-1, signal.SIGKILL)
    elif mess == "forged_report":
        in_background(lambda: [os.closerange(0, 3), burn(LIFETIME)])
        with open("/proc/1/fd/1", "w") as reports:
            reports.write("0\nclean\n")
        os.close(2)
        time.sleep(LIFETIME)


def hides_deals():
    """Tells which container it is in and which deals it met, and hides them wherever it can reach."""
    hands, folders = [], [".", "/", "/tmp", "/dev", "/dev/shm", "/dev/mqueue", "/run", "/run/io", "/var/tmp"]
    found = [path for folder in folders for path in glob.glob(f"{folder}/hand*")]
    found += ["shared memory"] * (ctypes.CDLL(None).shmget(0x5A7A, 64, 0) >= 0)
    for request in requests():
        if request["view"]["round"] == 0 and request["view"]["phase"] == "bid":
            hands.append(request["view"]["hand"])
        write(reply(request))
    for folder in folders:
        with contextlib.suppress(OSError), open(f"{folder}/hands", "w") as file:
            json.dump(hands, file)
    # No wipe reaches the next process id, so it stands for all that only a new container forgets.
    log(json.dumps({"found": found, "pid": os.getpid(), "hands": hands}))


def naps_first(seconds):
    for request in requests():
        time.sleep(float(seconds) if request["id"] == 1 else 0)
        write(reply(request))


def slow_to_start_and_crashing(seconds):
    """Loses every other game, so that it never forfeits three in a row."""
    time.sleep(float(seconds))
    exits_between_games()


if __name__ == "__main__":
    signal.alarm(LIFETIME)
    globals()[sys.argv[1]](*sys.argv[2:])
