"""What the soak's teams upload. Each entry is a dict of files."""

import io
import tarfile

# The seasons have hands of two cards and a check has three, so a bot can behave until it counts.
_BOT = """import json, os, random, sys, threading, time
def misbehave():
    {misdeed}
{prelude}
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        counts = message["rules"]["hand_size"] == 2
    elif counts and message["type"] == "act":
        misbehave()
    if "id" in message:
        print(json.dumps({{"id": message["id"], "action": message.get("legal", [""])[{pick}]}}), flush=True)
"""
_PONDER = """def ponder():
    while True: pass
sys.setswitchinterval(0.0005)
threading.Thread(target=ponder, daemon=True).start()"""


def _bot(misdeed="pass", prelude="", pick=0):
    return {"main.py": _BOT.format(misdeed=misdeed, prelude=prelude, pick=pick)}


def _built_by(command):
    return _bot() | {"bot.toml": f"build = '''{command}'''\n"}


def _looping_tar():
    """A hard link, and then a member whose size leads back to it."""
    link, back = tarfile.TarInfo("link"), tarfile.TarInfo("back")
    link.type, link.linkname, back.size = tarfile.LNKTYPE, "back", -1024
    return link.tobuf(tarfile.GNU_FORMAT) + back.tobuf(tarfile.GNU_FORMAT)


PLAIN = _bot()
IMPROVED = _bot(pick=-1)


def pondering_on(image):
    return _bot(prelude=_PONDER) | {
        "Dockerfile": f'FROM {image}\nCOPY main.py /main.py\nCMD ["python3", "/main.py"]\n'
    }


HOSTILE = {
    "whiteout": _built_by("touch .wh.x"),
    "long name": _built_by("touch " + "n" * 254),
    "looping tar": _built_by("cat loop.dat >/proc/$PPID/fd/1") | {"loop.dat": _looping_tar()},
    "deep folders": _built_by("mkdir -p " + "d/" * 400 + " && touch " + "d/" * 400 + "f"),
    "no bot": {"notes.txt": "We ran out of time."},
    "idler": _bot("os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0)); sum(range(10**11))"),
    "sleeper": _bot("time.sleep(600)"),
    "crasher": _bot("os._exit(3)"),
    "glutton": _bot("hoard = [bytearray(b'x' * 2**20) for _ in range(2000)]"),
    "breeder": _bot("[os.fork() for _ in range(12)]"),
    "flooder": _bot("sys.stderr.write('x' * 10**7); print('y' * 10**6, flush=True)"),
    "killer": _bot("os.kill(-1, 9)"),
}


def packed(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()
