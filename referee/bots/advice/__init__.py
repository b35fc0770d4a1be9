"""What a bot's author is told: what was chosen, and how to mend a failure."""
