"""Teams, their names and their uploads."""
