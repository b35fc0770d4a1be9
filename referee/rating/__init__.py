"""Ratings with honest intervals, and a sequential test. Pure: no I/O."""
