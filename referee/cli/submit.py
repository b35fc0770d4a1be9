"""`referee submit`."""

import os
import sys
import textwrap
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import common
from referee.errors import HostError, InputError, RefereeError, Rejected
from referee.text import printable, printable_lines

if TYPE_CHECKING:
    from referee.web.server.client import Client, Receipt

_POLL_SECONDS = 0.5
_OUTAGE_SECONDS = 60

http_option = click.option(
    "--allow-http", is_flag=True, help="Send the token unencrypted, to a site that has no https."
)


@click.command()
@click.argument("bot", type=common.PATH)
@click.option("--to", "address", metavar="URL", required=True, help="The competition's site.")
@click.option("--no-wait", is_flag=True, help="Stop at the receipt, without waiting for the check.")
@http_option
def submit(bot: Path, address: str, no_wait: bool, allow_http: bool) -> int:
    """Upload a bot, and show its check.

    BOT is a folder, a source file or an archive. The team's token is read from REFEREE_TOKEN, or asked for.
    The exit status is 0 if the bot passes, and 1 if not.
    """
    import gzip

    from referee.bots.files.intake import read_submission
    from referee.bots.files.limits import MIB, SubmissionLimits
    from referee.bots.files.listing import SLIM_DOWN
    from referee.web.server.advice import how_to_use, reproduce_check

    if not bot.exists():
        raise InputError(f"{bot} does not exist. Give the path of your bot's folder, source file or archive.")
    client = connect(address, "--to", allow_http)
    team = client.team()
    try:
        archive = gzip.compress(read_submission(bot, SubmissionLimits(team.size_mb, team.files)).pack(), 6)
    except Rejected as reason:
        raise InputError(f"{bot} was not sent: {reason}") from None
    if len(archive) > team.upload_mb * MIB:
        raise RefereeError(f"{bot} packs to more than the limit of {team.upload_mb} MiB. {SLIM_DOWN}")
    receipt = client.upload(archive)
    _print_receipt(receipt, team.ladder)
    if no_wait:
        return 1 if receipt.state == "failed" else 0
    receipt = _follow_check(client, receipt)
    if receipt.fault:
        commands = printable_lines(
            reproduce_check(receipt.version, receipt.fault, client.address, allow_http)
        )
        click.echo(f"\nTo reproduce the fault on your machine:\n{textwrap.indent(commands, '  ')}")
        click.echo(how_to_use(receipt.fault.own_game))
    bot_now = (
        f"Your team's bot is version {receipt.current}."
        if receipt.current
        else "Your team has no passing entry."
    )
    click.echo(f"\nVersion {receipt.version} {printable(receipt.state)}. {bot_now}")
    return 0 if receipt.state == "passed" else 1


def connect(address: str, option: str, allow_http: bool) -> "Client":
    """A client with the team's token. `option` is the one that gave the address."""
    from referee.web.server.client import Client, is_local, site_address

    address = site_address(address, option)
    if address.startswith("http:") and not (allow_http or is_local(address)):
        raise InputError(
            f"{option}: this address is not https, so anyone on the way could read your token. Nothing was sent."
            " Write https://, or add --allow-http if the site has none and you trust the network."
        )
    return Client(address, _token())


def _token() -> str:
    if not (token := os.environ.get("REFEREE_TOKEN", "").strip()):
        if not sys.stdin.isatty():
            raise InputError(
                "There is no token, and no terminal to ask on. Set REFEREE_TOKEN to your team's token."
            )
        token = click.prompt("Team token", hide_input=True, err=True).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("The token has characters that no token has. Copy it again, without quotes.")
    return token


def _print_receipt(receipt: "Receipt", ladder: str) -> None:
    lines = [
        f"Receipt from {ladder}: version {receipt.version} of {receipt.team}",
        f"  Received  {receipt.received}",
        f"  Digest    {receipt.digest or 'none'}",
    ]
    if receipt.season or receipt.late:
        lines.append(f"  Season    {receipt.season or 'none: the last deadline has passed'}")
    click.echo("\n".join(map(printable, lines)) + "\n")


def _follow_check(client: "Client", receipt: "Receipt") -> "Receipt":
    from referee.admission.report import step_text

    shown, heard = 0, time.monotonic()
    while True:
        for step in receipt.steps[shown:]:
            click.echo(step_text(step))
        shown = len(receipt.steps)
        if receipt.state != "waiting":
            return receipt
        time.sleep(_POLL_SECONDS)
        try:
            receipt, heard = client.status(receipt.version), time.monotonic()
        except HostError as error:
            if time.monotonic() - heard > _OUTAGE_SECONDS:
                raise RefereeError(
                    f"{error}\nYour receipt stands. The verdict will be at {client.address}/team"
                ) from None
