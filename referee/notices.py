"""How long-running work tells a person what is happening, without knowing where the words go."""

from collections.abc import Callable

Notify = Callable[[str], None]
