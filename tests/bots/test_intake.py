import codecs
import gzip
import io
import os
import random
import stat
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from referee.bots.files import listing
from referee.bots.files.intake import bot_name, is_litter, read_submission, read_trusted
from referee.bots.files.limits import SubmissionLimits
from referee.bots.files.source import Source, unpack
from referee.errors import Rejected
from tests.bots.submissions import folder, source_of, tarred, zipped

CLEAN = {"main.py": "import lib.tips\n", "lib/tips.py": "A = 1\nB = 2\n", "données/a b.txt": "1\r\n2\r\n"}
each_packing = pytest.mark.parametrize("pack", [folder, zipped, tarred])


def under(prefix, files):
    return {prefix + name: content for name, content in files.items()}


def with_code(change):
    return {name: change(text) if name.endswith(".py") else text for name, text in CLEAN.items()}


FORMS = {
    "clean": CLEAN,
    "dot slash": under("./", CLEAN),
    "wrapped": under("my bot/", CLEAN),
    "wrapped thrice": under("a/é/c/", CLEAN),
    "wrapped in a folder named target": under("target/", CLEAN),
    "wrapped beside a README": under("bot/", CLEAN) | {"README.md": "Hello"},
    "macOS": under("bot/", CLEAN) | {"__MACOSX/bot/._main.py": "x", ".DS_Store": "x", "bot/._main.py": "x"},
    "decomposed accents": {name.replace("é", "e\u0301"): text for name, text in CLEAN.items()},
    "backslashes": {name.replace("/", "\\"): text for name, text in under("bot/", CLEAN).items()},
    "Windows litter": CLEAN | {"Thumbs.db": "x", "lib/desktop.ini": "x"},
    "CRLF": with_code(lambda text: text.replace("\n", "\r\n")),
    "byte-order mark": with_code(lambda text: "\ufeff" + text),
    "UTF-16": with_code(lambda text: text.replace("\n", "\r\n").encode("utf-16")),
    "upper-case extension": {name.replace(".py", ".PY"): text for name, text in CLEAN.items()},
    "git and caches": CLEAN | {".git/HEAD": "x", "lib/__pycache__/tips.pyc": "x", "main.py~": "x"},
    "venv": CLEAN | {"venv/lib/main.py": "x", "env/pyvenv.cfg": "x", "env/bin/activate": "x"},
    "target": CLEAN | {"target/debug/bot": "x", "target/debug/build/out.rs": "x"},
    "strays beside the wrapper": under("bot/", CLEAN) | {"venv/a.py": "x", "bot/target/b": "x"},
}


@each_packing
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_tree_and_digest(tmp_path, pack, form):
    source = read_submission(pack(tmp_path / "Zoë's bot", FORMS[form]))
    assert source.files == source_of(CLEAN).files
    assert source.digest == source_of(CLEAN).digest


def test_a_single_file_is_a_folder_with_that_file(tmp_path):
    folder(tmp_path, {"Main.PY": b"\xef\xbb\xbfpass\r\n"})
    assert read_submission(tmp_path / "Main.PY").files == {"Main.py": b"pass\n"}


def test_names_stay_as_they_are_where_commands_may_spell_them_out(tmp_path):
    files = {"Main.PY": "", "bot.toml": 'run = "python3 Main.PY"'}
    assert read_submission(folder(tmp_path, files)) == source_of(files)


def test_scripts_lose_crlf_and_data_keeps_every_byte(tmp_path):
    data = {"book.csv": codecs.BOM_UTF8 + b"1\r\n", "weights": b"\r\n", "blob.sh": b"#!/bin/sh\n\0\r\n"}
    scripts = {"start": b"#!/bin/sh\r\n", "Makefile": b"a:\r\n", "bot.toml": b"\r\n"}
    files = read_submission(folder(tmp_path, data | scripts)).files
    assert files == data | {name: text.replace(b"\r", b"") for name, text in scripts.items()}


