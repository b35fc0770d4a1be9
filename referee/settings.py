"""Turns TOML and JSON into attrs classes and back, with no coercion and with errors that name the key.

What a person wrote goes through `structure`, which refuses an unknown key as a slip. What a referee wrote
goes through `restore`, which passes over one, so that a stored format can gain fields that have defaults.
"""

import difflib
import json
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache
from types import GenericAlias
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs
import cattrs
import cattrs.cols
import cattrs.gen
import orjson

from referee.errors import InputError
from referee.files import as_text
from referee.text import shortened

T = TypeVar("T")
Validator = Callable[[Any, "attrs.Attribute[Any]", Any], None]


def parse_toml(data: bytes) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", as_text(data))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}. {_toml_remedy(text, str(error))}") from None


def _toml_remedy(text: str, complaint: str) -> str:
    """Names a character that a word processor or a web page put there, since it looks like the right one."""
    if place := re.search(r"at line (\d+), column (\d+)\)$", complaint):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii() and not found.isalnum():
            name = unicodedata.name(found, "character").lower()
            return (
                f"There is a {name} (U+{ord(found):04X}) there."
                " Delete it, or type a plain space, quote or minus in its place."
            )
    return "Write each setting as key = value, with text in straight quotes and / in paths."


def structure(data: object, shape: type[T], table: str = "") -> T:
    """Builds `shape` from parsed TOML or JSON. `table` is the key under which `data` was found."""
    return _convert(_converter(strict=True), data, shape, table)


def restore(data: object, shape: type[T]) -> T:
    """Like `structure`, but passes over the keys that a later version has added, at any depth."""
    return _convert(_converter(strict=False), data, shape, "")


def parse_line(line: bytes) -> dict[str, Any]:
    """The JSON object on a line from anywhere, which is sure to fit `to_json`. Empty if it is no such object."""
    try:
        data = orjson.loads(line)
        orjson.dumps([[data]])  # it reads deeper nesting than it writes, and a caller may wrap what it got
    except orjson.JSONDecodeError:
        return {}
    except orjson.JSONEncodeError:
        raise InputError("it is nested more deeply than referee ever writes. Get the file again.") from None
    return data if isinstance(data, dict) else {}


def to_json(value: object) -> bytes:
    """The inverse of `restore`, on one line."""
    return orjson.dumps(value, default=fields_of)


def fields_of(record: Any) -> dict[str, Any]:
    """An attrs record's fields by name.

    A class whose bytes must not change lists its first fields in `ALWAYS_WRITTEN`. Any other field is then
    left out while it has its default, so adding one alters no hash, message or export.
    """
    always = getattr(record, "ALWAYS_WRITTEN", None)
    if always is None:
        return attrs.asdict(record, recurse=False)
    return attrs.asdict(
        record, recurse=False, filter=lambda field, value: field.name in always or value != _default_of(field)
    )


def _default_of(field: Any) -> object:
    return field.default.factory() if hasattr(field.default, "factory") else field.default


def _convert(converter: cattrs.Converter, data: object, shape: type[T], table: str) -> T:
    try:
        return converter.structure(data, shape)
    except (cattrs.BaseValidationError, ValueError) as error:
        raise InputError("\n".join(_problems(error, table, shape))) from None


def suggestion(wrong: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]}?"
    return f"The choices are: {', '.join(choices)}." if choices else "Remove it."


def between(low: int, high: int) -> Validator:
    def validate(_: object, field: "attrs.Attribute[Any]", value: int | None) -> None:
        if value is not None and not low <= value <= high:
            raise Invalid(field.name, f"is {value}. Use a number from {low:,} to {high:,}.")

    return validate


