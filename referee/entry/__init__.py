"""Taking a bot in, building it and checking it."""
