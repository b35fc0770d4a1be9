"""The oldest SQLite that referee supports is 3.26, as in RHEL 8."""

import re
import sqlite3
from pathlib import Path

import pytest

import referee
from referee.errors import RefereeError
from referee.store.results import open_store

LATER = (
    r"sqlite_schema|\bRETURNING\b|DROP COLUMN|NULLS (FIRST|LAST)|FILTER \(WHERE|\biif\(|\) STRICT|unixepoch\("
)


def test_no_query_uses_the_better_known_words_of_a_later_sqlite():
    sources = {file.name: file.read_text() for file in Path(referee.__file__).with_name("store").glob("*.py")}
    assert "sqlite_master" in sources["database.py"]
    assert [name for name, source in sources.items() if re.search(LATER, source)] == []


def test_an_older_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.22.0")
    with pytest.raises(RefereeError, match=r"SQLite 3\.22\.0, and referee needs 3\.26"), open_store(tmp_path):
        pass
