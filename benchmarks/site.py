"""The site of 200 bots and a million games. Run `python -m benchmarks.site`."""

import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.big_store import fill_store
from referee.games import Game
from referee.ladder.file import Ladder, load_ladder
from referee.play.packing import GamePacker
from referee.play.records import Played
from referee.play.umpire import Umpire
from referee.season.game_record import GameRecord
from referee.store.results import FILE_NAME, open_store
from referee.web.site.pages import Site
from referee.web.site.public import PublicSeason

BOTS = 200
GAMES = 1_000_000
MOST_SECONDS = 60
MOST_MB = 50
MOST_SECONDS_TO_OPEN = 1


def play_alike(game: Game, record: GameRecord, rng: random.Random) -> Played:
    """A legal game of the record's own deal, with the record's ranks and forfeits."""
    while True:
        umpire = Umpire(game, bytes.fromhex(record.deal_key))
        while not umpire.over:
            for forfeit in record.forfeited:
                if forfeit.move == len(umpire.actions) and forfeit.seat in umpire.due:
                    umpire.forfeit(forfeit)
            umpire.advance({seat: rng.choice(umpire.legal[seat]) for seat in umpire.due})
        played = umpire.result()
        if (played.ranks, played.forfeits) == (record.ranks, record.forfeited):
            return played


def make_selection_replayable(ladder: Ladder) -> None:
    """The filler's games are copies, and the site would spend no time on a replay that fails at once."""
    rng, blobs = random.Random(0), []
    with open_store(ladder.folder) as store:
        season = store.season()
        selected = {Path(path).stem for path in Site(ladder, store, [season]).paths() if "/replays/" in path}
        public = PublicSeason(ladder, store, season, None, live=False)
        for match_id in sorted({game.partition("-")[0] for game in selected}):
            match, packer = public.matches[match_id], GamePacker(False)
            for record in public.records(match):
                packer.add(
                    play_alike(ladder.setup.game, record, rng) if record.id in selected else record.played()
                )
            blobs.append((packer.finish()[0], match.parts[0].number))
    with closing(sqlite3.connect(ladder.folder / FILE_NAME)) as database, database:
        database.executemany("UPDATE details SET games = ? WHERE part = ?", blobs)


def seconds_to_open(pages: dict[str, Path]) -> dict[str, float]:
    """From disk to the first frame drawn after loading."""
    seconds = {}
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(
            next(iter(pages.values())).with_name("rules.html").as_uri()
        )  # starts the browser's processes
        for name, page in pages.items():
            started = time.perf_counter()
            tab.goto(page.as_uri())
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            seconds[name] = time.perf_counter() - started
    return seconds


def measure(file: Path, out: Path) -> bool:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "referee", "site", file, "--out", out], check=True)
    seconds = time.perf_counter() - started
    megabytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6
    replays = list(out.glob("seasons/*/replays/*"))
    working = sum('id="viewer"' in page.read_text() for page in replays)
    print(f"Written in {seconds:.1f} s: {megabytes:.1f} MB, and {working} of {len(replays)} replays work.")
    pages = {name: out / f"{name}.html" for name in ("index", "head-to-head", "replays")}
    for kind in ("bots", "replays"):
        pages[f"largest of {kind}"] = max(
            out.glob(f"seasons/*/{kind}/*"), key=lambda page: page.stat().st_size
        )
    opening = seconds_to_open(pages)
    for name, page in pages.items():
        print(f"{name:>20}: {page.stat().st_size / 1000:4.0f} kB, opens in {opening[name] * 1000:.0f} ms")
    quick = seconds < MOST_SECONDS and max(opening.values()) < MOST_SECONDS_TO_OPEN
    return quick and megabytes < MOST_MB and 0 < working == len(replays)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        print(f"Filling a store with {BOTS} bots and {GAMES:,} games.", flush=True)
        file = fill_store(Path(scratch), BOTS, GAMES)
        make_selection_replayable(load_ladder(file))
        good = measure(file, Path(scratch, "site"))
    print("All targets are met." if good else "A target is missed.")
    return not good


if __name__ == "__main__":
    sys.exit(main())
