"""The containers that bots run in."""