@each_packing
@pytest.mark.parametrize(
    "files",
    [
        {"main.go": "", "target/aim.go": ""},
        {"Cargo.toml": "", "src/target/mod.rs": ""},
        {"main.js": "", "node_modules/pad/index.js": ""},
        {"player/__init__.py": "", "player/__main__.py": "from . import tips\n"},
        {"player/__init__.py": "", "player/main.py": "import player.tips\n"},
    ],
)
def test_folders_that_the_code_needs_are_kept(tmp_path, pack, files):
    assert read_submission(pack(tmp_path / "bot", files)).files == source_of(files).files


def test_a_stray_environment_counts_neither_by_its_links_nor_by_its_size(tmp_path):
    bot = folder(tmp_path, CLEAN | {"venv/bin/big": bytes(2 << 20)})
    (bot / "venv/bin/python").symlink_to("/usr/bin/python3")
    source = read_submission(bot, SubmissionLimits(size_mb=1))
    assert source == source_of(CLEAN)


def test_zip_names_without_the_utf8_flag_are_read_as_utf8_or_else_cp437(tmp_path):
    path = zipped(tmp_path / "bot", {"AA.py": "", "B.txt": ""})
    path.write_bytes(path.read_bytes().replace(b"AA.py", "é.py".encode()).replace(b"B.txt", b"\x81.txt"))
    assert list(read_submission(path).files) == ["é.py", "ü.txt"]


def test_an_archive_is_known_by_its_content(tmp_path):
    (tmp_path / "plain.tgz").write_bytes(gzip.decompress(tarred(tmp_path / "a", CLEAN).read_bytes()))
    zipped(tmp_path / "b", CLEAN).rename(tmp_path / "zip.TAR.GZ")
    assert read_submission(tmp_path / "plain.tgz") == source_of(CLEAN)
    assert read_submission(tmp_path / "zip.TAR.GZ") == source_of(CLEAN)


def zip_entry(name, kind):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (kind | 0o777) << 16
    return entry


def with_link(pack, path, target):
    files = {"bot/main.py": "pass\n"}
    if pack is zipped:
        return zipped(path, files | {zip_entry("bot/lib/link", stat.S_IFLNK): target})
    if pack is tarred:
        return tarred(path, files | {"bot/lib/link": {"type": tarfile.SYMTYPE, "linkname": target}})
    (folder(path, files) / "bot/lib").mkdir()
    (path / "bot/lib/link").symlink_to(target)
    return path


@each_packing
def test_a_link_within_the_bot_becomes_a_copy(tmp_path, pack):
    assert read_submission(with_link(pack, tmp_path / "a", "../main.py")).files["lib/link"] == b"pass\n"


def test_a_hard_link_in_a_tar_becomes_a_copy(tmp_path):
    link = {"type": tarfile.LNKTYPE, "linkname": "./bot/main.py"}
    path = tarred(tmp_path / "a", {"./bot/main.py": "pass\n", "./bot/lib/copy": link})
    assert read_submission(path).files["lib/copy"] == b"pass\n"


def refusal(path, read=read_submission, **limits):
    with pytest.raises(Rejected) as raised:
        read(path, SubmissionLimits(**limits))
    assert all(line.isprintable() for line in str(raised.value).split("\n"))
    return str(raised.value)


@each_packing
@pytest.mark.parametrize("target", ["{outside}", "../../../secret", "../..", "../../other/main.py"])
def test_a_link_out_of_the_bot_is_refused(tmp_path, pack, target):
    folder(tmp_path, {"secret": "x"})
    path = with_link(pack, tmp_path / "a", target.format(outside=tmp_path / "secret"))
    assert "a link does not lead to a file of the bot.\n  lib/link" in refusal(path)


