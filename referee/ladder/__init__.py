"""The ladder file, and the seasons and entrants that it names."""
