"""Who may see and do what, and how bad requests are refused. One server serves them all."""

import http.server
import io
import json
import os
import socket
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress

import h2.connection
import pytest

from referee.bots.files.intake import read_submission
from referee.bots.files.limits import MIB
from tests.ladders import SHORT_GAME, referee, write_ladder
from tests.web.server.servers import BROKEN, PATIENT, add_teams, bot, eventually, serving, tokens_of

TEAMS = "ants bees gone lost eager large odd slow tidy".split()  # noqa: SIM905
PAGES = [
    "/team",
    "/team/versions/1",
    "/team/versions/2",
    "/team/seasons/open/",
    "/team/seasons/open/games",
    "/team/seasons/open/games.jsonl",
]
API = ["/api/v1/team", "/api/v1/uploads/1", "/api/v1/uploads/2", "/api/v1/games", "/api/v1/logs"]
OTHERS = [
    "/api/v1/uploads/1/games",
    "/team/versions/1/games.jsonl",
    "/team/versions/1/replay",
    "/team/seasons/open/games/0-0-0",
    "/team/seasons/open/games/0-0-0/replay",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = f"{SHORT_GAME}{PATIENT}[server]\nupload_mb = 1\nuploads_per_hour = 3\n"
    file = write_ladder(tmp_path_factory.mktemp("access"), house=["random"], extra=settings, deals=1)
    with serving(file) as server:
        server.tokens = add_teams(file, *TEAMS)
        server.upload(server.tokens["bees"], bot("private to bees"))
        server.upload(server.tokens["ants"], bot("private to ants"))
        server.enter(server.tokens["ants"], b"echo private to ants, too\n")
        server.table(["random", "ants", "bees"])
        yield server


def private_answers(server, token=None, cookie=""):
    return [
        *(server.ask(path, token=token) for path in API + OTHERS[:1]),
        server.ask("/api/v1/uploads?name=main.sh", bot(), token),
        *(server.ask(path, cookie=cookie) for path in PAGES + OTHERS[1:]),
        server.post_file(bot(), cookie=cookie),
        server.post_form("/team/sign-out", {}, cookie=cookie),
        server.post_form("/team/sign-in", {"token": token or ""}),
    ]


@pytest.mark.parametrize(
    "token, cookie",
    [(None, ""), ("ref_" + "0" * 48, "referee_session=0"), ("\xe9' OR 1=1 --", "referee_session")],
)
@pytest.mark.slow
def test_private_routes_refuse_a_missing_or_wrong_token(server, token, cookie):
    answers = private_answers(server, token, cookie)
    assert {answer.status for answer in answers} == {401}
    assert not any("ants" in answer.text for answer in answers)


@pytest.mark.parametrize("command, team", [("revoke", "gone"), ("reissue", "lost")])
def test_an_ended_token_and_its_sessions_stop_working_at_once(server, command, team):
    token = server.tokens[team]
    cookie = server.sign_in(token)
    assert server.ask("/team", cookie=cookie).status == 200
    output = referee("teams", command, server.file, team)
    assert {answer.status for answer in private_answers(server, token, cookie)} == {401}
    for new in tokens_of(output).values():
        assert server.ask("/api/v1/team", token=new).json["team"] == team


def test_a_team_sees_its_own_and_nothing_of_anothers(server):
    def everything(team):
        token, cookie = server.tokens[team], server.sign_in(server.tokens[team])
        answers = [server.ask(f"{path}?team=ants", token=token, cookie=cookie) for path in API + PAGES]
        return [answer.status for answer in answers], "".join(answer.text for answer in answers)

    statuses, text = everything("ants")
    assert set(statuses) == {200}
    assert "private to ants\n" in text.replace("</pre>", "\n") and "private to ants, too" in text
    statuses, text = everything("bees")
    assert statuses == [200, 200, 404, 200, 200, 200, 200, 404, 200, 200, 200]
    assert "private to bees" in text and "private to ants" not in text


def test_signing_out_ends_the_session(server):
    cookie = server.sign_in(server.tokens["bees"])
    assert server.post_form("/team/sign-out", {}, cookie=cookie).status == 303
    assert server.ask("/team", cookie=cookie).status == 401


def test_no_token_or_session_is_stored(server):
    secrets = [*server.tokens.values(), server.sign_in(server.tokens["bees"]).partition("=")[2]]
    stored = b"".join(path.read_bytes() for path in server.file.with_suffix(".results").glob("*.sqlite*"))
    assert b"bees" in stored
    assert not any(secret.encode() in stored for secret in secrets)


def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_connections(server):
    over_tls = {"origin": "https://bots.example.org", "sec_fetch_site": "same-origin"}
    cookie = server.post_form("/team/sign-in", {"token": server.tokens["bees"]}, **over_tls).headers[
        "set-cookie"
    ]
    assert {"httponly", "samesite=strict", "secure"} <= set(cookie.lower().split("; "))
    assert server.ask("/api/v1/team", cookie=cookie).status == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"origin": ""},
        {"origin": "http://["},
        {"sec_fetch_site": "cross-site"},
        {"sec_fetch_site": "same-site"},
    ],
)
def test_forms_from_other_sites_are_refused(server, headers):
    token = server.tokens["bees"]
    cookie = server.sign_in(token)
    assert server.post_file(bot(), cookie=cookie, **headers).status == 403
    assert server.post_form("/team/sign-in", {"token": token}, **headers).status == 403
    assert server.post_form("/team/sign-out", {}, cookie=cookie, **headers).status == 403
    assert len(server.ask("/api/v1/team", token=token).json["uploads"]) == 1


