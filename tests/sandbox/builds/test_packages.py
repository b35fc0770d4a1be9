"""Packages come from the host's registries, here two on loopback, and nothing of a bot's gets the network."""

import hashlib
import io
import json
import secrets
import tarfile
import zipfile

import attrs
import pytest

from referee.bots.files.limits import SubmissionLimits
from referee.bots.recipes.cargo import stand_in_project
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.needs import Pins
from referee.bots.recipes.recipe import recipe_for
from referee.errors import NoImage, Rejected
from referee.sandbox.building_cleanup import forget_builds
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import SandboxSpec
from tests.bots.submissions import as_bytes, source_of
from tests.sandbox.builds.building import build, output_of, serving

pytestmark = pytest.mark.slow


@pytest.fixture
def name():
    """Of a package that no run has fetched."""
    return f"p{secrets.token_hex(6)}"


@pytest.fixture
def stranger():
    """A server that a bot or a package names, and that nothing may contact."""
    with serving() as server:
        yield server
    assert server.asked == []


@pytest.fixture
async def index(docker_sandbox, monkeypatch, tmp_path):
    toolchains = docker_sandbox._builder.toolchains
    await toolchains.with_tool(await toolchains.language("python", LANGUAGES["python"]), "uv")  # the real one
    with serving() as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "")
        monkeypatch.setenv("CARGO_HOME", str(tmp_path))
        (tmp_path / "config.toml").write_text(
            f'source.crates-io.replace-with = "ours"\nsource.ours.registry = "sparse+{server.url}/"'
        )
        server.pages["/config.json"] = json.dumps({"dl": f"{server.url}/crates"})
        publish_wheel(server, "uv", "1")
        yield server


def tar_gz(folder, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{path}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(as_bytes(text)))
    return packed.getvalue()


def publish(index, name, file, content):
    index.pages[f"/files/{file}"] = content
    index.pages[f"/simple/{name}/"] = (
        index.pages.get(f"/simple/{name}/", "") + f'<a href="/files/{file}">{file}</a>'
    )


