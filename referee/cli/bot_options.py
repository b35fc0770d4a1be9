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
bots_argument = click.argument("bots", metavar="BOT...", nargs=-1, required=True)
players_option = click.option(
    "--players",
    type=click.IntRange(2, 1000),
    metavar="N",
    help="Seats at the table. Default: the ladder file's, or else 2.",
)
format_option = click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True
)
save_option = click.option(
    "--save", type=common.PATH, metavar="FILE", help="Write the games for `referee replay`."
)
