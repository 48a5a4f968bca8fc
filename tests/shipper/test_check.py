"""`tiebreak ship --check`."""

import pytest

from formats.records import Collection
from formats.times import DAY_MS, HOUR_MS, now_ms
from tests.shipper.parts import COLLISIONS, append
from tests.support.access import issue
from tests.support.events import T0, collision, envelope, jsonl, logged, otel, request
from tests.support.local import load, service
from tests.support.processes import free_port
from tiebreak.access.scopes import Scope

NOW = now_ms() - T0


@pytest.fixture
def api(home, workspace, monkeypatch):
    """The shipper has Ada's ingest token."""
    monkeypatch.setenv("TIEBREAK_TOKEN", issue(workspace.store, "Ada", Scope.INGEST))
    monkeypatch.setattr("tiebreak.shipper.check.PATIENCE_SECONDS", 0)
    with service(home, workspace) as client:
        yield client


@pytest.fixture
def check(cli, root, api):
    return lambda *args: cli("ship", root, "--to", api.base_url, "--check", *args)


def problems(run):
    return [each["about"] for each in run.json["problems"]]


def test_it_leads_a_tester_from_nothing_to_everything(root, api, ship, check):
    rated = {"requestId": "r1", "rating": "up"}
    bobs = [request(NOW, "b1", "bob"), logged(collision(NOW + 5, "b1"), "bob")]
    load(api.workspace, [*bobs, envelope("userFeedback", NOW, "bob", requestId="b1", rating="up")])
    append(root / COLLISIONS, jsonl([mine := collision(NOW)]))
    assert problems(check("--json")) == ["shipper", "events", "requests", "ratings"]
    assert api.workspace.store.count(Collection.EVENTS) == 3, "the check sends nothing"
    ship()
    run = check()
    assert (run.code, "arriving: 1 collision" in run.out) == (1, True)
    for command in ("STRUCTURED_LOGS", "agent-cli server stop", "@config log db on"):
        assert command in run.out
    assert len(run.out.splitlines()) <= 24
    append(root / "logs/p1.jsonl", jsonl(map(otel, [request(NOW), logged(mine)])))
    ship()
    assert problems(check("--json")) == ["ratings"]
    load(api.workspace, [request(NOW)])
    run = check("--json")
    assert (run.code, run.json["arrivals"]["ratings"]["state"]) == (0, "ready")
    load(api.workspace, [envelope("userFeedback", NOW + at, **rated) for at in (1, 9000)])
    seen = check("--json", "--tester", "bob").json["arrivals"]
    assert [seen[each]["count"] for each in ("events", "requests", "ratings")] == [1, 1, 1]
    assert (seen["tester"], seen["experiment"]) == ("Ada", "E1.2")


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([request(NOW - 9 * DAY_MS), collision(NOW - 9 * DAY_MS)], "events requests ratings"),
        ([request(NOW - 5 * HOUR_MS, "r0"), collision(NOW)], "requests"),
        ([request(NOW - 2 * DAY_MS, "r0"), otel(request(NOW)), collision(NOW)], "ratings"),
        ([request(NOW), collision(NOW, tag=None)], "experiment"),
    ],
)
def test_what_arrived_once_is_no_good_news(api, check, records, expected):
    load(api.workspace, records, "Ada")
    assert problems(check("--json")) == expected.split()


def test_a_shared_token_shows_nobodys_figures(api, check):
    load(api.workspace, [request(NOW), request(NOW, tester="bob")], "Ada")
    run = check("--json")
    assert (problems(run), run.json["arrivals"]["requests"]["count"]) == (["tester"], 0)


def test_it_names_a_bad_token_and_a_service_that_is_down(cli, root, check, monkeypatch):
    monkeypatch.setenv("TIEBREAK_TOKEN", "tb_wrong")
    assert "set TIEBREAK_TOKEN" in check().out
    run = cli("ship", root, "--to", f"http://127.0.0.1:{free_port()}", "--check")
    assert (run.code, "cannot be reached" in run.out) == (1, True)
