import random

from referee.sandbox.docker.engine.frames import FrameDecoder


def decode(data, rng):
    decoder, streams, at = FrameDecoder(), {}, 0
    while at < len(data):
        size = rng.choice([1, 2, 7, 8, 9, 100, 5000])
        for stream, payload in decoder.feed(data[at : at + size]):
            streams[stream] = streams.get(stream, b"") + payload
        at += size
    return streams


def test_frames_cut_anywhere_give_back_each_stream():
    rng = random.Random(1)
    for _ in range(500):
        frames = [
            (rng.choice([1, 2]), rng.randbytes(rng.choice([0, 1, 8, 300]))) for _ in range(rng.randrange(8))
        ]
        data = b"".join(
            bytes([stream, 0, 0, 0]) + len(payload).to_bytes(4) + payload for stream, payload in frames
        )
        expected = {stream: b"".join(payload for of, payload in frames if of == stream) for stream in (1, 2)}
        assert decode(data, rng) == {stream: payload for stream, payload in expected.items() if payload}


def test_noise_decodes_alike_however_it_is_cut():
    rng = random.Random(2)
    for _ in range(500):
        noise = bytes(rng.choice([0, 0, 0, 0, 0, 0, 1, 2, 9, 255]) for _ in range(rng.randrange(200)))
        assert decode(noise, rng) == decode(noise, rng)


def test_a_frame_that_claims_four_gigabytes_is_passed_on_as_it_comes():
    assert list(FrameDecoder().feed(b"\x01\0\0\0\xff\xff\xff\xffabc")) == [(1, b"abc")]
