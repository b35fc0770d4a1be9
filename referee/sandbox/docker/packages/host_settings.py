"""The host's own way to each registry: its mirrors, proxies and certificates.

Where the host names no mirror, each package manager goes to its usual registry.
"""

import ast
import os
import re
import shlex
import ssl
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests.utils
import tomli_w

from referee.sandbox.docker.images import debootstrap

WORK = "/tmp"  # where a fetch finds these files


async def host_files() -> dict[str, bytes]:
    """Files for a fetch. They can hold passwords, so they never enter an image."""
    pip, (mirror, security) = await _pip_settings(), await debootstrap.host_mirrors()
    index = pip.get("index-url") or os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    extra, insecure = (" ".join(pip.get(key, "").split()) for key in ("extra-index-url", "trusted-host"))
    environment = {
        **dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT", "CARGO_HTTP_CAINFO"), f"{WORK}/certificates.pem"),
        **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), index),
        **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"), extra),
        **dict.fromkeys(("PIP_TRUSTED_HOST", "UV_INSECURE_HOST"), insecure),
        "CARGO_HOME": f"{WORK}/cargo",
        "CONDA_CHANNEL_ALIAS": _conda_alias(),
        "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does: the best version on any index
        "MIRROR": mirror,
        "SECURITY": security,
        **await debootstrap.host_proxy(),
    }
    exports = (f"export {name}={shlex.quote(value)}\n" for name, value in environment.items() if value)
    return {
        "environment": "".join(exports).encode(),
        "certificates.pem": _certificates(pip.get("cert")),
        "cargo/config.toml": tomli_w.dumps(_cargo_settings()).encode(),
    }


async def _pip_settings() -> dict[str, str]:
    """What `pip install` would use here: its own section wins over the global one, and the environment over both."""
    listed = await debootstrap.ask_tool(sys.executable, "-m", "pip", "config", "list")
    return {
        key: ast.literal_eval(value)
        for section in ("global", "install", ":env:")
        for key, value in re.findall(rf"(?m)^{section}\.([\w-]+)=(.*)$", listed)
    }


def _cargo_settings() -> dict[str, Any]:
    """Only what says where crates come from."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for name in ("config", "config.toml"):
        with suppress(OSError, ValueError):
            settings = tomllib.loads((home / name).read_text())
            proxy = {key: value for key, value in settings.get("http", {}).items() if key == "proxy"}
            return {key: settings[key] for key in ("source", "registries") if key in settings} | {
                "http": proxy
            }
    return {}


def _conda_alias() -> str | None:
    aliases = [os.environ.get(f"{tool}_CHANNEL_ALIAS") for tool in ("CONDA", "MAMBA")]
    for file in (Path.home() / ".mambarc", Path.home() / ".condarc", Path("/etc/conda/.condarc")):
        with suppress(OSError, ValueError):
            aliases += re.findall(r"""(?m)^channel_alias: *["']?([^\s"']+)""", file.read_text())
    return next(filter(None, aliases), None)


def _certificates(pips: str | None) -> bytes:
    """Every authority that the host's tools trust."""
    named = (os.environ.get(name) for name in ("REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO"))
    files = {pips, *named, ssl.get_default_verify_paths().cafile, requests.utils.DEFAULT_CA_BUNDLE_PATH}
    bundles = []
    for file in sorted(filter(None, files)):
        with suppress(OSError):
            bundles.append(Path(file).read_bytes())
    return b"\n".join(bundles)
