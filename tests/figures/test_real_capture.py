"""TypeAgent's own output, against summaries that were worked out separately."""

import json

import pytest

from tests.support.processes import eventually, service_process, tiebreak_json

pytestmark = pytest.mark.interop

EXPORTS = ["dispatcherlogs.mongo.jsonl", "dispatcherlogs.cosmos.json"]


@pytest.fixture
def capture(shared_data):
    return shared_data / "typeagent"


@pytest.fixture(params=["sqlite", "mongodb"])
def store_setting(request, monkeypatch):
    url = request.getfixturevalue("mongo_url") if request.param == "mongodb" else ""
    monkeypatch.setenv("TIEBREAK_STORE", url)
    return url


def expected(capture, name):
    return json.loads((capture / f"expected-summary-{name}.json").read_text())["experiments"]


def figures(summary):
    """Without the advice that a rate with no denominator carries."""
    text = json.dumps(summary["experiments"])
    return json.loads(text, object_hook=lambda o: {k: v for k, v in o.items() if k != "needs"})


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_alone_and_then_with_the_testers_files(cli, capture, export, store_setting):
    assert cli("import", capture / export, "--json").json["accepted"] == 868
    assert figures(cli("summary", "--json").json) == expected(capture, "database-only")
    assert cli("import", capture / "testers", "--json").json["accepted"] == 141
    assert figures(cli("summary", "--json").json) == expected(capture, "all")
    assert cli("rebuild").code == 0
    assert figures(cli("summary", "--json").json) == expected(capture, "all")


def test_the_testers_files_alone(cli, capture):
    for folder in (capture / "testers").iterdir():
        cli("import", folder, "--tester", folder.name)
    assert figures(cli("summary", "--json").json) == expected(capture, "jsonl-only")


def test_a_running_service_and_the_command_line_share_their_data(home, capture, store_setting):
    with service_process(home, store=store_setting) as service:
        tiebreak_json(home, "import", capture / "testers", store=store_setting)
        for export in EXPORTS:
            service.post("/v1/events", content=(capture / export).read_bytes()).raise_for_status()
        wanted = expected(capture, "all")
        assert figures(tiebreak_json(home, "summary", store=store_setting)) == wanted
        eventually(lambda: figures(service.get("/v1/experiments").json()) == wanted)


@pytest.mark.parametrize("logs", ["otlp-logs.pb", "otel-logs.jsonl"])
def test_otel_logs_supply_denominators_and_no_collision_counts_twice(cli, capture, logs):
    assert cli("import", capture / logs, capture / "testers").code == 0
    experiments = cli("summary", "--json").json["experiments"]
    lines = (capture / "otel-logs.jsonl").read_text().splitlines()
    assert sum(each["requests"] for each in experiments) == sum(
        '"kind":"request"' in x for x in lines
    )
    events = {each["id"]: each["events"] for each in expected(capture, "all")}
    assert {each["id"]: each["events"] for each in experiments} == events
