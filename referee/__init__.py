"""Runs a bot tournament. The public Python API is `referee.games`; everything else is internal."""

__version__ = "2.0.0"
