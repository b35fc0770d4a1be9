"""`referee replay`: stored or exported games, for a person or for a program."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from referee.cli import common
from referee.errors import InputError, blaming, os_errors_as
from referee.text import counted, escaped_json, printable

if TYPE_CHECKING:
    from referee.games import Game
    from referee.games.loading.registry import GameSpec
    from referee.replay.find import Found, GameId
    from referee.season.game_record import GameRecord

_MOST_PAGE_BYTES = 32 << 20  # more than on a site, since nobody has to download it


@click.command()
@click.argument("file", type=common.PATH)
@click.argument("game_id", required=False)
@click.option("--bot", metavar="NAME", help="Only this bot's games.")
@click.option("--losses", is_flag=True, help="Only the games in which that bot was not first.")
@click.option("--worst", type=click.IntRange(1, 10_000), metavar="N", help="That bot's N worst margins.")
@click.option("--faults", is_flag=True, help="Only the games with a fault, by that bot if one is named.")
@click.option(
    "--html", "page", type=common.PATH, metavar="PAGE", help="Write the game's viewer to this file."
)
@click.option(
    "--input",
    "seat",
    metavar="SEAT",
    help="Print the exact input of the process in this seat, up to its fault. A number, or the bot's name.",
)
@click.option("--moves", is_flag=True, help="Print training data: a JSON line for each move of each game.")
@click.option(
    "--game",
    "game_path",
    type=common.PATH,
    metavar="PATH",
    help="For an export: the game's file or folder, or a ladder file that names it.",
)
@click.option(
    "--run-game-code", is_flag=True, help="For an audit: allow the game inside it to run on this machine."
)
@common.data_option
@common.season_option
def replay(
    file: Path,
    game_id: str | None,
    page: Path | None,
    seat: str | None,
    moves: bool,
    game_path: Path | None,
    run_game_code: bool,
    data: Path | None,
    label: str | None,
    **choice: Any,
) -> None:
    """List games, or show one round by round.

    FILE is a ladder file (.toml), an audit, or games from `referee export` or `--save`. GAME_ID is
    MATCH-DEAL-LEG, where the start of MATCH is enough. With none, the games are listed, but a file's only game
    is shown. After --losses, --worst or --faults, --html and --input take the first game of the list.
    """
    from referee.replay.find import Found, parse_game_id
    from referee.replay.listing import GameChoice

    wanted, chosen = None if game_id is None else parse_game_id(game_id), GameChoice(**choice)
    if (page is not None) + (seat is not None) + moves > 1:
        raise InputError("Give only one of --html, --input and --moves.")
    if wanted and chosen != GameChoice(chosen.bot):
        raise InputError("Give a game's id or choose games by their result, but not both.")
    with ExitStack() as stack:
        source = _RecordedGames(stack, file, game_path, data, label)
        if run_game_code:
            source.use_game_in(file)
        found = source.find(wanted) if wanted else None
        records = iter([found.record]) if found else chosen.apply(source.records())
        if moves:
            _print_moves(source, records, chosen.bot)
            return
        if found is None:
            first = list(islice(records, 2))
            if len(first) == 1 and chosen == GameChoice():
                found = Found(first[0], {})
            elif page is None and seat is None:
                _print_list(chain(first, records))
                return
            elif not first:
                raise InputError("No game is of that kind.")
            elif chosen == GameChoice():
                raise InputError(
                    f"{file} has several games. Give the id of one, such as {printable(first[0].id)}."
                )
            else:
                common.notify(f"Taking game {printable(first[0].id)}.")
                found = Found(first[0], {}) if seat is None else source.find(parse_game_id(first[0].id))
    with source.playing(found.record) as (game, spec):
        if page is None:
            _show(game, found, seat)
        else:
            _write_page(game, spec, found.record, page)


class _RecordedGames:
    """The games of a ladder's results, or of an export."""

    records: "Callable[[], Iterator[GameRecord]]"
    find: "Callable[[GameId], Found]"

    def __init__(
        self, stack: ExitStack, file: Path, game_path: Path | None, data: Path | None, label: str | None
    ) -> None:
        from referee.replay import find

        self._spec_of: Callable[[GameRecord], GameSpec]
        self._today: GameSpec | None = None
        self._loaded: dict[str, tuple[Game, GameSpec]] = {}
        if file.suffix.lower() == ".toml" or data or label is not None:
            if game_path:
                raise InputError("--game is for exports: a ladder's results hold their game. Leave it out.")
            ladder, store, season = stack.enter_context(common.reading_season(file, data, label))
            self.records = partial(store.counting_records, season)
            self.find = partial(find.find_stored, store, season)
            self._spec_of, self._today = lambda _: season.conditions.game, ladder.setup.game_spec
        else:
            self.records, self.find = partial(find.exported_records, file), partial(find.find_exported, file)
            self._spec_of = partial(find.exported_spec, given=game_path)

    def use_game_in(self, audit: Path) -> None:
        from referee.audit.file import parse_header
        from referee.replay.lines import read_lines

        with blaming(audit):
            spec = parse_header(next(read_lines(audit), b"")).conditions.game
        self._spec_of = lambda _: spec

    @contextmanager
    def playing(self, record: "GameRecord") -> "Iterator[tuple[Game, GameSpec]]":
        """The record's game, and the files to show it with. Explains a record that does not follow from it."""
        from referee.play.resimulation import Mismatch
        from referee.replay.find import game_of

        key = repr((record.game, record.game_version, record.game_digest, len(record.bots), record.rules))
        if key not in self._loaded:
            spec = self._spec_of(record)
            self._loaded[key] = game_of(record, spec), spec
            if spec.digest != record.game_digest:
                common.notify(
                    "This was played with other private/ files than yours. What depends on them will differ."
                )
        game, spec = self._loaded[key]
        try:
            yield game, spec.mended(self._today) if self._today else spec
        except Mismatch as error:
            cause = (
                "The record is damaged or was edited."
                if spec.digest == record.game_digest
                else "It needs the organiser's private/ files."
            )
            raise InputError(f"Game {printable(record.id)} cannot be replayed: {error}. {cause}") from None


