"""Only names and versions are taken from a bot's lists of packages."""

import codecs
import json
import tomllib

import pytest

from referee.bots.recipes.cargo import locked_crates, stand_in_project, without_crates
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.needs import Crate, Needs, Pins
from referee.bots.recipes.recipe import Recipe, choose
from referee.settings import restore, to_json
from tests.bots.submissions import source_of


def python(files):
    choice = choose(source_of({"main.py": ""} | files), LANGUAGES)
    return choice.recipe.needs.wheels, choice.refusals


def rust(manifest, files=None):
    return choose(
        source_of({"src/main.rs": "fn main() {}", "Cargo.toml": manifest} | (files or {})), LANGUAGES
    )


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# mine\n\nSciKit_Learn >= 1.2  # why\nsix==1.16.0 \\\n  --hash=sha256:00\n"},
        {
            "requirements.txt": codecs.BOM_UTF16_LE
            + "scikit-learn>=1.2\r\nsix==1.16.0\r\n".encode("utf-16-le")
        },
        {"requirements.txt": "# Jörg\rscikit-learn>=1.2\rsix==1.16.0".encode("cp1252")},
        {
            "requirements.txt": "-r x/base.txt\nsix==1.16.0",
            "x/base.txt": "scikit-learn>=1.2\n-r ../requirements.txt",
        },
        {"pyproject.toml": '[project]\ndependencies = ["scikit-learn>=1.2", "six==1.16.0"]'},
        {
            "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3"\nscikit-learn = ">=1.2"\nsix = "1.16.0"'
        },
    ],
)
def test_requirements_are_read_as_people_save_them(files):
    assert python(files) == (("scikit-learn>=1.2", "six==1.16.0"), ())


def test_extras_and_markers_are_kept():
    assert python({"requirements.txt": "a[b]~=1.0;sys_platform=='win32'"})[0] == (
        'a[b]~=1.0; sys_platform == "win32"',
    )


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ('"*"', ["a"]),
        ('"^0.3.1"', ["a<0.4.0,>=0.3.1"]),
        ('"^2.9.0.post0"', ["a<3.0.0,>=2.9.0.post0"]),
        ('">=1.2 <2.0"', ["a<2.0,>=1.2"]),
        ('"^1.26 || ^2"', ["a<3,>=1.26"]),
        ('"^1 || ^3"', ["a<4,>=3"]),
        ('{version = "1", extras = ["x"], platform = "win32"}', ['a[x]==1; sys_platform == "win32"']),
        (
            '[{version = "1", python = "<3.9"}, {version = "2", python = ">=3.9"}]',
            ['a==1; python_version < "3.9"', 'a==2; python_version >= "3.9"'],
        ),
        ('"newest"', []),
        ('{path = "../a"}', []),
    ],
)
def test_poetrys_constraints_mean_what_they_do_to_poetry(written, read):
    wheels, refusals = python({"pyproject.toml": f"[tool.poetry.dependencies]\na = {written}"})
    assert (list(wheels), len(refusals)) == (read, not read)


def test_a_package_that_conda_built_is_taken_by_its_name():
    frozen = "numpy @ file:///home/conda/build_artifacts/numpy_17/work/dist/numpy-1.26.whl#sha256=0\n"
    assert python({"requirements.txt": frozen + "six @ file:///C:/b/six_16/work"}) == (("numpy", "six"), ())


@pytest.mark.parametrize(
    "line",
    [
        *(
            "--index-url http://example.invalid/",
            "-i x",
            "--no-binary :all:",
            "-e .",
            "-f x",
            "-r /etc/passwd",
        ),
        *("a @ http://example.invalid/a.whl", "git+ssh://example.invalid/a", "./a", ".", "a.whl", "a.tar.gz"),
        *(
            "a --config-settings=x",
            "a===$(id)",
            "${TOKEN}",
            "a; os_name == '${TOKEN}'",
            "a; os_name == 'timed out'",
        ),
    ],
)
def test_anything_but_a_name_and_versions_is_refused_by_name(line):
    wheels, (refusal,) = python({"requirements.txt": f"six\n{line}\n"})
    assert wheels == ("six",)
    assert refusal.startswith(f"requirements.txt: `{line}` is refused")


def test_a_package_from_a_source_of_the_bots_own_is_not_taken_from_the_index_instead():
    text = '[project]\ndependencies = ["a"]\n[tool.uv.sources]\na.git = "x"\n[[tool.uv.index]]\nurl = "x"'
    wheels, refusals = python({"pyproject.toml": text})
    assert (wheels, len(refusals)) == ((), 2)


WORKSPACE = """
[workspace]
members = ["parts/*"]
dependencies.shared = { version = "3", features = ["a"] }
[features]
fast = ["renamed?/simd"]
[dependencies]
renamed = { package = "real", version = "^1.2", default-features = false }
local.path = "local"
remote.git = "http://example.invalid/remote"
private = { version = "1", registry = "mine" }
odd = "1\\""
[target.'cfg(unix)'.dev-dependencies]
bench = "0.5"
"""


def test_crates_come_from_every_local_package_and_never_from_elsewhere():
    choice = rust(
        WORKSPACE,
        {
            "local/Cargo.toml": '[build-dependencies]\ncc = "1"',
            "parts/a/Cargo.toml": '[dependencies]\nshared = { workspace = true, features = ["b"] }',
            "unrelated/Cargo.toml": '[dependencies]\nunused = "1"',
        },
    )
    crates = choice.recipe.needs.crates
    assert crates == (
        Crate("bench", "0.5"),
        Crate("cc", "1"),
        Crate("real", "^1.2", ("simd",), default_features=False),
        Crate("shared", "3", ("a", "b")),
    )
    assert [refusal.split()[1] for refusal in choice.refusals] == ["remote", "private", "odd"]
    assert "example" not in "".join(stand_in_project(crates, ()).values())


def test_a_version_cannot_pass_for_a_registrys_message():
    assert rust('[dependencies]\na = "timed out"').recipe.needs.crates == (Crate("a", "timedout"),)


@pytest.mark.parametrize("run", ["python3 src/lion.py", "A=1 python3 ./src/lion.py"])
def test_requirements_are_found_beside_the_file_that_run_names(run):
    assert python({"bot.toml": f'run = "{run}"', "src/lion.py": "", "src/requirements.txt": "six"})[0] == (
        "six",
    )


def test_a_lock_gives_only_the_public_registrys_versions():
    lock = stand_in_project((), ["a=1.2.3+build"])["Cargo.lock"]
    assert locked_crates(lock.encode()) == ("a=1.2.3+build",)
    assert locked_crates(lock.replace("github.com", "example.invalid").encode()) == ()


def test_a_crate_that_cannot_be_had_is_taken_out_of_the_manifest():
    left = without_crates(rust(WORKSPACE).project.source, ["real"]).files["Cargo.toml"]
    assert set(tomllib.loads(left.decode())["dependencies"]) == {"local", "remote", "private", "odd"}


def test_a_pinned_recipe_is_stored_whole_and_keeps_its_identity():
    needs = Needs(("jq",), ("six",), (Crate("a", "1", ("b",)),), ("a=1.0.0",))
    plain, pinned = (
        Recipe("c", None, (), None, (), needs=needs, pins=pins) for pins in (None, Pins(("jq=1",)))
    )
    assert restore(json.loads(to_json(pinned)), Recipe) == pinned
    assert pinned.identity == plain.identity != Recipe("c", None, (), None, ()).identity