@pytest.mark.parametrize("path", ["/", "/team", "/api/v1/team", "/nowhere", "/assets/team.js"])
def test_every_answer_has_the_security_headers(server, path):
    headers = server.ask(path).headers
    assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"
    assert headers.get_all("cache-control") in (["no-store"], ["no-cache"])


@pytest.mark.parametrize(
    "path", ["/../ladder.toml", "/teams.sqlite", "/assets/%2e%2e/app.py", "/sources/", "/%00"]
)
def test_only_pages_are_served(server, path):
    assert server.ask(path).status == 404


def test_an_unchanged_page_is_not_sent_again(server):
    etag = server.ask("/assets/site.css").headers["etag"]
    assert server.ask("/assets/site.css", if_none_match=etag).status == 304


def begin_upload(server, connection, team, form=False, **headers):
    """Sends only the head of a request."""
    token = server.tokens[team]
    connection.putrequest("POST", "/team/uploads" if form else "/api/v1/uploads?name=main.sh")
    headers |= {"Authorization": f"Bearer {token}", "Cookie": server.sign_in(token), "Origin": server.url}
    for name, value in (headers | {"Content-Type": "multipart/form-data; boundary=b"}).items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()


@pytest.mark.parametrize("form", [False, True])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_upload_is_refused_before_it_has_ended(server, form, chunked):
    with server.connect() as connection:
        if chunked:
            begin_upload(server, connection, "large", form, transfer_encoding="chunked")
            start = b'--b\r\nContent-Disposition: form-data; name="bot"; filename="main.sh"\r\n\r\n'
            for chunk in (start, bytes(MIB + 5000)):
                connection.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        else:
            begin_upload(server, connection, "large", form, content_length=str(2 * MIB))
        answer = connection.getresponse()
        assert answer.status == 413
        assert "limit of 1 MiB" in answer.read().decode()
    assert server.ask("/api/v1/team", token=server.tokens["large"]).json["uploads"] == []


def test_a_client_that_keeps_sending_still_gets_its_refusal(server):
    assert server.ask("/api/v1/uploads", bytes(16 * MIB), server.tokens["large"]).status == 413


def test_uploads_past_the_rate_are_refused_unread_and_only_for_that_team(server):
    for _ in range(3):
        server.upload(server.tokens["eager"], b"", "empty.zip")
    with server.connect() as connection:
        begin_upload(server, connection, "eager", content_length="100")
        answer = connection.getresponse()
        assert (answer.status, 3000 < int(answer.headers["retry-after"]) <= 3600) == (429, True)
        assert "3 uploads for this hour" in answer.read().decode()
    assert server.upload(server.tokens["odd"], b"not a zip", "bot.zip")["state"] == "failed"


def test_a_half_sent_upload_holds_up_only_its_team_and_dies_with_its_token(server):
    token = server.tokens["slow"]
    with server.connect() as connection:
        begin_upload(server, connection, "slow", content_length=str(len(BROKEN)))
        eventually(lambda: any((server.file.with_suffix(".results") / "server" / "spool").iterdir()))
        assert server.ask("/api/v1/uploads", BROKEN, token).status == 429
        assert server.ask("/standings.json").status == 200
        token = tokens_of(referee("teams", "reissue", server.file, "slow"))["slow"]
        connection.send(BROKEN)
        assert connection.getresponse().status == 401
    assert server.ask("/api/v1/team", token=token).json["uploads"] == []


def test_bad_forms_and_file_names_are_explained(server):
    cookie = server.sign_in(server.tokens["odd"])
    for name in ("", "..", "a/", "x" * 300):
        assert server.post_file(bot(), name, cookie=cookie).status == 400
    assert "No file came" in server.post_form("/team/uploads", {"bot": "text"}, cookie=cookie).text
    garbled = {"content_type": "multipart/form-data; boundary=b", "origin": server.url, "cookie": cookie}
    assert server.ask("/team/uploads", b"no form", **garbled).status == 400
    assert server.ask("/api/v1/uploads?name=%00", b"", server.tokens["odd"]).status == 400
    assert server.ask(f"/api/v1/uploads/{'9' * 5000}", token=server.tokens["odd"]).status == 404


def test_an_upload_cannot_name_itself_or_raise_its_limits(server):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("random/main.sh", bot())
        packed.writestr("random/bot.toml", 'name = "random"\nhouse = true\n[limits]\nmove_ms = 99999\n')
    upload = server.enter(server.tokens["odd"], archive.getvalue(), "../random.zip")
    assert (upload["team"], upload["state"]) == ("odd", "failed")
    assert "house: unknown key" in upload["steps"][0]["detail"]


