"""The commands that take a contestant from a game on the server to the same input on their own machine.

They must work as printed, in any folder. Behind a proxy only the client knows the site's address, so a page
is sent with URL in its place, and its script fills that in.
"""

import shlex

from attrs import frozen

from referee.season.game_record import GameRecord

_FILE = "games.jsonl"


@frozen
class CheckFault:
    """Where an upload's check ended."""

    game: str
    seat: int
    own_game: bool  # not one that comes with referee, so a replay needs its code


def download_command(label: str | None, *options: str) -> str:
    return _games_command("URL", "--season", label or "", *options)


def reproduce_game(label: str | None, record: GameRecord, seat: int) -> str:
    download = download_command(label, "--match", record.match)
    return f"{download}\n{_input_command(record.id, seat, record.game_digest is not None)}"


def reproduce_check(version: int, fault: CheckFault, address: str = "URL") -> str:
    download = _games_command(address, "--check", str(version))
    return f"{download}\n{_input_command(fault.game, fault.seat, fault.own_game)}"


def how_to_use(own_game: bool) -> str:
    """What goes with the commands that reproduce a game."""
    where = "Run them in the folder where you put the game and settings.toml from the site's Enter page. "
    return (
        f"{where if own_game else ''}input.jsonl then has every line that your bot was sent, from its start."
        " Run your bot with that file as its standard input."
    )


def _games_command(address: str, *options: str) -> str:
    return shlex.join(["referee", "games", "--from", address, *options, "--out", _FILE])


def _input_command(game: str, seat: int, own_game: bool) -> str:
    words = ["referee", "replay", _FILE, game, "--input", str(seat)]
    return f"{shlex.join([*words, '--game', 'settings.toml'] if own_game else words)} > input.jsonl"
