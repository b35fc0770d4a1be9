"""How each kind of package is resolved, fetched and installed: wheels, crates and Debian's packages."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

import attrs
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from referee.bots.recipes.cargo import locked_crates, stand_in_project
from referee.bots.recipes.code import listed
from referee.bots.recipes.needs import Crate, Needs
from referee.sandbox.docker.images.base import IMAGE_LABEL
from referee.sandbox.docker.images.debootstrap import SUITE
from referee.sandbox.docker.images.layers import Layer
from referee.sandbox.docker.packages.fetch import REFUSED, TOO_LARGE

_LABELS = {IMAGE_LABEL: "packages"}


@attrs.frozen
class Kind(ABC):
    """Scripts start in a folder with `files`. Pins are NAME=VERSION.

    apt has a step that only asks the mirror, and one that only judges. uv and Cargo do both in one, and there a
    request that failed overrules the judgement.
    """

    needs: Needs

    title = ""
    inventory = ""  # runs with no network, for `is_provided`
    resolve = ""  # prints what `pins_in` reads
    fetch = ""  # leaves the pinned packages in the folder `out`
    culprit = ""
    layer = Layer(_LABELS, "/opt")
    staple = Needs(("base-files",), ("uv",), (Crate("libc", "*"),))  # what every registry has

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def files(self, names: Sequence[str], pins: Sequence[str] = ()) -> dict[str, str]: ...

    @abstractmethod
    def pins_in(self, output: str) -> list[str]: ...

    def is_provided(self, inventory: str) -> bool:
        """Whether the language's own image has all that is needed."""
        return inventory.strip() == "all there"

    def remarks(self, pins: Sequence[str]) -> list[str]:
        """What the bot's author should know of these pins."""
        return []


class Wheels(Kind):
    title = "Python packages"
    inventory = (
        "python3 -I -c 'import importlib.metadata as m\n"
        'for each in m.distributions(): print(each.metadata["Name"], each.version)\''
    )
    # uv exits with 2 for an error of its own or of the network, and for a list that it cannot read. It tells of an
    # index that refuses its login only when it keeps to the first index that has a package.
    _uv = f"""export UV_NO_WRAP=1
uv() {{ /opt/uv/uv --no-config --no-python-downloads --quiet pip "$@" --python python3 --only-binary :all: 2>log; }}
judge() {{
  status=$?; cat log >&2
  [ $status = 1 ] && ! grep -qE '^(error|  cause): Failed to fetch' log || exit 1
  uv compile --index-strategy first-index wanted >/dev/null || ! grep '^hint: An index .*40[13]' log >&2 || exit 1
  exit {REFUSED}
}}
"""
    resolve = f"""{_uv}uv compile --no-index wanted >/dev/null || [ $? = 1 ] || {{ cat log >&2; exit {REFUSED}; }}
uv compile --no-header --no-annotate wanted -o got || judge
cat got"""
    # Python reads the .pth files only of a folder that it is told is a site.
    # The bot cannot write, so without bytecode it would compile every module at every start.
    fetch = f"""{_uv}uv install --no-deps --target out/wheels -r pins || judge
echo 'import site; site.addsitedir("/opt/wheels")' >>out/wheels/sitecustomize.py
python3 -I -m compileall -qq -x '/tests/' out/wheels || true"""
    culprit = r"(?:you require |`wanted` at position.*\n.*\n +)([a-z0-9-]+)"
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
    # Without a lock, or with one that is too new, the newest versions that this compiler can build.
    _cargo = "export CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback CARGO_NET_RETRY=2\ncd project"
    resolve = f"""{_cargo}
if ! cargo --quiet update --workspace 2>log; then
  cat log >&2; grep -q '^error: failed to get ' log || exit {REFUSED}; exit 1
fi
if cargo update --dry-run 2>&1 | grep -q Downgrading; then cargo --quiet update; fi
cat Cargo.lock"""
    fetch = f"{_cargo}\ncargo --quiet vendor --respect-source-config --versioned-dirs ../out/crates\ncd .."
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

    def remarks(self, pins: Sequence[str]) -> list[str]:
        locked = {pin.partition("=")[0] for pin in self.needs.locked_crates}
        moved = [
            pin for pin in pins if pin.partition("=")[0] in locked and pin not in self.needs.locked_crates
        ]
        problem = "Cargo.lock has versions that our Rust cannot build, so its crates were resolved again"
        return [f"{problem}: {listed(moved)}."] if moved else []


