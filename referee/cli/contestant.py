"""A contestant's commands."""

import click

from referee.cli import compare, entry, friendly, replay

COMMANDS: list[click.Command] = [
    entry.new,
    entry.check,
    friendly.match,
    friendly.play,
    replay.replay,
    compare.compare,
]