@each_packing
@pytest.mark.parametrize("target", ["link", "missing", ".."])
def test_a_link_to_no_file_is_refused(tmp_path, pack, target):
    assert "does not lead to a file" in refusal(with_link(pack, tmp_path / "a", target))


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "leaves the bot's folder") for name in ("../x", "a/../../x", "/x", "..\\x", "C:\\x")),
        (".git/../../x", "leaves the bot's folder"),
        ("main.py/x", "both a folder and a file"),
        ("a\x1b[2J", "control character"),
        ("a" * 256, "longer than 255 bytes"),
    ],
)
def test_impossible_paths_are_refused(tmp_path, pack, name, reason):
    assert reason in refusal(pack(tmp_path / "a", CLEAN | {name: "x"}))


def test_devices_and_fifos_are_refused_without_being_opened(tmp_path):
    os.mkfifo(folder(tmp_path / "a", CLEAN) / "pipe")
    os.mkfifo(tmp_path / "pipe.zip")
    paths = [tmp_path / "a", tmp_path / "pipe.zip"]
    paths.append(zipped(tmp_path / "b", CLEAN | {zip_entry("disk", stat.S_IFBLK): ""}))
    paths.append(tarred(tmp_path / "c", CLEAN | {"tty": {"type": tarfile.CHRTYPE}}))
    for path in paths:
        assert "is a device, FIFO or socket" in refusal(path)


@each_packing
def test_the_file_count_is_capped(tmp_path, pack):
    assert read_submission(pack(tmp_path / "a", CLEAN), SubmissionLimits(files=3)) == source_of(CLEAN)
    assert "4 files, and the limit is 3" in refusal(pack(tmp_path / "b", CLEAN | {"more": ""}), files=3)


def test_nested_folders_are_capped(tmp_path):
    files = {f"{number}/{'d/' * 120}f": "" for number in range(200)}
    assert "more than 20,000 folders" in refusal(tarred(tmp_path / "a", files))


@each_packing
def test_even_dropped_entries_are_capped(tmp_path, pack, monkeypatch):
    monkeypatch.setattr(listing, "MAX_LISTED_ENTRIES", 20)
    files = CLEAN | {f"venv/{number}": "" for number in range(20)}
    assert "more than 20 files" in refusal(pack(tmp_path / "a", files), read_trusted)


@each_packing
@pytest.mark.slow
def test_the_unpacked_size_is_capped_unless_the_organiser_allows_more(tmp_path, pack):
    path = pack(tmp_path / "a", CLEAN | {"zeros": bytes(64 << 20)})
    assert "more than 64 MiB.\n  the largest file is" in refusal(path)
    assert len(read_submission(path, SubmissionLimits(size_mb=65)).files["zeros"]) == 64 << 20


def test_every_broken_link_is_named_at_once(tmp_path):
    bot = folder(tmp_path / "bot", {"main.py": ""})
    for name, target in {"a": "missing", "b": "../outside", "c": "/nowhere/at/all"}.items():
        (bot / name).symlink_to(target)
    assert sorted(refusal(bot).splitlines()[1].strip().split(", ")) == ["a", "b", "c"]


@pytest.mark.parametrize("pack", [folder, zipped])
def test_too_many_files_are_traced_to_the_fullest_folder(tmp_path, pack):
    files = {f"include/eigen/{number % 9}/{number}.h": "" for number in range(2001)} | {"main.cpp": ""}
    assert "2,001 of them are in include\n" in refusal(pack(tmp_path / "bot", files))


def test_links_cannot_multiply_a_file_past_the_cap(tmp_path):
    links = {f"{number}": {"type": tarfile.SYMTYPE, "linkname": "big"} for number in range(64)}
    assert "more than 64 MiB" in refusal(tarred(tmp_path / "a", {"big": bytes(1 << 20)} | links))


def test_a_large_archive_is_refused(tmp_path):
    with open(tmp_path / "a.zip", "wb") as file:
        file.truncate((64 << 20) + 1)
    assert "larger than 64 MiB" in refusal(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("kind", "size", "reason"),
    [
        (tarfile.REGTYPE, 1 << 40, "more than 512 MiB"),
        (tarfile.REGTYPE, -512, "damaged"),
        (tarfile.XHDTYPE, 1 << 32, "oversized headers"),
        (tarfile.GNUTYPE_LONGNAME, 1 << 32, "oversized headers"),
    ],
)
def test_a_tar_header_is_not_taken_at_its_word(tmp_path, kind, size, reason):
    member = tarfile.TarInfo(".hidden")
    member.type, member.size = kind, size
    (tmp_path / "a.tgz").write_bytes(gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024)))
    assert reason in refusal(tmp_path / "a.tgz")


