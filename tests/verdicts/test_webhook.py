import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from analytics.verdicts.decisions import record_decision
from formats.errors import BadInput, TiebreakError
from tests.support.events import T0
from tests.support.local import load, service
from tests.support.processes import eventually
from tests.verdicts.traffic import traffic
from tiebreak.jobs import verdicts
from tiebreak.jobs.verdicts import announce_changes
from tiebreak.service.app import create_app
from tiebreak.settings import Settings


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.messages.append(message)
            self.send_response(server.status)
            self.send_header("Retry-After", server.retry_after)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.messages, server.retry_after = 200, [], "soon"
        server.url = f"http://127.0.0.1:{server.server_port}/secret-path"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def decide(workspace, kind, note="why"):
    record_decision(workspace.store, workspace.plan, "E1.2", kind, author="owner", note=note)


def test_each_change_is_told_once_by_two_services(home, workspace, hook):
    settings = {"webhook_url": hook.url, "public_url": "https://tiebreak.example/"}
    load(workspace, traffic({"n": 2}))
    with service(home, **settings), service(home, **settings):
        eventually(lambda: len(hook.messages) >= 1)
        decide(workspace, "veto", "<!channel> & co")
        eventually(lambda: len(hook.messages) >= 2)
    announce_changes(workspace, httpx.URL(hook.url), None)  # as after a restart

    assert [(each["previous"], each["verdict"]) for each in hook.messages] == [
        ("no-data", "hold"),
        ("hold", "abort"),
    ]
    assert hook.messages[1]["text"].splitlines() == [
        "*E1.2: abort* (was hold)",
        "It was vetoed by owner: &lt;!channel&gt; &amp; co.",
        "Roll back: `@config collision grammarMatch detect off`",
        "Roll back: `@config collision grammarMatch strategy first-match`",
        'Roll back: `@config collision telemetry experimentId ""`',
        "<https://tiebreak.example/experiment?id=E1.2|See the evidence>",
    ]


def test_a_change_that_was_refused_is_told_later(workspace, hook):
    decide(workspace, "veto")
    hook.status = 500
    with pytest.raises(TiebreakError, match=r"^the webhook answered 500; will retry$"):
        announce_changes(workspace, httpx.URL(hook.url), None)

    hook.status = 200
    announce_changes(workspace, httpx.URL(hook.url), None)

    assert [each["verdict"] for each in hook.messages] == ["abort"]


@pytest.mark.parametrize(
    ("header", "seconds"), [("60", 60), ("Mon, 11 May 2026 12:02:00 GMT", 120), ("9" * 20, 3600)]
)
def test_retry_after_is_waited_out(workspace, hook, monkeypatch, header, seconds):
    def announce(at):
        monkeypatch.setattr(verdicts, "now_ms", lambda: T0 + at * 1000)
        announce_changes(workspace, httpx.URL(hook.url), None)

    decide(workspace, "veto")
    hook.status, hook.retry_after = 429, header
    with pytest.raises(TiebreakError, match="answered 429"):
        announce(0)
    hook.status = 200
    with pytest.raises(TiebreakError, match="asked to wait"):
        announce(seconds - 1)
    assert hook.messages == []

    announce(seconds)
    assert [each["verdict"] for each in hook.messages] == ["abort"]


def test_a_url_without_a_scheme_stops_the_service_from_starting(workspace):
    for url in ("127.0.0.1/hook", "http://h/one https://h/two", "http://h/one,https://h/two"):
        with pytest.raises(BadInput, match="TIEBREAK_WEBHOOK_URL"):
            create_app(Settings(webhook_url=url), workspace)
