"""A contestant's own games, outside any ladder: `match`, `compare` and `play`."""