def test_a_zip_that_understates_a_size_is_refused(tmp_path):
    path = zipped(tmp_path / "a", {"main.py": bytes(1 << 20)})
    path.write_bytes(path.read_bytes().replace((1 << 20).to_bytes(4, "little"), (9).to_bytes(4, "little")))
    assert "damaged" in refusal(path)


def test_unreadable_zips_say_why(tmp_path):
    assert "compression method" in refusal(zipped(tmp_path / "a", CLEAN, zipfile.ZIP_BZIP2))
    data = bytearray(zipped(tmp_path / "b", CLEAN).read_bytes())
    data[data.index(b"PK\x01\x02") + 8] |= 1
    (tmp_path / "b.zip").write_bytes(data)
    assert "without a password" in refusal(tmp_path / "b.zip")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("README.md", "Hello", "a document, not a bot"),
        ("README", "Hello", "a document, not a bot"),
        ("bot.rar", "Rar!", "not accepted"),
        ("bot.zip", "<html>", "neither a zip nor a tar"),
        ("bot.zip", "", "empty"),
        ("bot/.gitkeep", "", "no files"),
    ],
)
def test_what_is_no_bot_is_refused_with_the_reason(tmp_path, name, content, reason):
    assert reason in refusal(folder(tmp_path, {name: content}) / name.partition("/")[0])


def test_a_missing_path_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "gone.py")


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_damaged_archive_is_refused_or_gives_the_right_contents(tmp_path, pack):
    path, chance = pack(tmp_path / "a", CLEAN), random.Random(1)
    good, contents = path.read_bytes(), sorted(source_of(CLEAN).files.values())
    for _ in range(300):
        data = bytearray(good[: chance.choice([None, None, chance.randrange(1, len(good))])])
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        with suppress(Rejected):
            assert set(read_submission(path).files.values()) <= set(contents)


def test_a_bot_is_named_after_its_folder_or_stem(tmp_path, monkeypatch):
    (tmp_path / "v1.2").mkdir()
    monkeypatch.chdir(tmp_path / "v1.2")
    names = {".": "v1.2", "a.b.TAR.GZ": "a.b", "a.tgz": "a", "Zoe\u0308.py": "Zoë", "caf\udce9.c": "café"}
    assert {path: bot_name(Path(path)) for path in names} == names


def test_litter_is_what_tools_leave_behind():
    litter = [".git", "__pycache__", "__MACOSX", "Thumbs.db", "bot.py~"]
    assert [name for name in [*litter, "README.md", "bot", ".."] if is_litter(Path("/a/b", name))] == litter


def test_packing_is_reversible_and_opens_files_to_everyone(tmp_path):
    source = read_submission(tarred(tmp_path / "a", CLEAN))
    assert unpack(source.pack()) == source
    assert Source(dict(reversed(source.files.items()))).pack() == source.pack()
    with tarfile.open(fileobj=io.BytesIO(source.pack())) as tar:
        assert {(member.mode, member.uid, member.mtime) for member in tar} == {(0o755, 0, 946684800)}
        assert tar.getmember("lib").isdir()
    source.write_to(tmp_path / "out")
    assert read_submission(tmp_path / "out") == source
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "out").rglob("*")} == {0o755}


def test_the_digest_is_stable_and_tells_names_from_contents():
    assert Source({"a": b"bc"}).digest == "1fc4828c9ccbbc85e77323ca5ccc3360090b4641c725c29ce93c6c1a929b53f8"
    assert Source({"ab": b"c"}).digest != Source({"a": b"bc"}).digest
