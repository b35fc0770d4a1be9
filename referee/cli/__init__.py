"""The `referee` command. Each module imports its machinery only when it runs, so that --help is quick."""

import os
import sys

import click

from referee import __version__
from referee.cli import (
    backup,
    check,
    clean,
    compare,
    doctor,
    fairplay,
    games,
    init,
    ladder,
    league,
    match,
    new,
    play,
    rate,
    replay,
    results,
    seasons,
    serve,
    site,
    status,
    submit,
    teams,
    test_game,
    verify,
)
from referee.cli.common import notify
from referee.errors import Interrupted, RefereeError

_BY_PURPOSE: dict[str, list[click.Command]] = {
    "Running a ladder": [ladder.ladder, init.init, doctor.doctor],
    "Reading results": [results.standings, results.logs, replay.replay, results.export, site.site, rate.rate],
    "Writing a bot": [
        new.new,
        check.check,
        match.match,
        compare.compare,
        league.league,
        play.play,
        submit.submit,
        games.games,
    ],
    "Hosting a competition": [serve.serve, status.status, teams.teams, backup.backup, clean.clean],
    "Deciding a season": [
        fairplay.fairplay,
        fairplay.sources,
        seasons.rule,
        site.show,
        seasons.release,
        seasons.close,
        verify.verify,
    ],
    "Writing a game": [test_game.test_game],
}


class _GroupedHelp(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands by purpose, each with its whole summary."""
        width = max(map(len, self.commands))
        for purpose, commands in _BY_PURPOSE.items():
            with formatter.section(purpose):
                formatter.write_dl(
                    [(f"{one.name:{width}}", one.get_short_help_str(sys.maxsize)) for one in commands]
                )


@click.group(
    cls=_GroupedHelp,
    commands=[command for commands in _BY_PURPOSE.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def referee() -> None:
    """Runs a bot tournament: sandboxed entries, a fair clock and an Elo ladder."""


def main() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # it was closed, and the next file to be opened would take its number
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))
    for stream in (sys.stdout, sys.stderr):
        # Redirected output is UTF-8 whatever the locale, and no name can make printing fail.
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(_exit_status())


def _exit_status() -> int:
    try:
        result = referee(prog_name="referee", standalone_mode=False)
        sys.stdout.flush()
        return result if isinstance(result, int) else 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except RefereeError as error:
        notify(str(error) if isinstance(error, Interrupted) else f"Error: {error}")
        return error.exit_status
    except (click.Abort, KeyboardInterrupt):
        notify("Interrupted.")
        return Interrupted.exit_status
    except MemoryError:
        notify("Error: this machine has too little memory for that. Use a smaller file, or a larger machine.")
        return 1
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # which only means that the reader, such as head, has left
            notify(f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else "."))
        # Or the exit would flush and fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