class Invalid(ValueError):
    """Raised by a validator to blame one key of its class."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _problems(error: BaseException, key: str, top: Any) -> Iterator[str]:
    def below(name: object) -> str:
        return f"{key}[{name}]" if isinstance(name, int) else f"{key}.{name}".lstrip(".")

    if isinstance(error, cattrs.BaseValidationError):
        for inner in error.exceptions:
            note = getattr(inner, "__notes__", [None])[-1]
            if isinstance(note, cattrs.AttributeValidationNote):
                yield from _problems(inner, below(_key_of(note.name)), top)
            elif isinstance(note, cattrs.IterableValidationNote):
                yield from _problems(inner, below(note.index), top)
            else:
                yield from _problems(inner, key, top)
    elif isinstance(error, cattrs.ForbiddenExtraKeysError):
        for extra in sorted(error.extra_fields):
            advice = suggestion(extra, (_key_of(one.name) for one in attrs.fields(error.cl) if one.init))
            if attrs.has(top) and extra in attrs.fields_dict(top):
                advice = "It belongs at the top of the file, above every [table]."
            yield f"{below(extra)}: unknown key. {advice}"
    elif isinstance(error, KeyError):
        yield f"{key}: missing. Add this key."
    else:
        blamed = below(error.key) if isinstance(error, Invalid) else key
        yield f"{blamed}: {error}" if blamed else str(error)


def _key_of(field_name: str) -> str:
    """A field whose key is a word of Python's ends in an underscore."""
    return field_name.removesuffix("_")


def _mistyped(value: object, wanted: str) -> ValueError:
    return ValueError(f"is {shortened(json.dumps(value, default=str), 60)}. Use {wanted}.")


def _exactly(kind: type, wanted: str) -> Callable[[Any, Any], Any]:
    def hook(value: object, _: object) -> object:
        if type(value) is not kind:
            raise _mistyped(value, wanted)
        return value

    return hook


def _number(value: Any, _: object) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e300:
        raise _mistyped(value, "a finite number")
    return float(value)


def _is_choice(shape: object) -> bool:
    origin: object = get_origin(shape)
    return origin is Literal


def _choice(value: object, shape: object) -> object:
    if value not in get_args(shape):
        raise _mistyped(value, " or ".join(map(json.dumps, get_args(shape))))
    return value


def _text(value: object, shape: Any) -> object:
    """cattrs also brings a StrEnum here."""
    if shape is str:
        return _exactly(str, "text in quotes")(value, shape)
    if value not in list(shape):
        raise _mistyped(value, " or ".join(map(json.dumps, shape)))
    return shape(value)


@cache
def _converter(strict: bool) -> cattrs.Converter:
    exact = cattrs.Converter(forbid_extra_keys=strict)
    exact.register_structure_hook(int, _exactly(int, "a whole number, without quotes"))
    exact.register_structure_hook(bool, _exactly(bool, "true or false, without quotes"))
    exact.register_structure_hook(str, _text)
    exact.register_structure_hook(datetime, _exactly(datetime, "a date and time: 2030-01-31T18:00:00+01:00"))
    exact.register_structure_hook(float, _number)
    exact.register_structure_hook_func(_is_choice, _choice)

    def guard(accepts: Callable[[Any], bool], kind: type, wanted: str, make: Callable[[Any], Any]) -> None:
        """cattrs would iterate over a string as a list, and index anything as a table."""

        def factory(shape: Any) -> Callable[[Any, Any], Any]:
            check, build = _exactly(kind, wanted), make(shape)
            return lambda value, _: build(check(value, shape), shape)

        exact.register_structure_hook_factory(accepts, factory)

    def items(shape: Any) -> Callable[[Any, Any], Any]:
        as_list: Any = GenericAlias(list, get_args(shape)[0])
        build = cattrs.cols.list_structure_factory(as_list, exact)
        return lambda value, _: get_origin(shape)(build(value, as_list))

    def record(shape: Any) -> Callable[[Any, Any], Any]:
        keys: dict[str, Any] = {
            one.name: cattrs.gen.override(rename=_key_of(one.name))
            for one in attrs.fields(attrs.resolve_types(shape))
            if one.init
        }
        return cattrs.gen.make_dict_structure_fn(shape, exact, _cattrs_forbid_extra_keys=strict, **keys)

    table = "a table of keys and values"
    guard(lambda shape: get_origin(shape) in (list, tuple), list, "a list in [square brackets]", items)
    guard(lambda shape: get_origin(shape) is dict, dict, table, exact.gen_structure_mapping)
    guard(attrs.has, dict, table, record)
    return exact
