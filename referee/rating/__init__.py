"""Ratings with honest intervals, and a sequential test. Pure: no I/O."""

# The way in which intervals are computed. A season keeps the one that its plan names, so none is ever changed.
# 1 treats the tables of a ladder as drawn at random. 2 allows for the luck that an even plan cancels.
METHOD = 2
