import pytest

from referee.errors import InputError
from referee.settings import parse_toml


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=ascii)
def test_toml_is_read_as_any_editor_saves_it(encoding, end):
    text = f'# a note{end}name = "Café\xa0cup"{end}seats = 2{end}'
    assert parse_toml(text.encode(encoding)) == {"name": "Café\xa0cup", "seats": 2}


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('game =\xa0 "savanna"', r"line 2, column 7.* no-break space \(U\+00A0\)"),
        ('game = "savanna"\u200b', "zero width space"),
        ("game = \u201csavanna\u201d", "left double quotation mark"),
        ("elo = \u22125", "minus sign"),
        ("game = savanna", "straight quotes"),
        ("game =", "key = value"),
    ],
)
def test_a_character_that_only_looks_right_is_named(line, named):
    with pytest.raises(InputError, match=named):
        parse_toml(f"deals = 1\n{line}\n".encode())
