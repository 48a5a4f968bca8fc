"""What the shipper's tests put around it."""

import gzip
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from formats.quarantine import parse_bad_line
from formats.records import Collection
from ingest.intake import Outcome
from tests.support.events import collision, jsonl

COLLISIONS = "profiles/dev/sessions/20260511/collision-events.jsonl"


def events(*numbers):
    return jsonl(collision(number, f"r{number}") for number in numbers)


def append(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content)
    return path


def stored(store):
    return sorted(
        json.loads(record.body).get("requestId") for record in store.scan(Collection.EVENTS)
    )


def quarantined(store):
    lines = (parse_bad_line(record.body) for record in store.scan(Collection.QUARANTINE))
    return sorted(lines, key=lambda bad: bad.line)


class Recorder:
    """A destination that, unlike the store, shows a line that was sent twice."""

    name = "recorder"

    def __init__(self):
        self.lines = []

    def deliver(self, batch):
        self.lines += filter(None, batch.lines)
        return Outcome()


@contextmanager
def proxy(api, interfere=lambda body: None, tls=None):
    """Forwards to the service unless `interfere` gives (status, headers, content).

    Gives the server, with its `.url` and the `.seen` requests as (headers, inflated body).
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["Content-Length"]))
            server.seen.append((self.headers, body := gzip.decompress(content)))
            if not (answer := interfere(body)):
                response = api.post(self.path, content=body)
                answer = response.status_code, {}, response.content
            status, headers, content = answer
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def handle(self):
            with suppress(ConnectionError, EOFError):  # the shipper was killed
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.seen = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
