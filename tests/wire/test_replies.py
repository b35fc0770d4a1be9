from codecs import BOM_UTF8
from random import Random

import pytest

from referee.wire.replies import BadReply, Flaw, LineDecoder, parse_action, parse_reply

KIB_64 = 65536
REPLY = b'{"id":5,"action":"bid 9"}'


def decode(chunks):
    """The lines of a stream, and then the flaw that ended it, if any."""
    decoder, found = LineDecoder(), []
    try:
        for chunk in chunks:
            line = decoder.line_after(chunk)
            while line is not None:
                found.append(line)
                line = decoder.next_line()
            assert len(decoder.pending) <= KIB_64 + len(b"\r")
    except BadReply as bad:
        found.append(bad.flaw)
    return found


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def padded(size):
    return REPLY[:-1].ljust(size - 1) + b"}"


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize(
    "stream",
    [
        REPLY + b"\n",
        REPLY + b"\r\n",
        BOM_UTF8 + REPLY + b"\r\n",
        BOM_UTF8 + b" " + REPLY + b"\n",
        BOM_UTF8 + b"\r\n" + REPLY + b"\n",
        b" \t" + REPLY + b"\t \n",
        b"\n\r\n \t\n" + REPLY + b"\n\n",
        b'{ "action": "bid\\u00209", "id": 5 }\n',
        '{"id":5,"action":"bid 9","note":["é\u2028",{"id":6}]}\n'.encode(),
    ],
)
def test_a_reply_may_be_untidy_and_come_in_pieces(stream, size):
    assert [parse_action(line, 5) for line in decode(pieces(stream, size))] == ["bid 9"]


def test_a_reply_is_not_complete_until_its_line_ends():
    assert decode([REPLY, b"\r"]) == []


def test_hello_needs_no_action():
    assert parse_reply(b'{"id":0}', 0) == {"id": 0}


@pytest.mark.parametrize(
    ("line", "flaw"),
    [
        (b"thinking...", Flaw.NOT_JSON),
        (REPLY[:-1], Flaw.NOT_JSON),
        (REPLY + REPLY, Flaw.NOT_JSON),
        (b"{'id': 5, 'action': 'bid 9'}", Flaw.NOT_JSON),
        (b'{"id":5,"action":"bid 9","odds":NaN}', Flaw.NOT_JSON),
        (b'{"id":5,"action":"\xff"}', Flaw.NOT_JSON),
        (b'{"id":5,"action":"\\ud800"}', Flaw.NOT_JSON),
        (REPLY.decode().encode("utf-16"), Flaw.NOT_JSON),
        pytest.param(b"[" * 60_000, Flaw.NOT_JSON, id="deep"),
        pytest.param(b'{"id":' + b"9" * 5000 + b"}", Flaw.NOT_JSON, id="huge"),
        (b'"bid 9"', Flaw.NOT_OBJECT),
        (b"[" + REPLY + b"]", Flaw.NOT_OBJECT),
        (b"null", Flaw.NOT_OBJECT),
        (b'{"action":"bid 9"}', Flaw.NO_ID),
        (b'{"id":"5","action":"bid 9"}', Flaw.NO_ID),
        (b'{"id":5.0,"action":"bid 9"}', Flaw.NO_ID),
        (b'{"id":true,"action":"bid 9"}', Flaw.NO_ID),
        (b'{"id":4,"action":"bid 9"}', Flaw.WRONG_ID),
        (b'{"id":5}', Flaw.NO_ACTION),
        (b'{"id":5,"action":9}', Flaw.NO_ACTION),
        (b'{"id":5,"action":["bid 9"]}', Flaw.NO_ACTION),
    ],
)
def test_a_bad_reply_is_refused_with_its_flaw_and_its_line(line, flaw):
    with pytest.raises(BadReply) as caught:
        parse_action(line, 5)
    assert (caught.value.flaw, caught.value.line) == (flaw, line)


@pytest.mark.parametrize("size", [1000, KIB_64, KIB_64 + 1, 10**6])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_reply_may_fill_64_kib_and_no_more(ending, size):
    assert decode(pieces(padded(KIB_64) + ending, size)) == [padded(KIB_64)]
    assert decode(pieces(padded(KIB_64 + 1) + ending, size)) == [Flaw.TOO_LONG]


def test_an_endless_line_is_refused_before_it_ends():
    assert decode([b"x" * 4096] * 17) == [Flaw.TOO_LONG]


@pytest.mark.parametrize("size", [1000, 10**6])
@pytest.mark.parametrize("blank", [b"\n", b"\r\n", b"   \n", BOM_UTF8 + b"\n"])
def test_each_reply_may_follow_64_kib_of_blank_lines_and_no_more(blank, size):
    stream = blank * (KIB_64 // len(blank)) + REPLY + b"\n"
    assert decode(pieces(stream * 2, size)) == [REPLY, REPLY]
    assert decode(pieces(b"\n" + stream, size)) == [Flaw.TOO_LONG]


@pytest.mark.parametrize("size", [1, 10**6])
def test_a_carriage_return_that_opens_a_line_counts_towards_that_line(size):
    assert decode(pieces(b"\n" * KIB_64 + b"\r" + REPLY + b"\n", size)) == [REPLY]
    assert decode([b"\n", *pieces(b"\n\r" + padded(KIB_64), size * 999), b"\n"]) == [Flaw.TOO_LONG]


def random_stream(rng):
    scraps = [REPLY, b"\n", b"\n", b"\r", b"\r\n", b" ", BOM_UTF8, b"\0", b"\xff", b'{"id":', b"[]", b"1e999"]
    parts = []
    for _ in range(rng.randrange(12)):
        match rng.randrange(12):
            case 0:
                parts.append(rng.choice([b"\n", b"\r", b" ", b"[", b"9"]) * (KIB_64 + rng.randint(-3, 2)))
            case 1:
                parts.append(rng.randbytes(rng.randrange(40)))
            case 2 | 3:
                at = rng.randrange(len(REPLY))
                parts.append(REPLY[:at] + rng.randbytes(rng.randrange(2)) + REPLY[at + 1 :] + b"\n")
            case _:
                parts.append(rng.choice(scraps))
    return b"".join(parts)


def fuzz(seeds):
    """Every outcome that the streams led to."""
    outcomes = set()
    for seed in seeds:
        rng = Random(seed)
        stream = random_stream(rng)
        near_ends = [at for at in range(40) for at in (at, KIB_64 + at - 9, len(stream) - at) if at > 0]
        cuts = sorted(rng.sample(near_ends, 60) + [rng.randint(0, len(stream)) for _ in range(5)])
        found = decode([stream])
        chunks = [stream[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
        assert decode(chunks) == found, f"seed {seed}"
        for line in found:
            try:
                outcomes.add(line if isinstance(line, Flaw) else type(parse_action(line, 5)))
            except BadReply as bad:
                outcomes.add(bad.flaw)
    return outcomes


def test_any_bytes_in_any_pieces_give_the_same_lines_or_a_bad_reply():
    assert fuzz(range(3000)) == {str, *Flaw}
