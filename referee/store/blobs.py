"""Records as compressed JSON, for a database's columns."""

import zlib
from typing import TypeVar

import orjson

from referee.settings import restore, to_json

T = TypeVar("T")


def packed(value: object) -> bytes:
    return zlib.compress(to_json(value))


def unpacked(blob: bytes, shape: type[T]) -> T:
    return restore(orjson.loads(zlib.decompress(blob)), shape)
