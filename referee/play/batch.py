"""A batch: several matches among few bots, played leg by leg."""

BATCH_SECONDS = 30
MOST_BOTS = 16
