"""Looks for copied entries, and for bots that feed a friend. `similarity` and `favours` do no I/O."""
