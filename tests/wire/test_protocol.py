"""The files in protocol/ say what the referee really does."""

import json

import pytest
from jsonschema import ValidationError

from referee.games.savanna import Savanna
from referee.play.records import Cause, Forfeit
from referee.play.umpire import Umpire
from tests.wire import table
from tests.wire.schemas import PROTOCOL, check_message, check_traffic, validator

TRANSCRIPT = (PROTOCOL / "transcript.txt").read_bytes()
LINES = TRANSCRIPT.splitlines(keepends=True)


def test_the_transcript_is_what_the_code_produces():
    assert table.transcript() == TRANSCRIPT, table.__doc__


def test_the_transcript_fits_the_schemas_and_shows_every_phase_and_event():
    sent = check_traffic(LINES)
    assert {message["view"]["phase"] for message in sent[1:-1]} == {"bid", "hyena", "lion"}
    events = {event["type"] for message in sent[1:] for event in message["events"]}
    assert events == {"deal", "reveal", "scavenge", "hunt"}


def test_the_schemas_name_every_field_that_is_sent():
    for message in check_traffic(LINES):
        assert list(message) == validator(message["type"]).schema["required"]
        if "view" in message:
            assert list(message["view"]) == validator("savanna_view").schema["required"]
        shapes = [shape["required"] for shape in validator("savanna_event").schema["oneOf"]]
        assert all(list(event) in shapes for event in message.get("events", []))


def test_the_examples_in_the_spec_are_valid_traffic():
    spec = (PROTOCOL / "README.md").read_bytes().splitlines(keepends=True)
    examples = [line for line in spec if line.startswith((b"> {", b"< {"))]
    assert [message["type"] for message in check_traffic(examples)] == ["hello", "act", "game_over"]


def test_real_traffic_fits_the_schemas_and_every_game_opens_with_a_deal():
    for traffic in table.play(["random", "tips", "hasty"], games=2):
        sent = check_traffic(traffic)
        openings = [sent[at + 1] for at, message in enumerate(sent[:-1]) if message["type"] != "act"]
        assert [message["events"] for message in openings] == [[{"type": "deal", "cards": 10}]] * 2


def test_hello_holds_every_rule_and_limit_with_its_default():
    hello = check_traffic(table.play(["random", "random"], {"animals": {"lion": 1}})[0])[0]
    assert hello["rules"] == {
        "hand_size": 10,
        "animals": {"boar": 12, "hyena": 6, "lion": 1},
        "food": sorted([*range(1, 11)] * 7),
    }
    limits = {"move_ms": 100, "bank_ms": 1000, "start_ms": 10000, "memory_mb": 256, "processes": 64}
    assert hello["limits"] == limits


def test_a_game_that_never_began_ends_with_a_valid_game_over():
    umpire = Umpire(Savanna(2, {}), b"key", [Forfeit(0, 0, Cause.CRASH, 0, 0, asked=False)])
    assert check_message(umpire.farewell(1, umpire.result())) == {
        "type": "game_over",
        "seat": 1,
        "events": [{"type": "deal", "cards": 10}],
        "scores": [0, 0],
        "ranks": [2, 1],
        "forfeited": [0],
    }


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (b'"type":"act","id":1', b'"id":1,"type":"act"'),
        (b'"id":1,"seat":1', b'"seat":1,"id":1'),
        (b'"]}\n', b'"],"more":1}\n'),
        (b'"seat":1', b'"seat": 1'),
        (b"\n", b"\r\n"),
        (b'"seat":1', b'"seat":"1"'),
        (b'"phase":"bid"', b'"phase":"nap"'),
        (b'"cards"', b'"size"'),
        (b'"bid ', b'"bid\\\\'),
    ],
)
def test_the_validator_refuses_a_spoilt_request(right, wrong):
    spoilt = LINES[2][2:].replace(right, wrong)
    assert json.loads(spoilt)["type"] == "act"
    with pytest.raises((AssertionError, ValidationError)):
        check_message(spoilt)
