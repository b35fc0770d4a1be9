"""Builds bots from {path: text}, and stands in for a registry on loopback."""

import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import attrs

from referee.bots.recipes.recipe import recipe_for
from referee.sandbox.building import run_to_end
from referee.wire.limits import Limits
from tests.bots.submissions import as_bytes, source_of


async def build(sandbox, files):
    source = source_of(files)
    return await sandbox.build(source, recipe_for(source, sandbox.spec.languages))


def never_built(files):
    return files | {"nonce": secrets.token_hex(8)}


async def output_of(sandbox, program):
    attached = attrs.evolve(
        program, fifos=False
    )  # a FIFO's input cannot be closed before the bot has opened it
    async with sandbox.launch(attached, Limits(), (await sandbox.cores())[-1]) as running:
        finished = await run_to_end(running, b"", 60, 1 << 16)
    assert finished.ending.status == 0, finished.log
    return finished.output.decode().strip()


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = as_bytes(self.server.pages.get(self.path, ""))
        moved = [
            new + self.path[len(old) :] for old, new in self.server.moved.items() if self.path.startswith(old)
        ]
        failing = self.server.status if self.server.failing in self.path else None
        self.send_response(failing or (302 if moved else 200 if self.path in self.server.pages else 404))
        for address in moved:
            self.send_header("Location", address)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """Serves its `pages`, redirects what has `moved`, and lists what it was `asked`.

    If `status` is set, that is the answer for every path with the text `failing` in it.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.pages, server.asked, server.status = {}, [], None
        server.moved, server.failing = {}, ""
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
