"""Savanna's views and events in plain English."""

from collections.abc import Sequence
from typing import Any


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_view(view: dict[str, Any], names: Sequence[str]) -> str:
    lines = [
        f"Round {view['round']}: a {view['animal']} needs {view['need']}."
        f" {names[view['active']]} is active; {counted(view['animals_left'], 'animal')} to come."
    ]
    width = max(map(len, names))
    for seat, name in enumerate(names):
        living = ", ".join(counted(count, kind) for kind, count in view["savannas"][seat].items() if count)
        lines.append(
            f"  {seat} {name:<{width}} {view['scores'][seat]:>3} points:"
            f" {living or 'none'} alive, {view['graveyards'][seat]} dead"
        )
    lines.append(f"  Hand: {' '.join(map(str, view['hand'])) or 'empty'}")
    return "\n".join(lines)


def describe_event(event: dict[str, Any], names: Sequence[str]) -> str:
    match event["type"]:
        case "deal":
            return f"Everyone is dealt {counted(event['cards'], 'card')}."
        case "scavenge":
            return f"The hyena of {names[event['seat']]} eats from its graveyard."
        case "hunt":
            return f"The lion of {names[event['seat']]} eats a {event['animal']} of {names[event['victim']]}."
    return _describe_reveal(event, names)


def _describe_reveal(event: dict[str, Any], names: Sequence[str]) -> str:
    bids, seat = event["bids"], event["seat"]
    fate = "lives and goes to" if event["alive"] else "dies and goes to the graveyard of"
    sentence = (
        f"Round {event['round']}: a {event['animal']} needs {event['food'] * len(bids)} and gets"
        f" {' + '.join(map(str, bids))} = {sum(bids)}. It {fate} {names[seat]}."
    )
    tied = [names[other] for other, bid in enumerate(bids) if bid == bids[seat]]
    if len(tied) == 1:
        return sentence
    if not event["alive"]:
        reason = "will be active soonest, so that bid counts lowest"
    elif seat == event["round"] % len(bids):
        reason = "is active, so that bid counts highest"
    else:
        reason = "sits closest before the active seat, so that bid counts highest"
    return f"{sentence} {', '.join(tied[:-1])} and {tied[-1]} tied on {bids[seat]}: {names[seat]} {reason}."
