"""An admin removes one record."""

import json

import pytest

from tests.explore.shapes import action, scan
from tests.support.access import bearer, issue
from tests.support.events import collision, jsonl, logged, otel, request
from tests.support.local import ingest, load, service
from tests.support.routes import route
from tests.traces.wire import otlp, tool

SECRET = "Zebra-crossing"


def test_an_event_goes_with_its_copies_and_stays_away(workspace, cli):
    unwanted = collision(request=f"my {SECRET}")
    twin = collision(candidates=[action("a.x"), action("b.x")])  # agrees on all else
    load(workspace, [unwanted, otel(logged(unwanted)), twin, request()], "ada")

    (found,) = cli("records", "--containing", SECRET.lower(), "--json").json["records"]
    assert cli("label", f"My {SECRET}!", "player.pause", "--author", "rae").code == 0
    assert SECRET in found["excerpt"]
    assert cli("remove", found["id"], "--json").json["removed"] == 2
    assert [each["request"] for each in cli("events", "--json").json["events"]] == ["pause"]
    assert cli("labels", "--json").json["labels"] == []

    # A retry, another uploader, and the database's copy as a pull would bring it.
    again = ingest(workspace.store, [unwanted, logged(unwanted), twin], "bob")
    assert (again.erased, again.accepted) == (2, 1)
    assert cli("remove", found["id"], "--json").json["removed"] == 0

    assert cli("readmit", found["id"]).code == 0
    assert ingest(workspace.store, [unwanted]).accepted == 1


@pytest.mark.parametrize("event", [collision, route])
def test_the_id_that_events_lists_will_do_and_only_for_an_admin(home, workspace, event):
    load(workspace, [event(0, "r1"), event(0, "r2")])
    reader, admin = (bearer(issue(workspace.store, it, it)) for it in ("read", "admin"))
    with service(home) as api:
        gone, kept = api.get("/v1/events", headers=reader).json()["events"]
        assert api.get("/v1/records", headers=reader).status_code == 403
        assert api.delete(f"/v1/records/{gone['id']}", headers=reader).status_code == 403
        assert api.delete(f"/v1/records/{gone['id']}", headers=admin).json()["removed"] == 1
        assert api.get("/v1/events", headers=reader).json()["events"] == [kept]
        assert api.delete(f"/v1/records/{'0' * 44}", headers=admin).status_code == 404


@pytest.mark.parametrize(
    ("content", "listing", "removed"),
    [
        (jsonl([otlp(tool(1, result=SECRET))]), ("traces",), 1),
        (json.dumps(scan({"a|b": SECRET, "a|c": "play"})).encode(), ("scans",), 2),
        (f"{SECRET}\n".encode(), ("quarantine",), 1),
    ],
    ids=["a span", "a whole scan", "a quarantined line"],
)
def test_any_kind_of_record_can_be_removed(workspace, cli, content, listing, removed):
    def listed():
        return [value for value in cli(*listing, "--json").json.values() if type(value) is list]

    ingest(workspace.store, content)
    assert any(listed())
    (found,) = cli("records", "--containing", SECRET, "--json").json["records"]
    assert cli("remove", found["id"], "--json").json["removed"] == removed
    ingest(workspace.store, content)
    assert not any(listed())
    assert cli("records", "--json").json["records"] == []