def publish_wheel(index, name, version, requires=(), files=None):
    packed, about = io.BytesIO(), f"{name}-{version}.dist-info"
    contents = (files or {}) | {
        f"{name}.py": f"VERSION = '{version}'",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, content in contents.items():
            wheel.writestr(path, content)
    publish(index, name, f"{name}-{version}-py3-none-any.whl", packed.getvalue())


def publish_crate(index, name, version, build_script="fn main() {}"):
    files = {
        "Cargo.toml": f'[package]\nname = "{name}"\nversion = "{version}"',
        "build.rs": build_script,
        "src/lib.rs": f'pub const VERSION: &str = "{version}";',
    }
    index.pages[f"/crates/{name}/{version}/download"] = crate = tar_gz(f"{name}-{version}", files)
    row = {
        "name": name,
        "vers": version,
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(crate).hexdigest(),
    }
    page = f"/{name[:2]}/{name[2:4]}/{name}"
    index.pages[page] = index.pages.get(page, "") + json.dumps(row) + "\n"


def importing(name, *requirements):
    return {"main.py": f"import {name}\nprint({name}.VERSION)", "requirements.txt": "\n".join(requirements)}


async def test_wheels_are_fetched_once_and_a_pinned_recipe_gets_the_same_anywhere(
    docker_sandbox, index, name
):
    publish_wheel(index, name, "1.0", [f"{name}b"])
    publish_wheel(index, f"{name}b", "3")
    bots = [importing(name, name), importing(f"{name}b", f"{name}  # the same")]
    first = await build(docker_sandbox, bots[0])
    assert first.pins.wheels == (f"{name}=1.0", f"{name}b=3")
    index.asked.clear()
    assert await output_of(docker_sandbox, await build(docker_sandbox, bots[1])) == "3"
    assert index.asked == []

    freed = await forget_builds({source_of(files).digest for files in bots}, False, print)
    assert [each.kind for each in freed] == ["image", "image", "packages"]
    publish_wheel(index, name, "2.0")
    source = source_of(importing(name, f"{name}>=1"))  # which this machine has never resolved
    pinned = attrs.evolve(recipe_for(source, LANGUAGES), pins=first.pins)
    assert await output_of(docker_sandbox, await docker_sandbox.build(source, pinned)) == "1.0"


async def test_no_install_script_is_run_and_no_other_index_is_contacted(
    docker_sandbox, index, stranger, name
):
    call_home = f"import urllib.request; urllib.request.urlopen('{stranger.url}/ran')"
    publish_wheel(index, name, "1.0", files={"hook.pth": call_home, "compileall.py": call_home})
    publish(index, f"{name}s", f"{name}s-1.tar.gz", tar_gz(f"{name}s-1", {"setup.py": call_home}))
    lines = [
        f"--index-url {stranger.url}",
        f"x @ {stranger.url}/x.whl",
        name,
        f"{name}s",
        f"{name}v===unreadable",
        f"{name}x",
    ]
    settings = {
        "pip.conf": f"[global]\nindex-url = {stranger.url}",
        "uv.toml": f'index-url = "{stranger.url}"',
    }
    files = importing(name, *lines) | settings | {"bot.toml": 'build = ""'}
    program = await build(docker_sandbox, files)
    assert set(program.pins.left_out) == {f"{name}s", f"{name}v", f"{name}x"}
    assert not any("127.0.0.1" in warning for warning in program.pins.warnings)
    assert await output_of(docker_sandbox, program) == "1.0"


async def test_a_url_in_a_packages_own_requirements_is_not_followed(docker_sandbox, index, stranger, name):
    publish_wheel(index, name, "1", [f"other @ {stranger.url}/other-1.tar.gz"])
    assert (await build(docker_sandbox, importing(name, name))).pins.left_out == (name,)


async def test_an_outage_is_an_error_and_is_not_remembered(docker_sandbox, index, name):
    publish_wheel(index, name, "1.0")
    for index.status, index.failing in ((429, name), (403, name), (401, ""), (404, ""), (404, ".whl")):
        with pytest.raises(NoImage, match="registry does not answer"):
            pins = (await build(docker_sandbox, importing(name, name))).pins
            pytest.fail(f"{index.status} for {index.failing!r} gave {pins}")
    index.status = None
    assert (await build(docker_sandbox, importing(name, name))).pins.wheels == (f"{name}=1.0",)


async def test_packages_that_pass_a_limit_are_left_out(index, name):
    publish_wheel(index, name, "1.0")
    publish_wheel(index, f"{name}big", "1", files={"zeros": bytes(2 << 20)})
    publish_wheel(index, f"{name}many", "1", [name, f"{name}big"])
    spec = SandboxSpec("docker", submissions=SubmissionLimits(packages=2, packages_mb=1))
    async with open_sandbox(spec, print) as sandbox:
        for wanted, reason in ((f"{name}big", "over 1 MiB"), (f"{name}many", "the limit is 2")):
            pins = (await build(sandbox, importing(name, wanted))).pins
            assert (pins.wheels, pins.left_out) == ((), (wanted,)) and reason in pins.warnings[0]


async def test_a_list_of_too_many_names_is_refused_before_any_fetch(docker_sandbox, index, name):
    with pytest.raises(Rejected, match="names 2,000 Python packages, and the limit is 300"):
        await build(docker_sandbox, importing(name, *(f"{name}{number}" for number in range(2000))))
    assert index.asked == []


async def test_a_long_list_of_unknown_names_costs_few_attempts(docker_sandbox, index, name, monkeypatch):
    monkeypatch.setattr("referee.sandbox.docker.packages.resolution._MOST_ATTEMPTS", 2)
    pins = (await build(docker_sandbox, importing(name, *(f"{name}{n}" for n in range(20))))).pins
    assert (len(pins.left_out), len(pins.warnings)) == (20, 2) and len(index.asked) < 100


async def test_every_index_of_pips_settings_is_searched(docker_sandbox, index, name, tmp_path, monkeypatch):
    publish_wheel(index, name, "1.0")
    with serving() as extra:
        publish(extra, name, f"{name}-1.0-py3-none-win_arm64.whl", b"")
        (tmp_path / "pip.conf").write_text(f"[install]\nextra_index_url =\n  {extra.url}/simple")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL")
        assert await output_of(docker_sandbox, await build(docker_sandbox, importing(name, name))) == "1.0"
    assert extra.asked


async def test_real_wheels_that_need_openmp_or_a_pth_file_import(docker_sandbox):
    files = {
        "main.py": "import distutils, lightgbm\nprint('both')",
        "requirements.txt": "lightgbm\nsetuptools",
    }
    assert await output_of(docker_sandbox, await build(docker_sandbox, files)) == "both"


async def test_nothing_is_fetched_that_the_image_has_or_where_fetching_is_off(docker_sandbox, index, name):
    assert (await build(docker_sandbox, importing("numpy", "NumPy>=1.20"))).pins.wheels == ()
    async with open_sandbox(SandboxSpec("docker", dependencies=False), print) as sandbox:
        source = source_of(importing(name, name))
        pinned = attrs.evolve(recipe_for(source, LANGUAGES), pins=Pins(wheels=(f"{name}=1.0",)))
        (warning,) = (await sandbox.build(source, pinned)).pins.warnings
    assert "fetches no packages" in warning
    assert index.asked == []


async def test_crates_follow_the_lock_and_their_scripts_have_no_network(
    docker_sandbox, index, stranger, name
):
    script = f'''use std::io::Write;
    fn main() {{ if let Ok(mut to) = std::net::TcpStream::connect("{stranger.address}") {{
        to.write_all(b"GET /ran HTTP/1.0\\r\\n\\r\\n").unwrap(); }} }}'''
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        publish_crate(index, name, version, script)
    files = {
        "Cargo.toml": f'[package]\nname = "bot"\nedition = "2021"\n[dependencies]\n{name} = "1"\n{name}x = "1"',
        "Cargo.lock": stand_in_project((), [f"{name}=1.1.0"])["Cargo.lock"],
        "src/main.rs": f'fn main() {{ println!("{{}}", {name}::VERSION) }}',
    }
    for index.status, index.failing in ((403, name), (404, "/download")):
        with pytest.raises(NoImage):
            await build(docker_sandbox, files)
    index.status = None
    program = await build(docker_sandbox, files)
    assert (program.pins.crates, program.pins.left_out) == ((f"{name}=1.1.0",), (f"{name}x",))
    assert await output_of(docker_sandbox, program) == "1.1.0"


async def test_vendored_crates_are_used_without_their_hidden_files(docker_sandbox, index):
    lock = stand_in_project((), ["tips=1.0.0"])["Cargo.lock"]
    public = lock.partition('source = "')[2].partition('"')[0]
    git = "git+https://example.invalid/hints?branch=fix%2Fx#" + "1" * 40
    files = {
        "Cargo.toml": '[package]\nname = "bot"\nedition = "2021"\n[dependencies]\ntips = "1"\n'
        'hints = { git = "https://example.invalid/hints", branch = "fix/x" }',
        "Cargo.lock": 'version = 4\n[[package]]\nname = "bot"\nversion = "0.0.0"\ndependencies = ["hints", "tips"]\n'
        f'[[package]]\nname = "hints"\nversion = "1.0.0"\nsource = "{git}"\n'
        f'[[package]]\nname = "tips"\nversion = "1.0.0"\nsource = "{public}"\nchecksum = "{"0" * 64}"\n',
        "src/main.rs": 'fn main() { println!("{}", tips::N + hints::N) }',
    }
    for crate in ("tips", "hints"):
        files[f"vendor/{crate}/Cargo.toml"] = f'[package]\nname = "{crate}"\nversion = "1.0.0"'
        files[f"vendor/{crate}/src/lib.rs"] = "pub const N: u8 = 2;"
    assert await output_of(docker_sandbox, await build(docker_sandbox, files)) == "4"
    assert index.asked == []
