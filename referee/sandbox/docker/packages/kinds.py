"""How each kind of package is resolved, fetched and installed: wheels, crates and Debian's packages."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

import attrs
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from referee.bots.recipes.cargo import locked_crates, stand_in_project
from referee.bots.recipes.needs import Needs
from referee.sandbox.docker.images.base import IMAGE_LABEL
from referee.sandbox.docker.images.debootstrap import SUITE
from referee.sandbox.docker.images.layers import Layer
from referee.sandbox.docker.packages.tools import UV

_LABELS = {IMAGE_LABEL: "packages"}


@attrs.frozen
class Kind(ABC):
    """Scripts start in a folder with `files`. Pins are NAME=VERSION."""

    needs: Needs

    title = ""
    inventory = ""  # runs with no network, for `is_provided`
    resolve = ""  # prints what `pins_in` reads
    fetch = ""  # leaves the pinned packages in the folder `out`
    culprit = ""
    layer = Layer(_LABELS, "/opt")

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def files(self, names: Sequence[str], pins: Sequence[str] = ()) -> dict[str, str]: ...

    @abstractmethod
    def pins_in(self, output: str) -> list[str]: ...

    def is_provided(self, inventory: str) -> bool:
        """Whether the language's own image has all that is needed."""
        return inventory.strip() == "all there"


class Wheels(Kind):
    title = "Python packages"
    inventory = (
        "python3 -I -c 'import importlib.metadata as m\n"
        'for each in m.distributions(): print(each.metadata["Name"], each.version)\''
    )
    _uv = f"UV_NO_WRAP=1 {UV} --no-config --no-python-downloads --quiet pip"
    resolve = (
        f"{_uv} compile --python python3 --only-binary :all: --no-header --no-annotate wanted -o got\ncat got"
    )
    # The bot cannot write, so without bytecode it would compile every module at every start.
    fetch = f"""{_uv} install --python python3 --only-binary :all: --no-deps --target out/wheels -r pins
python3 -I -m compileall -qq -x '/tests/' out/wheels || true"""
    culprit = r"you require ([a-z0-9-]+)"
    layer = Layer(_LABELS, "/opt", environment=("PYTHONPATH=/opt/wheels",))

    def names(self) -> list[str]:
        return sorted({Requirement(line).name for line in self.needs.wheels})

    def files(self, names: Sequence[str], pins: Sequence[str] = ()) -> dict[str, str]:
        wanted = [line for line in self.needs.wheels if Requirement(line).name in names]
        return {"wanted": "\n".join(wanted), "pins": "\n".join(pin.replace("=", "==") for pin in pins)}

    def pins_in(self, output: str) -> list[str]:
        return ["=".join(pin) for pin in re.findall(r"(?m)^([a-z0-9][a-z0-9-]*)==([\w.!+-]+)", output)]

    def is_provided(self, inventory: str) -> bool:
        there = {
            canonicalize_name(name): version for name, version in re.findall(r"(\S+) (\S+)\n", inventory)
        }
        return all(
            not wanted.extras
            and (version := there.get(canonicalize_name(wanted.name)))
            and version in wanted.specifier
            for wanted in map(Requirement, self.needs.wheels)
        )


class Crates(Kind):
    """The fetched crates take the place of Debian's, so a bot's build is the same with either."""

    title = "crates"
    _registry = "/usr/share/cargo/registry"
    inventory = f"""cd project && rm Cargo.lock
cargo generate-lockfile --offline --config 'source.crates-io.replace-with="image"' \\
  --config 'source.image.directory="{_registry}"' && echo all there"""
    # Without a lock, the newest versions that this compiler can build.
    _cargo = "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback CARGO_NET_RETRY=2 cargo --quiet"
    resolve = f"cd project\n{_cargo} update --workspace\ncat Cargo.lock"
    fetch = f"cd project\n{_cargo} vendor --respect-source-config --versioned-dirs ../out/crates\ncd .."
    culprit = r"(?:package named|package name:|requirement|version for) `([\w-]+)"
    layer = Layer(
        _LABELS,
        "/opt",
        f"rm -rf {_registry} precompiled; mkdir -p /usr/share/cargo; ln -s /opt/crates {_registry}",
    )

    def names(self) -> list[str]:
        return sorted({crate.name for crate in self.needs.crates})

    def files(self, names: Sequence[str], pins: Sequence[str] = ()) -> dict[str, str]:
        crates = [crate for crate in self.needs.crates if crate.name in names]
        project = stand_in_project(crates, pins or self.needs.locked_crates)
        return {f"project/{name}": text for name, text in project.items()}

    def pins_in(self, output: str) -> list[str]:
        return list(locked_crates(output.encode()))


class DebianPackages(Kind):
    """Their install scripts run as root, but in another container, which has no network."""

    title = "Debian packages"
    inventory = (
        "for name in $(cat wanted); do dpkg -s $name | grep -q '^Status.* installed'; done; echo all there"
    )
    _apt = f"""mkdir -p lists/partial cache/archives/partial out/debs/partial
cat >apt.conf <<END
Dir::State::Lists "$PWD/lists"; Dir::Cache "$PWD/cache"; Dir::Cache::Archives "$PWD/out/debs";
Debug::NoLocking "true"; APT::Install-Recommends "false"; APT::Cmd::Pattern-Only "true";
Acquire::https::CaInfo "$SSL_CERT_FILE"; Acquire::Languages "none"; Acquire::Retries "2";
END
if [ -n "$MIRROR" ] && grep -q {SUITE} /etc/os-release; then
  echo "deb $MIRROR {SUITE} main" >mirror.list
  echo "Dir::Etc::SourceList \\"$PWD/mirror.list\\"; Dir::Etc::SourceParts \\"-\\";" >>apt.conf
fi
export APT_CONFIG=$PWD/apt.conf
apt-get update -qq --error-on=any >&2
"""
    resolve = f"{_apt}apt-get install -qq --simulate --no-remove -- $(cat wanted)"
    # Debian keeps only the newest version of a package, so a pin can outlive it.
    fetch = f"""{_apt}apt-get install -qq --simulate -- $(cat pins) >/dev/null || cp wanted pins
apt-get install -qq --download-only --no-remove -- $(cat pins)
find out/debs -name '*.deb' -exec dpkg-deb --field {{}} Installed-Size ';' >sizes
awk -v mb="$(cat most_mb)" '(kb += $1) > mb * 1024 {{ print "No space left"; exit 1 }}' sizes"""
    culprit = r"(?:locate package |Package ')([a-z0-9+.-]+)"
    layer = Layer(
        _LABELS,
        "/opt",
        "mkdir -p /usr/share/man/man1; find debs -name '*.deb' | sed 's|^|./|' | DEBIAN_FRONTEND=noninteractive"
        " xargs -r apt-get install -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io; rm -r debs",
    )

    def names(self) -> list[str]:
        return list(self.needs.debian)

    def files(self, names: Sequence[str], pins: Sequence[str] = ()) -> dict[str, str]:
        return {"wanted": "\n".join(names), "pins": "\n".join(pins)}

    def pins_in(self, output: str) -> list[str]:
        found = re.findall(r"(?m)^Inst ([a-z0-9][a-z0-9+.-]+) (?:\[\S+\] )?\(([\w.+:~-]+)", output)
        return ["=".join(pin) for pin in found]
