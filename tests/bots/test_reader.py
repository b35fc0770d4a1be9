"""Whatever a bot or its build made, reading it ends soon, in a tree of files or a refusal."""

import io
import os
import random
import re
import tarfile
from contextlib import suppress

import pytest

from referee.bots.advice.description import describe
from referee.bots.files import reader
from referee.bots.files.intake import read_submission
from referee.bots.files.product import read_product, require_storable
from referee.bots.files.reader import read_capped
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.recipe import choose
from referee.errors import HostBusy, Rejected
from tests.bots.submissions import looping_tar, source_of

# More rounds make a longer fuzz: FUZZ_ROUNDS=100000 pytest -k fuzz
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))


def test_a_reading_that_takes_too_long_is_stopped_and_the_next_one_works(monkeypatch):
    monkeypatch.setattr(reader, "READING_SECONDS", 1)
    with pytest.raises(Rejected, match="took over 1 s"):
        read_capped(0, re.findall, "(a+)+b", "a" * 60)
    assert read_capped(0, len, "abc") == 3


def test_a_reading_that_takes_too_much_memory_is_refused():
    with pytest.raises(Rejected, match="over 512 MiB of memory"):
        read_capped(0, bytearray, 600 << 20)


def test_a_reader_that_dies_of_anything_else_is_the_hosts_error():
    with pytest.raises(HostBusy, match="ended with status"):
        read_capped(0, os.abort)


def test_a_bot_in_the_current_folder_is_never_imported(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reader, "_idle", [])
    assert list(read_submission(tmp_path.relative_to(tmp_path)).files) == ["pickle.py"]
    reader._end_idle()


