"""A round robin: its settings, its schedule, its stored results and the workers that play it."""
