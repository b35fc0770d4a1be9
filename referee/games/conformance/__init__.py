"""The tests of a game, which `test-game` runs."""
