"""The same games and bots over bare pipes on every core, with no sandbox, clock or store."""

import multiprocessing
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import orjson

from referee.games.loading.registry import GameSpec, load_game
from referee.play.umpire import Umpire
from referee.sandbox.interface import pin, usable_cores
from referee.wire import messages
from referee.wire.limits import Limits


def games_a_second(command: Sequence[str], players: int, legs: int, deals: int) -> float:
    """Each leg gets fresh processes, as in a ladder."""
    cores = usable_cores()
    workers = [
        multiprocessing.get_context("fork").Process(
            target=_play_legs, args=(command, players, range(number, legs, len(cores)), deals, core)
        )
        for number, core in enumerate(cores)
    ]
    began = time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode:
            raise RuntimeError("the floor's worker failed")
    return legs * deals / (time.perf_counter() - began)


def python_of_image(image: str, folder: Path) -> list[str]:
    """The image's own interpreter as a plain command. The host's may be a slower build, and flatter us."""
    container = subprocess.check_output(["docker", "create", image, "true"], text=True).strip()
    try:
        archive = subprocess.check_output(["docker", "export", container])
    finally:
        subprocess.run(["docker", "rm", container], check=True, stdout=subprocess.DEVNULL)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder, "usr", "etc"], input=archive, check=True)
    loader = next(folder.glob("usr/lib/*-linux-gnu/ld-linux*"))
    python = str(folder / "usr/bin/python3")
    return ["env", f"PYTHONHOME={folder}/usr", str(loader), "--library-path", str(loader.parent), python]


def _play_legs(command: Sequence[str], players: int, legs: range, deals: int, core: int) -> None:
    pin(0, core)
    game = load_game(GameSpec("savanna", players))
    for leg in legs:
        bots = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(players)
        ]
        pipes = [(bot.stdin.fileno(), bot.stdout.fileno()) for bot in bots if bot.stdin and bot.stdout]
        for seat, (to_bot, from_bot) in enumerate(pipes):
            os.write(to_bot, messages.hello(game, Limits(), seat))
            _read_reply(from_bot)
        for deal in range(deals):
            umpire = Umpire(game, f"{leg} {deal}".encode())
            while umpire.legal:
                answers = {}
                for seat in umpire.legal:
                    to_bot, from_bot = pipes[seat]
                    os.write(to_bot, umpire.request(seat, deal, 1100))
                    answers[seat] = orjson.loads(_read_reply(from_bot))["action"]
                umpire.advance(answers)
            result = umpire.result()
            for seat, (to_bot, _) in enumerate(pipes):
                os.write(to_bot, umpire.farewell(seat, result))
        for bot in bots:
            bot.communicate()


def _read_reply(fd: int) -> bytes:
    line = os.read(fd, 4096)
    while not line.endswith(b"\n"):
        if not (more := os.read(fd, 4096)):
            raise EOFError
        line += more
    return line