def _print_list(records: "Iterator[GameRecord]") -> None:
    from referee.replay.listing import summary

    games = 0
    for record in records:
        click.echo(summary(record))
        games += 1
    advice = " To see one, give its id after the file, and for the viewer add --html PAGE."
    common.notify(f"{counted(games, 'game')}.{advice * bool(games)}")


def _print_moves(source: _RecordedGames, records: "Iterator[GameRecord]", bot: str | None) -> None:
    from referee.replay.training_data import move_rows
    from referee.settings import to_json

    for record in records:
        with source.playing(record) as (game, _):
            # A whole game at a time, so that none of a damaged one is printed.
            rows = [escaped_json(to_json(row)) + "\n" for row in move_rows(game, record, bot)]
        click.echo("".join(rows), nl=False)


def _show(game: "Game", found: "Found", seat: str | None) -> None:
    from referee.replay.narration import narrate
    from referee.replay.seat_input import seat_input, seat_named

    if seat is None:
        click.echo(narrate(game, found.record))
    else:
        lines = seat_input(game, found, seat_named(found.record, seat))
        if sys.stdout.isatty():
            click.echo("\n".join(escaped_json(line.rstrip()) for line in lines))
        else:
            sys.stdout.buffer.writelines(lines)


def _write_page(game: "Game", spec: "GameSpec", record: "GameRecord", page: Path) -> None:
    from referee.files import drafting
    from referee.web.site.look import look_of
    from referee.web.site.replay_page import standalone_page

    if page.suffix.lower() not in (".html", ".htm"):  # a slip must not overwrite the games themselves
        raise InputError(f"--html: give a file whose name ends in .html, not {page}.")
    html = standalone_page(game, look_of(game, spec), record, _MOST_PAGE_BYTES).html
    with (
        os_errors_as(InputError, f"--html: cannot write {page}", "Choose another path."),
        drafting(page) as draft,
    ):
        draft.write_bytes(html)
    common.notify(f"Wrote the viewer. Open {page.absolute().as_uri()}")
