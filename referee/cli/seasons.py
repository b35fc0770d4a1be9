"""Rulings, closing a season and verifying it."""

import click

COMMANDS: list[click.Command] = []
