"""Holds lines of traffic against the published schemas and the promises about their form."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

PROTOCOL = Path(__file__).parents[2] / "protocol"


@cache
def validator(name):
    schema = json.loads((PROTOCOL / "schemas" / f"{name}.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def check_message(line, game="savanna"):
    """Checks one line that the referee sent, and returns it parsed."""
    message = json.loads(line)
    validator(message["type"]).validate(message)
    compact = json.dumps(message, separators=(",", ":"), ensure_ascii=False)
    assert line == compact.encode() + b"\n", "not compact JSON ending in LF"
    keys = list(message)
    assert keys[0] == "type", "type must come first"
    assert "id" not in keys or keys[1] == "id", "id must come second"
    assert "legal" not in keys or keys[-1] == "legal", "legal must come last"
    if game == "savanna":
        for event in message.get("events", []):
            validator("savanna_event").validate(event)
        if "view" in message:
            validator("savanna_view").validate(message["view"])
    return message


def check_traffic(traffic):
    """Checks all that one process was sent (`> `) and wrote (`< `), and returns what it was sent."""
    lines, messages, next_id = iter(traffic), [], 0
    for line in lines:
        assert line.startswith(b"> "), "a reply that nobody asked for"
        message = check_message(line[2:], messages[0]["game"] if messages else None)
        assert (message["type"] == "hello") == (not messages), "hello must come first, and once"
        messages.append(message)
        if "id" in message:
            answer = next(lines, b"")
            assert answer.startswith(b"< "), "a request with no reply"
            reply = json.loads(answer[2:])
            validator("reply").validate(reply)
            assert reply["id"] == message["id"] == next_id, "ids must count up from 0"
            assert "legal" not in message or reply["action"] in message["legal"], "an illegal action"
            next_id += 1
    return messages
