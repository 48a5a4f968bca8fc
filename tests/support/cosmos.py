"""Stand-ins for Azure Cosmos DB on loopback, for the real SDK to talk to."""

import json
import subprocess
import threading
import zlib
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.processes import free_port, program, running

KEY = b64encode(b"a made-up key, which nothing checks").decode()
_RANGES = [
    {"id": "0", "minInclusive": "", "maxExclusive": "7F", "parents": []},
    {"id": "1", "minInclusive": "7F", "maxExclusive": "FF", "parents": []},
]


def connection_string(endpoint, database=None):
    named = f"Database={database};" if database else ""
    return f"AccountEndpoint={endpoint}/;AccountKey={KEY};{named}"


@contextmanager
def cosmos_server():
    """npm's @vercel/cosmosdb-server. Gives its endpoint."""
    port = free_port()
    args = [program("cosmosdb-server"), "--host", "127.0.0.1", "--no-ssl", "--port", port]
    with running(args, stdout=subprocess.PIPE) as process, process.stdout:
        assert b"Ready" in process.stdout.readline()
        yield f"http://127.0.0.1:{port}"


class Gateway(ThreadingHTTPServer):
    """Stands in front of that server, and adds what it lacks.

    That is a change feed over two partition ranges, session tokens, and failures on demand.
    """

    request_queue_size = 64

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = httpx.Client(base_url=upstream, trust_env=False)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.refuse = lambda request: None  # or the status to answer with
        self.consistency = "Session"
        self.lagging = None  # the kind of item that a query sees only with a session token


@contextmanager
def gateway(upstream, tls=None):
    with Gateway(upstream) as server, server.upstream:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.endpoint = server.endpoint.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.route = self.path.rstrip("/")
        self.is_query = "x-ms-documentdb-isquery" in self.headers
        self.is_feed = "a-im" in self.headers and self.route.endswith("/docs")
        self.is_write = self.command != "GET" and not self.is_query
        self.server.requests.append(self)
        if status := self.server.refuse(self):
            self.answer(status, {"message": "refused"}, {"x-ms-retry-after-ms": "5"})
        elif self.route.endswith("/pkranges"):
            self.changes({"PartitionKeyRanges": _RANGES}, "if-none-match" not in self.headers, 1)
        elif self.is_feed:
            self.feed()
        else:
            self.forward()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def feed(self):
        """An item's place in the container stands for its sequence number."""
        items = self.server.upstream.get(self.route).json()["Documents"]
        place = self.headers.get("if-none-match", "0")
        after = len(items) if place == "*" else int(place.strip('"'))
        in_range = int(self.headers["x-ms-documentdb-partitionkeyrangeid"])
        page = [
            item | {"_lsn": lsn}
            for lsn, item in enumerate(items, 1)
            if lsn > after and zlib.crc32(item["id"].encode()) % 2 == in_range
        ][:7]
        self.changes({"Documents": page}, page, page[-1]["_lsn"] if page else len(items))

    def changes(self, body, any_new, lsn):
        self.answer(200 if any_new else 304, body if any_new else None, {"etag": f'"{lsn}"'})

    def forward(self):
        response = self.server.upstream.request(
            self.command, self.path, headers=dict(self.headers), content=self.body
        )
        body = response.json() if response.content else None
        if not self.route:
            body["userConsistencyPolicy"] = {"defaultConsistencyLevel": self.server.consistency}
        if self.is_query and self.server.lagging and "x-ms-session-token" not in self.headers:
            found = body["Documents"]
            body["Documents"] = [each for each in found if each["kind"] != self.server.lagging]
        headers = {name: value for name, value in response.headers.items() if name[:2] == "x-"}
        if self.is_write and self.route.endswith("/docs"):
            headers["x-ms-session-token"] = f"0:-1#{len(self.server.requests)}"
        self.answer(response.status_code, body, headers)

    def answer(self, status, body, headers):
        content = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        framing = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (headers | framing).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
