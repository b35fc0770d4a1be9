"""The optional parts of the referee, and how to tell someone to install one."""

import shlex
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from typing import Any

import orjson

from referee.errors import RefereeError

_MODULES = {
    "cluster": ("distributed",),
    "openspiel": ("pyspiel",),
    "ssh": ("paramiko",),
    "server": ("starlette", "hypercorn", "python_multipart"),
}


def require_extra(extra: str, needed_by: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise RefereeError(f"{needed_by} needs referee's {extra} extra. {_how_to_install(extra)}")


def installed_from() -> dict[str, Any]:
    """What pip noted of where this referee came from. Empty if it noted nothing."""
    with suppress(metadata.PackageNotFoundError):
        return dict(orjson.loads(metadata.distribution("referee").read_text("direct_url.json") or "{}"))
    return {}


def _how_to_install(extra: str) -> str:
    """Never by the name alone: we are on no package index, so that would install a stranger's package."""
    origin = installed_from()
    if vcs := origin.get("vcs_info"):
        requirement = f"referee[{extra}] @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
        return f"Install it: pip install {shlex.quote(requirement)}"
    return f"Install it in referee's checkout: pip install '.[{extra}]'"