def tar_of(members, form=tarfile.GNU_FORMAT):
    """A member is its name, its content and any fields of its header."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=form) as tar:
        for name, content, fields in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            for field, value in fields.items():
                setattr(member, field, value)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


PRODUCT = [
    (".", b"", {"type": tarfile.DIRTYPE}),
    ("./.bot", b"program", {}),
    (f"./{'long' * 40}/e\u0301", b"data" * 200, {}),
    ("./lib/again", b"", {"type": tarfile.LNKTYPE, "linkname": "./.bot"}),
]


def test_a_builds_files_keep_their_exact_names_and_a_second_name_is_a_copy():
    assert read_product(tar_of(PRODUCT), 1).files == {
        ".bot": b"program",
        "lib/again": b"program",
        f"{'long' * 40}/e\u0301": b"data" * 200,
    }


@pytest.mark.parametrize(
    ("archive", "reason"),
    [
        # A newer tarfile takes the bad header for the end, and so never sees the link's file.
        (looping_tar(), "negative size|impossible headers|leads to no file"),
        (tar_of([("../x", b"", {})]), "bad file name"),
        (tar_of([("/x", b"", {})]), "bad file name"),
        (tar_of([("a", b"", {}), ("a/b", b"", {})]), "both a file and a folder"),
        (tar_of([("a", b"", {"type": tarfile.SYMTYPE, "linkname": "a"})]), "leads to no file"),
        (
            tar_of([(f"{number}/{'d/' * 450}f", b"", {}) for number in range(50)]),
            "over 20,000 files or folders",
        ),
        (
            tar_of([("a", bytes(600_000), {}), ("b", b"", {"type": tarfile.LNKTYPE, "linkname": "a"})]),
            "over 1 MiB",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_product_is_refused(archive, reason):
    with pytest.raises(Rejected, match=reason):
        read_product(archive, 1)


@pytest.mark.parametrize("name", [".wh.x", "a/.wh..wh..opq/b", "n" * 252])
def test_names_that_an_engine_refuses_are_the_bots_fault(name):
    require_storable(source_of({"n" * 251: "", "a.wh.x": ""}))
    with pytest.raises(Rejected, match="Docker cannot store"):
        require_storable(source_of({name: ""}))


def with_changed_headers(archive, chance):
    """Keeps the checksums right, since a wrong one ends the reading before anything else is tried."""
    data = bytearray(archive)
    headers = [at for at in range(0, len(data), 512) if data[at + 257 : at + 262] == b"ustar"]
    for at in chance.choices(headers, k=chance.randint(1, 3)):
        size = chance.choice([-1024, -512, -1, 0, 1, 511, 1 << 20, 1 << 62])
        offset, value = chance.choice(
            [
                (124, tarfile.itn(size, 12, tarfile.GNU_FORMAT)),
                (156, bytes([chance.choice(b"0123456SLKxgX")])),
                (
                    chance.choice([0, 157, 345]),
                    chance.choice([b"../", b"/", b".\0", b"\xff\xfe", b"./.bot\0"]),
                ),
                (chance.randrange(1000), chance.randbytes(chance.randint(1, 12))),
            ]
        )
        data[at + offset : at + offset + len(value)] = value
        data[at + 148 : at + 156] = b" " * 8
        data[at + 148 : at + 156] = b"%06o\0 " % sum(data[at : at + 512])
    return bytes(data)


def test_fuzzed_tars_give_safe_names_or_a_refusal(tmp_path):
    chance, read = random.Random(12), 0
    archives = [tar_of(PRODUCT, form) for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT)]
    for _ in range(ROUNDS):
        data = with_changed_headers(chance.choice(archives), chance)
        (tmp_path / "bot.tar").write_bytes(data)
        for job in ((read_product, data, 1), (read_submission, tmp_path / "bot.tar")):
            try:
                source = read_capped(1, *job) if job[0] is read_product else job[0](*job[1:])
            except Rejected as reason:
                assert not str(reason).startswith(("Reading its files", "Its files cannot be read")), data
                continue
            read += 1
            assert not any({"", ".", ".."} & set(path.split("/")) for path in source.files)
            assert source.pack()
    assert ROUNDS // 20 < read < ROUNDS * 2


PROJECT_FILES = {
    "bot.toml": 'packages = ["jq"]\nbuild = "x"\n',
    "requirements.txt": '-r more.txt\nnumpy[a]>=1.0,<3; python_version > "3" # why\n',
    "pyproject.toml": '[project]\ndependencies = ["a>1"]\n[tool.poetry.dependencies]\nb = {version = "^1.2"}\n',
    "Cargo.toml": '[dependencies]\na = {version = "1", features = ["x"]}\nb.workspace = true\nc.path = "c"\n'
    '[workspace]\nmembers = ["c*"]\n[features]\nf = ["a/y"]\n[target.x.dependencies]\nd = "2"\n',
    "Cargo.lock": '[[package]]\nname = "a"\nversion = "1.0.0"\nsource = "git+x?rev=1#2"\n',
    "package.json": '{"main": "main.js", "scripts": {"start": "node main.js"}}',
    "run.sh": "cd x && exec ./bot 'a b' 2>log\n",
    "vendor/a/Cargo.toml": "",
    "CMakeLists.txt": "",
}
PROGRAMS = {"main.py": "", "src/main.rs": "fn main() {}", "main.js": "", "a.lua": "", "a.c": "int main() {}"}
SCRAPS = [
    "[",
    "]",
    "{}",
    "[]",
    "1",
    "true",
    '"',
    "\n",
    "\\",
    "\0",
    "=",
    ".",
    "é",
    '"../.."',
    "[[1]]",
    "{a = 1}",
]


def test_fuzzed_project_files_give_a_recipe_or_a_refusal():
    chance, chosen = random.Random(13), 0
    for _ in range(ROUNDS):
        files = dict(chance.sample(sorted(PROGRAMS.items()), chance.randint(1, 2)))
        for name, text in chance.sample(sorted(PROJECT_FILES.items()), 4):
            parts = re.findall(r'"[^"]*"|\[[^\]]*\]|\w+|.|\n', text) or [""]
            for _ in range(chance.randrange(3)):
                parts[chance.randrange(len(parts))] = chance.choice(SCRAPS)
            files[name] = "".join(parts)
        with suppress(Rejected):
            choose(source_of(files), LANGUAGES)
            chosen += 1
            found = describe(source_of(files), LANGUAGES)
            assert all(line.isprintable() for line in (found.chosen, *found.warnings, *found.on_failure))
    assert chosen > ROUNDS // 4
