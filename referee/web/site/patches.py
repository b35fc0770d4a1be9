"""The difference between two pieces of JSON data, which `patched` in assets/viewer.js applies.

[VALUE] replaces, and [] removes a key. {KEY: PATCH} edits an object or, by index, a list.
[HEAD, TEXT, TAIL] keeps that many characters at each end of a string, and puts TEXT between them.
"""

from bisect import bisect_left
from typing import Any

_SHORT_TEXT = 80


def patch(old: Any, new: Any) -> Any:
    if type(old) is not type(new):
        return [new]
    if type(new) is dict:
        edits = {
            key: patch(old[key], value) if key in old else [value]
            for key, value in new.items()
            if key not in old or old[key] != value
        }
        return edits | {key: [] for key in old if key not in new}
    if type(new) is list and len(old) == len(new):
        changed = [at for at, value in enumerate(new) if old[at] != value]
        # Naming most of many small items would be longer than repeating them all.
        if len(changed) <= max(len(new) // 2, 8):
            return {str(at): patch(old[at], new[at]) for at in changed}
    if type(new) is str and len(new) > _SHORT_TEXT:
        return _splice(old, new)
    return [new]


def _splice(old: str, new: str) -> list[int | str]:
    most = min(len(old), len(new))
    head = bisect_left(range(1, most + 1), True, key=lambda size: old[:size] != new[:size])
    tail = bisect_left(range(1, most - head + 1), True, key=lambda size: old[-size:] != new[-size:])
    end = len(new) - tail
    return [_length_in_javascript(new[:head]), new[head:end], _length_in_javascript(new[end:])]


def _length_in_javascript(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
