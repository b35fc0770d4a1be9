"""Ratings with honest intervals, and a sequential test. Pure: no I/O."""

# The way in which ratings are computed. A season keeps the one that its plan names, so none is ever changed.
# 1 treats the tables of a ladder as drawn at random. 2 allows for the luck that an even plan cancels.
# 3 has a prior that pulls to the middle, and allows for bots that learn and for the luck of coming first.
METHOD = 3
