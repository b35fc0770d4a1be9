"""The commands that take a contestant from a game on the server to the same input on their own machine.

They must work as printed, in any folder. Behind a proxy only the client knows the site's address, so a page
is sent with URL in its place, and its script fills that in.
"""

from attrs import frozen

from referee.season.game_record import GameRecord
from referee.text import command_line


@frozen
class CheckFault:
    """Where an upload's check ended."""

    game: str
    seat: int
    own_game: bool  # not one that comes with referee, so a replay needs its code


def download_command(label: str | None) -> str:
    return command_line("games", from_="URL", season=label or "", out="games.jsonl")


def reproduce_game(label: str | None, record: GameRecord, seat: int) -> str:
    file = f"match-{record.match[:8]}.jsonl"  # so that it does not replace an earlier download
    download = command_line("games", from_="URL", season=label or "", match=record.match, out=file)
    return f"{download}\n{_input_command(file, record.id, seat, record.game_digest is not None)}"


def reproduce_check(version: int, fault: CheckFault, address: str = "URL", allow_http: bool = False) -> str:
    file = f"check-{version}.jsonl"
    download = command_line("games", from_=address, check=version, out=file, allow_http=allow_http)
    return f"{download}\n{_input_command(file, fault.game, fault.seat, fault.own_game)}"


def how_to_use(own_game: bool) -> str:
    """What goes with the commands that reproduce a game."""
    where = "Run them in the folder where you put the game and settings.toml from the site's Enter page. "
    return (
        f"{where if own_game else ''}input.jsonl then has every line that your bot was sent, from its start."
        " Run your bot with that file as its standard input."
    )


def _input_command(file: str, game: str, seat: int, own_game: bool) -> str:
    replay = command_line("replay", file, game, input=seat, game="settings.toml" if own_game else None)
    return f"{replay} > input.jsonl"
