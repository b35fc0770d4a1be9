"""Where pages live. No name is ever used in a path as it stands."""

import hashlib
import re

from referee.season.season import Season


def slug(name: str) -> str:
    """Readable where the name allows, and different for names that a file system would confuse."""
    words = "-".join(re.findall("[a-z0-9]+", name.lower()))[:32].strip("-")
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{words}-{digest}" if words else digest


def season_folder(season: Season) -> str:
    return f"seasons/{'open' if season.label is None else slug(season.label)}/"
