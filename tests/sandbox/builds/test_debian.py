"""Debian's packages come from the host's mirror, whose failures are never held against a bot."""

import secrets
import shutil
import sqlite3
from contextlib import closing

import attrs
import pytest

from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.needs import Pins
from referee.errors import NoImage
from referee.sandbox.docker.images import debootstrap
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import DockerSettings, SandboxSpec
from referee.store.blobs import packed
from tests.contests import close_and_verify
from tests.games.folders import write_files
from tests.ladders import SHORT_GAME, play, referee, write_ladder
from tests.sandbox.builds.building import build, output_of, serving
from tests.web.server.servers import PATIENT, bot

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
slow = pytest.mark.slow

BARE = {"bash": attrs.evolve(LANGUAGES["bash"], packages=())}
HELLO = {"main.sh": "hello", "bot.toml": 'packages = ["hello"]'}
VENDOR = "deb https://vendor.invalid/debian/ stable main\n"
DEBIAN = "deb http://mirror.invalid/debian bookworm main\n"


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """Gives the host these sources of apt's, and no lists."""

    def use(text):
        (tmp_path / "sources.list").write_text(text)
        settings = (f'Dir::{key} "{tmp_path}";' for key in ("Etc", "State::Lists", "Cache"))
        (tmp_path / "apt.conf").write_text("".join(settings))
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))

    return use


@pytest.fixture
async def on_own_base(engine):
    """Opens a sandbox on a base that nothing was built on yet, with no sources of its own, after a script."""
    name = f"referee-test/base:{secrets.token_hex(4)}"

    def opened(script=":", languages=BARE):
        command = ["sh", "-ec", f"rm -rf /etc/apt/sources.list*; echo {name} >/name; {script}"]
        container = engine.containers.run("referee/base", command, detach=True, network_mode="none")
        assert container.wait()["StatusCode"] == 0
        container.commit(*name.split(":"))
        container.remove()
        return open_sandbox(SandboxSpec("docker", DockerSettings(base_image=name), languages), print)

    yield opened
    engine.api.remove_image(name)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"deb http://archive.invalid/ubuntu noble main\n{VENDOR}", (None, None)),
        (
            f"{VENDOR}deb http://other.invalid/tool bookworm main\n{DEBIAN}",
            ("http://mirror.invalid/debian/", None),
        ),
        (
            f"deb http://vendor.invalid/debian bookworm main\n{DEBIAN}"
            "deb http://mirror.invalid/debian bookworm-updates main\n"
            "deb http://mirror.invalid/safe bookworm-security main\n",
            ("http://mirror.invalid/debian/", "http://mirror.invalid/safe/"),
        ),
    ],
    ids=["ubuntu", "bare", "usual"],
)
async def test_a_vendors_source_is_not_taken_for_debians_mirror(sources, text, found):
    sources(text)
    assert await debootstrap.host_mirrors() == found


@slow
@pytest.mark.parametrize("has_lists", [False, True])
async def test_a_mirror_that_answers_404_is_the_hosts_error(on_own_base, sources, has_lists):
    real = (await debootstrap.host_mirrors())[0] or "http://deb.debian.org/debian/"
    with serving() as mirror:
        mirror.moved = {"/debian/dists/": f"{real}dists/"} if has_lists else {}
        sources(f"deb {mirror.url}/debian trixie main")
        async with on_own_base() as sandbox:
            with pytest.raises(NoImage, match=r"404|Release file"):
                await build(sandbox, HELLO)
    assert any("/pool/" in path for path in mirror.asked) == has_lists


@slow
async def test_headers_install_on_a_base_whose_libc_is_newer_than_the_mirrors(on_own_base):
    update = "sed -i '/^Package: libc6$/,/^$/s/^Version: .*/&+security1/' /var/lib/dpkg/status"
    languages = {"bash": attrs.evolve(LANGUAGES["bash"], packages=("libc6-dev",))}
    async with on_own_base(update, languages) as sandbox:
        program = await build(sandbox, {"main.sh": "ls /usr/include/stdio.h"})
        assert await output_of(sandbox, program) == "/usr/include/stdio.h"


@slow
def test_a_season_says_and_records_that_a_pinned_version_was_replaced(engine, tmp_path):
    write_files(tmp_path / "bots", {"a/main.sh": bot(), "a/bot.toml": HELLO["bot.toml"], "b.sh": bot()})
    file = write_ladder(tmp_path, (), SHORT_GAME + PATIENT, bots=["bots/*"], deals=1)
    play(file, sandbox="docker")
    with closing(sqlite3.connect(tmp_path / "ladder.results/results.sqlite")) as database, database:
        database.execute("UPDATE pins SET pins = ?", [packed(Pins(debian=("hello=0.1-1",)))])
    assert "a: Debian has replaced" in referee("ladder", file, "--season", "cup").stderr
    assert "Verified" in close_and_verify(file, "cup")
    assert '"substitutes":"hello=2.' in file.with_name("cup.audit").read_text()
