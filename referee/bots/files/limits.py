"""How large a submission and its dependencies may be."""

from attrs import field, frozen

from referee.settings import between

MIB = 1 << 20


@frozen
class SubmissionLimits:
    """The ladder file's [submissions] table."""

    size_mb: int = field(default=64, validator=between(1, 2048))
    files: int = field(default=2_000, validator=between(1, 20_000))
    # These three hold for each kind of package, and count what the declared ones depend on.
    packages: int = field(default=300, validator=between(1, 5_000))
    packages_mb: int = field(default=1024, validator=between(1, 16_384))
    fetch_seconds: int = field(default=600, validator=between(1, 86_400))


DEFAULT_LIMITS = SubmissionLimits()
