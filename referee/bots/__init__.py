"""A submission: its files, its language, and the commands that build and run it."""
