"""A later referee, with fields that this one lacks, and this one reading what it wrote."""

import json
import os
import shutil
from pathlib import Path

import pytest

import referee as package
from tests.ladders import SHORT_GAME, play, referee, write_ladder

RELEASED = Path(__file__).with_name("format-1")


def with_a_new_limit(folder):
    """Options that make `referee` run a copy of the source in which Limits has one more field."""
    source = Path(package.__file__).parent
    copy = shutil.copytree(source, folder / "later" / "referee")
    (copy.parent / "sample_bots").symlink_to(source.parent / "sample_bots")
    with (copy / "wire" / "limits.py").open("a") as limits:
        limits.write("    files_open: int = 100\n")
    return {"cwd": copy.parent, "env": os.environ | {"PYTHONPATH": str(copy.parent)}}


@pytest.mark.slow
def test_a_new_limit_with_a_default_leaves_old_seasons_unchanged(tmp_path):
    later, file = with_a_new_limit(tmp_path), write_ladder(tmp_path, ["random", "tips"], SHORT_GAME)
    before, games = play(file, "--season", "spring"), referee("export", file).stdout
    again = ("ladder", file, "--season", "spring", "--sandbox", "process", "--format", "json")
    assert json.loads(referee(*again, **later).stdout) == before | {"played": 0}
    assert referee("export", file, **later).stdout == games
    assert "Verified: 12 games" in referee("verify", RELEASED / "audit.jsonl", **later).stdout

    write_ladder(tmp_path, ["random", "tips"], f"{SHORT_GAME}[limits]\nfiles_open = 5")
    assert "another limits setting" in referee(*again, status=2, **later).stderr


@pytest.mark.slow
def test_fields_that_a_later_referee_adds_are_passed_over_at_any_depth(tmp_path):
    header, *games = map(json.loads, (RELEASED / "audit.jsonl").read_text().splitlines())
    records = [header, header["conditions"]["limits"], header["plan"]["entries"][0], *header["rulings"]]
    for record in records + [part for game in games for part in (game, game["limits"], *game["forfeited"])]:
        record["added_later"] = [1]
    audit = tmp_path / "audit.jsonl"
    audit.write_text("".join(f"{json.dumps(line)}\n" for line in [header, *games]))
    assert "Verified: 12 games" in referee("verify", audit).stdout