def test_a_malformed_request_does_not_end_another_connection(server):
    client = h2.connection.H2Connection()
    client.initiate_connection()
    client.send_headers(1, {":method": "GET", ":scheme": "http", ":authority": "a", ":path": "/\xe9"}.items())
    with server.connect() as bystander:
        for request in (b"\xff\xfe nonsense\r\n\r\n", client.data_to_send()):
            bystander.request("GET", "/standings.json")
            assert json.load(bystander.getresponse())["standings"] is not None
            with socket.create_connection(("127.0.0.1", server.port)) as rogue, suppress(ConnectionError):
                rogue.sendall(request)
                while rogue.recv(4096):
                    pass
        eventually(lambda: "A connection failed" in server.log, seconds=20)
        bystander.request("GET", "/standings.json")
        assert bystander.getresponse().status == 200


def test_submit_needs_no_server_extra_and_serve_says_what_to_install(server, tmp_path):
    def without_the_extra(*arguments):
        hide = "sys.modules.update(starlette=None, hypercorn=None, python_multipart=None)"
        return subprocess.run(
            [sys.executable, "-c", f"import sys; {hide}; from referee.cli import main; main()", *arguments],
            env=os.environ | {"REFEREE_TOKEN": server.tokens["tidy"]},
            capture_output=True,
            text=True,
        )

    (tmp_path / "main.sh").write_bytes(BROKEN.replace(b"\n", b"\r\n"))
    (tmp_path / ".env").write_bytes(os.urandom(2 * MIB))
    done = without_the_extra("submit", tmp_path, "--to", f"{server.url}/team")
    assert done.returncode == 1, done.stderr
    assert read_submission(tmp_path).digest in done.stdout
    assert "did not answer hello" in done.stdout and "Your team has no passing entry." in done.stdout
    assert "pip install '.[server]'" in without_the_extra("serve", server.file).stderr


@pytest.mark.slow
def test_submit_explains_a_wrong_token_a_large_bot_and_a_wrong_address(server, tmp_path):
    (tmp_path / "main.sh").write_bytes(bot())
    assert "not a team's" in server.submit(tmp_path, "ref_0", status=1).stderr
    assert "Set REFEREE_TOKEN" in referee("submit", tmp_path, "--to", server.url, status=2, input="").stderr
    assert "ref_0" not in referee("submit", tmp_path, "--to", f"{server.url}?token=ref_0", status=2).stderr
    (tmp_path / "table.bin").write_bytes(os.urandom(2 * MIB))
    assert "limit of 1 MiB" in server.submit(tmp_path, server.tokens["tidy"], status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only there does 0.0.0.0 lead to this machine")
def test_a_token_goes_unencrypted_to_another_machine_only_if_that_is_asked_for(server, tmp_path):
    (tmp_path / "main.sh").write_bytes(BROKEN)
    (netrc := tmp_path / ".netrc").write_text("default login someone password unrelated")
    environment = os.environ | {"REFEREE_TOKEN": server.tokens["tidy"], "no_proxy": "*", "NETRC": str(netrc)}
    address = f"http://0.0.0.0:{server.port}"  # our own server, by an address that is not loopback's
    submit = ["submit", tmp_path / "main.sh", "--no-wait", "--to", address]
    for command in (submit, ["games", "--out", tmp_path / "games", "--from", address]):
        assert "--allow-http" in referee(*command, status=2, env=environment).stderr
    assert "Receipt" in referee(*submit, "--allow-http", env=environment).stdout


def test_submit_follows_no_redirect(tmp_path):
    asked = []

    class Redirecting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    (tmp_path / "main.sh").write_bytes(bot())
    with http.server.HTTPServer(("127.0.0.1", 0), Redirecting) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        address, environment = (
            f"http://127.0.0.1:{other.server_port}",
            os.environ | {"REFEREE_TOKEN": "ref_0"},
        )
        done = referee("submit", tmp_path, "--to", address, status=1, env=environment)
        other.shutdown()
    assert asked == ["/api/v1/team"]
    assert "redirects to /elsewhere" in done.stderr


@pytest.mark.slow
def test_the_organiser_sees_who_has_no_passing_entry(server):
    rows = json.loads(referee("teams", "list", server.file, "--missing", "--format", "json").stdout)
    assert {row["team"] for row in rows} | {"gone"} == set(TEAMS) - {"ants", "bees"}
    ants = next(line for line in referee("teams", "list", server.file).stdout.splitlines() if "ants" in line)
    assert "version 1, " in ants and "version 2, failed" in ants


@pytest.mark.slow
def test_a_second_server_leaves_the_folder_and_the_port_alone(server):
    assert "Another run is writing" in referee("serve", server.file, "--port", 0, status=1).stderr
    assert "Choose another --port" in referee("serve", server.file, "--port", server.port, status=1).stderr
