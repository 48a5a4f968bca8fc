"""Tiebreak inside the test's own process, which starts far sooner than a new one."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO

import uvicorn

from formats.decoding import decode_stream
from ingest.intake import Outcome, take
from queries import erasing
from tests.support.events import jsonl
from tests.support.processes import client_of, eventually
from tiebreak.cli import main
from tiebreak.service.app import create_app
from tiebreak.settings import Settings


def ingest(store, records, uploader=None):
    """Records, or the bytes of a file, by the same path as `import`."""
    outcome = Outcome()
    for decoded in decode_stream(
        BytesIO(records if isinstance(records, bytes) else jsonl(records))
    ):
        outcome.add(take(store, decoded, uploader, "test"))
    return outcome


def load(workspace, records, uploader=None):
    """Stores records that must all be valid, and refreshes."""
    assert ingest(workspace.store, records, uploader).errors == []
    workspace.refresh()


def forget(workspace, name):
    return erasing.forget(workspace, erasing.find_person(workspace, name))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_cli(monkeypatch, capsys, *args):
    monkeypatch.setattr(sys, "argv", ["tiebreak", *map(str, args)])
    capsys.readouterr()
    code = 0
    try:
        main()
    except SystemExit as exit_:
        code = exit_.code or 0
    return Run(code, *capsys.readouterr())


@contextmanager
def service(home, workspace=None, **settings):
    """The service on a real socket, in a thread. Gives an HTTP client, with its `.workspace`."""
    settings = Settings(**{"home": home, "refresh_seconds": 0.2, "ingest_workers": 0} | settings)
    workspace = workspace or settings.open_workspace()
    server = uvicorn.Server(uvicorn.Config(create_app(settings, workspace), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started or not thread.is_alive())
            assert server.started
            with client_of(port) as client:
                client.workspace = workspace
                yield client
        finally:
            server.should_exit = True
            thread.join()
            workspace.store.close()
