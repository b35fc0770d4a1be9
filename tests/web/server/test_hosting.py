"""The hosting guide's own unit and nginx block, and a whole contest behind them."""

import http.client
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

from referee.ladder.file import load_ladder
from referee.store.results import open_store
from referee.web.site.addresses import slug
from referee.web.site.pages import Site
from tests.conftest import missing
from tests.ladders import SHORT_GAME, referee, write_ladder
from tests.web.server.servers import PATIENT, Server, bot, eventually, season, serving
from tests.web.site.replay_pages import unpacked_text

pytestmark = pytest.mark.slow
CODE = "plum otter fiddle"
SECRET = "7919"  # on the cards of the final


def from_the_guide(language, replacements):
    guide = (Path(__file__).parents[3] / "docs" / "hosting.md").read_text()
    [block] = re.findall(f"```{language}\n(.*?)```", guide, re.DOTALL)
    for old, new in replacements.items():
        assert old in block
        block = block.replace(old, str(new))
    return block


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or missing(f"{name} is not installed")


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = tmp_path / "referee.service"
    unit.write_text(from_the_guide("ini", {"/opt/referee/bin/referee": f"{sys.executable} -m referee"}))
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


class BehindNginx(Server):
    """The same server, over TLS and below /cup/."""

    def __init__(self, port, certificate):
        self.port, self.certificate, self.url = port, certificate, f"https://localhost:{port}"

    def connect(self):
        trusting = ssl.create_default_context(cafile=self.certificate)
        return closing(http.client.HTTPSConnection("localhost", self.port, timeout=120, context=trusting))

    def ask(self, path, *arguments, **headers):
        return super().ask(f"/cup{path}", *arguments, **headers)

    def command(self, token, *arguments):
        """The site's address comes last."""
        environment = os.environ | {"REFEREE_TOKEN": token, "SSL_CERT_FILE": str(self.certificate)}
        return referee(*arguments, f"{self.url}/cup/", env=environment)


@contextmanager
def nginx(folder, server):
    stem = folder / "localhost"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{stem}.key"]
    subprocess.run([program("openssl"), "req", "-x509", *subject, *key, "-out", f"{stem}.crt"], check=True)
    with socket.socket() as reserved:  # bound but not listening, which keeps the port for nginx
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        block = from_the_guide(
            "nginx",
            {
                "listen 443": f"listen 127.0.0.1:{port}",
                "/etc/ssl/bots.example.org": stem,
                ":8000": f":{server.port}",
                "location / ": "location /cup/ ",
            },
        )
        scratch = "".join(
            f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}"
            f" http {{ access_log off; {scratch} {block} }}"
        )
        process = subprocess.Popen([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"])
        eventually(lambda: (folder / "pid").exists() or process.poll())
    try:
        yield BehindNginx(port, f"{stem}.crt")
    finally:
        process.terminate()
        process.wait()


def everything(site, file, token):
    """All that a team can get, with the addresses of hidden seasons too."""
    ladder, cookie = load_ladder(file), site.sign_in(token)
    with open_store(ladder.folder) as store:
        paths = list(Site(ladder, store, list(store.seasons()), live=True).paths())
    paths += [
        "team",
        "team/versions/1",
        "api/v1/team",
        "api/v1/uploads/1",
        "api/v1/status",
        "organiser",
        "healthz",
    ]
    for label in ("Heats", "Final", ""):
        paths += [f"api/v1/{kind}?season={label}" for kind in ("games", "logs")]
        paths += [
            f"team/seasons/{slug(label) if label else 'open'}/{page}" for page in ("", "games", "games.jsonl")
        ]
    answers = {path: site.ask(f"/{path}", token=token, cookie=cookie) for path in paths}
    assert {answer.status for answer in answers.values()} <= {200, 401, 404}
    return {path: unpacked_text(answer.text) for path, answer in answers.items()}


def with_the_secret(pages):
    """The number by itself, since a digest may hold any digits."""
    return {path for path, text in pages.items() if re.search(rf"(?<![\w.+/]){SECRET}(?![\w.+/])", text)}


def test_a_contest_runs_behind_nginx_from_sign_up_to_a_final_with_secret_rules(tmp_path):
    def configure(heats, final):
        rules = f"[seasons.rules]\nhand_size = 3\nfood = {[int(SECRET)] * 9}\n"
        seasons = season("Heats", at=heats) + season("Final", 7200, at=final, best=2, hidden=True) + rules
        settings = f'{SHORT_GAME}{PATIENT}[server]\njoin_code = "{CODE}"\nupload_mb = 2\n{seasons}'
        return write_ladder(tmp_path, [], settings, deals=1)

    file, tokens = configure(None, None), {}
    with serving(file) as server, nginx(tmp_path, server) as site:
        # Each bot copies its input to its log, as one that hunts for the rules would.
        (tmp_path / "main.sh").write_bytes(bot().replace(b"do\n", b"do\n    echo $line >&2\n"))
        for team in ("ants", "bees"):
            welcome = site.post_form("/team/sign-up", {"name": team, "code": CODE})
            assert "Secure" in welcome.headers["set-cookie"] and welcome.headers["strict-transport-security"]
            tokens[team] = re.search("ref_[0-9a-f]+", welcome.text)[0]
            site.command(tokens[team], "submit", tmp_path / "main.sh", "--to")
        # Past nginx's own limit of 1 MiB it is still the server that judges.
        assert site.upload(tokens["ants"], bytes(3 << 19), "bot.zip")["state"] == "failed"
        with site.connect() as connection:
            headers = {"Authorization": f"Bearer {tokens['ants']}", "Content-Length": str(3 << 20)}
            connection.request("POST", "/cup/api/v1/uploads", headers=headers)
            assert "limit of 2 MiB" in connection.getresponse().read().decode()
        site.table(tokens)
        assert with_the_secret(everything(site, file, tokens["ants"])) == set()

        configure(heats := datetime.now(UTC), None)
        eventually(lambda: "Season Heats is played" in server.log)
        configure(heats, datetime.now(UTC))
        eventually(lambda: "Season Final is played" in server.log)
        for label in ("Heats", "Final"):
            referee("close", file, "--season", label)
        eventually(lambda: site.ask(f"/seasons/{slug('Heats')}/audit.jsonl").status == 200)
        assert site.ask(f"/seasons/{slug('Final')}/audit.jsonl").status == 404
        assert with_the_secret(everything(site, file, tokens["ants"])) == set()

        referee("release", file, "--season", "Final")
        site.table(tokens, "Final")
        audit = f"seasons/{slug('Final')}/audit.jsonl"
        pages = everything(site, file, tokens["ants"])
        assert with_the_secret(pages) >= {audit, "api/v1/games?season=Final", "api/v1/logs?season=Final"}
        assert audit in pages["index.html"]
        (tmp_path / "audit.jsonl").write_text(site.ask(f"/{audit}").text)
        assert "Verified" in referee("verify", tmp_path / "audit.jsonl").stdout
        got = site.command(tokens["bees"], "games", "--out", tmp_path / "games", "--from")
        assert "Wrote 2 games" in got.stderr
