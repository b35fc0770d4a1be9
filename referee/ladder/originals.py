"""Which entries are the same files, apart from those that every team was given."""

from collections import defaultdict
from collections.abc import Mapping

from referee.bots.files.intake import read_trusted
from referee.play.setup import Setup
from referee.shipped import KITS


def handouts(setup: Setup) -> dict[str, str]:
    """By digest, what to call each starter kit and house bot."""
    kits = [*(kit for kit in KITS.iterdir() if kit.is_dir()), *setup.own_bots("kits").values()]
    titles = {kit: f"the {kit.name} starter kit" for kit in kits}
    titles |= {path: f"the house bot {name}" for name, path in setup.house_bots().items()}
    return {read_trusted(path).digest: title for path, title in titles.items()}


def same_files(digests: Mapping[str, str | None], setup: Setup) -> list[list[str]]:
    """`digests` is by name."""
    groups = defaultdict(list)
    for name, digest in sorted(digests.items()):
        groups[digest].append(name)
    shared = {digest: names for digest, names in groups.items() if digest and len(names) > 1}
    given = handouts(setup) if shared else {}
    return [names for digest, names in shared.items() if digest not in given]
