"""Finding a game's code, and running it as a guest."""
