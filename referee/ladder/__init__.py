"""A competition: its ladder file, entrants, plan, seasons and stored results."""