class DebianPackages(Kind):
    """Their install scripts run as root, but in another container, which has no network."""

    title = "Debian packages"
    inventory = (
        "for name in $(cat wanted); do dpkg -s $name | grep -q '^Status.* installed'; done; echo all there"
    )
    # The host's mirror, with its security updates if it has them, or else the image's own sources. The image may
    # hold a newer libc than the mirror, and headers must match it, so the mirror's version always wins.
    _apt = f"""mkdir -p lists/partial cache/archives/partial out/debs/partial
cat >apt.conf <<END
Dir::State::Lists "$PWD/lists"; Dir::Cache "$PWD/cache"; Dir::Cache::Archives "$PWD/out/debs";
Debug::NoLocking "true"; APT::Install-Recommends "false"; APT::Cmd::Pattern-Only "true";
Acquire::https::CaInfo "$SSL_CERT_FILE"; Acquire::Languages "none"; Acquire::Retries "2";
END
cat apt.conf - >mirror.conf <<END
Dir::Etc::SourceList "$PWD/mirror.list"; Dir::Etc::SourceParts "-"; Dir::Etc::Preferences "$PWD/preferences";
END
printf 'Package: *\\nPin: release o=Debian\\nPin-Priority: 1001\\n' >preferences
update() {{
  export APT_CONFIG=$PWD/$1.conf
  apt-get update -qq --error-on=any >>log 2>&1 && apt-get indextargets | grep -q .
}}
mirror() {{
  [ -n "$MIRROR" ] && grep -q {SUITE} /etc/os-release && printf 'deb %s main\\n' "$@" >mirror.list && update mirror
}}
{{ [ -n "$SECURITY" ] && mirror "$MIRROR {SUITE}" "$SECURITY {SUITE}-security"; }} || mirror "$MIRROR {SUITE}" ||
  update apt || {{ cat log >&2; echo "apt has no list of packages." >&2; exit 1; }}
install="apt-get install -qq --no-remove --allow-downgrades"
"""
    resolve = f"{_apt}$install --simulate -- $(cat wanted) || exit {REFUSED}"
    fetch = f"""{_apt}$install --simulate -- $(cat pins) >/dev/null || exit {REFUSED}
$install --download-only -- $(cat pins)
find out/debs -name '*.deb' -exec dpkg-deb --field {{}} Installed-Size ';' >sizes
awk -v mb="$(cat most_mb)" '(kb += $1) > mb * 1024 {{ exit {TOO_LARGE} }}' sizes"""
    culprit = r"(?:locate package |Package ')([a-z0-9+.-]+)"
    layer = Layer(
        _LABELS,
        "/opt",
        "mkdir -p /usr/share/man/man1; find debs -name '*.deb' | sed 's|^|./|' | DEBIAN_FRONTEND=noninteractive"
        " xargs -r apt-get install -qq --no-install-recommends --allow-downgrades"
        " -o Dpkg::Options::=--force-unsafe-io; rm -r debs",
    )

    def names(self) -> list[str]:
        return list(self.needs.debian)

    def files(self, names: Sequence[str], pins: Sequence[str] = ()) -> dict[str, str]:
        return {"wanted": "\n".join(names), "pins": "\n".join(pins)}

    def pins_in(self, output: str) -> list[str]:
        found = re.findall(r"(?m)^Inst ([a-z0-9][a-z0-9+.-]+) (?:\[\S+\] )?\(([\w.+:~-]+)", output)
        return ["=".join(pin) for pin in found]
