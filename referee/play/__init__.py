"""Playing games: the clock, a seat, the game loop, a leg and a match."""
