"""A loopback TCP port in front of the local engine, which a test can cut as a restart would."""

import contextlib
import select
import socket
import threading

import docker


class EngineRelay:
    def __init__(self, tls=None):
        with docker.from_env().api as api:
            self._engine = api._custom_adapter.socket_path
        self._tls = tls
        self._connections = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (
            contextlib.suppress(OSError),
            socket.socket(socket.AF_UNIX) as engine,
            self._tls.wrap_socket(client, server_side=True) if self._tls else client as near,
        ):
            self._connections.append(near)
            engine.connect(self._engine)
            reading = [near, engine]
            while True:
                for source in select.select(reading, [], [])[0]:
                    if data := source.recv(1 << 16):
                        (engine if source is near else near).sendall(data)
                    elif source is near:
                        engine.shutdown(socket.SHUT_WR)
                        reading.remove(near)
                    else:
                        return
