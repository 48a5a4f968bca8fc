import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def inbox():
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
        server.messages, server.refusing = [], set()
        server.url = lambda name="team": f"json://127.0.0.1:{server.server_port}/{name}"
        server.got = lambda name="team": [m for path, m in server.messages if path == f"/{name}"]
        server.titles = lambda name="team": [each["title"] for each in server.got(name)]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
