"""Options that a contestant's commands share."""

import click

from referee.cli import common

ladder_option = click.option(
    "--ladder",
    "ladder_file",
    type=common.PATH,
    metavar="FILE",
    help="Take the game, seats, rules, limits and languages from this ladder file.",
)
seed_option = click.option("--seed", metavar="TEXT", help="The same text gives the same deals.")
