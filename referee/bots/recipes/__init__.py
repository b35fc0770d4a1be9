"""From a bot's files to the commands that build and run it."""
