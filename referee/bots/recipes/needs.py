"""The packages that a bot asks for, and the exact versions that it was given."""

from attrs import frozen


@frozen
class Crate:
    name: str
    version: str  # a requirement, such as ^1.2
    features: tuple[str, ...] = ()
    default_features: bool = True


@frozen
class Needs:
    """Names and versions only, parsed from the bot's files and written out again by us."""

    debian: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    crates: tuple[Crate, ...] = ()
    locked_crates: tuple[str, ...] = ()  # NAME=VERSION, from Cargo.lock


@frozen
class Pins:
    """Every package that was fetched, as NAME=VERSION, with those that the declared ones depend on."""

    debian: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    crates: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # the names of declared packages that could not be had
    warnings: tuple[str, ...] = ()
