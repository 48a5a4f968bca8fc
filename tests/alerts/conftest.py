import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.tls import self_signed


@contextmanager
def _inbox(tls=None):
    """A local server for Apprise. `.url(name)` is an address, and `.got(name)` what came to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            refused = self.path in server.refusing
            if not refused:
                server.messages.append((self.path, message))
            self.send_response(500 if refused else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.messages, server.refusing = [], set()
        server.url = lambda name="team": f"json://127.0.0.1:{server.server_port}/{name}"
        server.got = lambda name="team": [m for path, m in server.messages if path == f"/{name}"]
        server.titles = lambda name="team": [each["title"] for each in server.got(name)]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def inbox():
    with _inbox() as server:
        yield server


@pytest.fixture
def teams(tmp_path):
    """Stands in for a Workflows webhook, at `.url`."""
    with _inbox(self_signed(tmp_path / "tls.pem")) as server:
        server.url = f"workflows://127.0.0.1:{server.server_port}/flow/signature?verify=no"
        yield server
