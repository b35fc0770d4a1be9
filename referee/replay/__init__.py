"""Finding one recorded game, and showing it to a person or to a bot."""
