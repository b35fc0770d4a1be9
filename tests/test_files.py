import codecs
import random

import pytest

from referee.errors import InputError
from referee.files import as_text

WESTERN = ["zoë", "al", "Éa", "Größe", "½-½", "€€", "ñandú", "ÅÄÖ", "“x”", "=+-@", "Œ", "# coding: koi8-r"]
OTHERS = ["狐", "Лисы", "🦊🦊", "λ", "\u200b", "ไก่"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_even_a_short_list_of_odd_names_is_read_exactly(encoding):
    rng = random.Random(1)
    words = WESTERN if encoding == "cp1252" else WESTERN + OTHERS
    for _ in range(200):
        text = "".join(f"{word}\n" for word in rng.choices(words, k=rng.randint(1, 6)))
        assert as_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "data",
    [
        b"a\x81\n",
        b"a\0b,c\n",
        codecs.BOM_UTF8 + b"zo\xeb\n",
        "a\n".encode("utf-32"),
        "ab\n".encode("utf-16")[:-1],
    ],
    ids=["no such letter", "binary", "two encodings", "utf-32", "cut short"],
)
def test_what_is_not_text_is_refused(data):
    with pytest.raises(InputError, match=r"not text .* Save it as UTF-8"):
        as_text(data)
