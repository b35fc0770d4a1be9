"""A season as plain data: its terms, formats, progress, standings and game records. No I/O."""
