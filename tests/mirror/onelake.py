"""A stand-in for Azure's blob service over a folder. As OneLake does, it refuses batch deletes."""

import re
import threading
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

_REFUSAL = (
    b'{"error":{"code":"BadRequest","message":"Either WorkspaceId or ArtifactId are missing"}}'
)


class _Handler(BaseHTTPRequestHandler):
    @property
    def file(self):
        return self.server.folder / unquote(urlsplit(self.path).path).lstrip("/")

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["If-None-Match"] and self.file.exists():
            return self.answer(409)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(content)
        return self.answer(201, headers=self.server.put_headers)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(400, _REFUSAL)

    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        if "comp" in query:
            return self.answer(
                200, self.listing(query["prefix"][0], query.get("startFrom", [""])[0])
            )
        if not self.file.is_file():
            return self.answer(404)
        content = self.file.read_bytes()
        if not (asked := self.headers["Range"]):
            return self.answer(200, content)
        first, last = map(int, re.findall(r"\d+", asked))
        whole = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
        return self.answer(206, content[first : last + 1], whole)

    do_HEAD = do_GET

    def listing(self, prefix, start):
        paths = (path for path in (self.file / prefix).rglob("*") if path.is_file())
        blobs = (
            f"<Blob><Name>{name}</Name><Properties><Content-Length>{path.stat().st_size}"
            f"</Content-Length><Last-Modified>{formatdate(usegmt=True)}</Last-Modified>"
            "<Content-Type>binary</Content-Type></Properties></Blob>"
            for name, path in sorted((str(path.relative_to(self.file)), path) for path in paths)
            if name >= start
        )
        return f"<EnumerationResults><Blobs>{''.join(blobs)}</Blobs></EnumerationResults>".encode()

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        usual = {
            "Content-Length": len(body),
            "ETag": '"1"',
            "Last-Modified": formatdate(usegmt=True),
        }
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def onelake(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.put_headers = folder, {}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
