"""Searching, filtering and sorting stored traces, in the CLI, the API and the page."""

import json

import pytest

from tests.dashboard.reading import read, read_csv
from tests.support import local
from tests.traces.wire import POLICY, START_NS, agent, model, otlp, span, tool
from tiebreak.demo.traces_eval import eval_log

TRACES = otlp(
    agent(1, name="Billing clerk", trace=0xA1, at=0),
    model(2, 1, tokens=(90, 10), trace=0xA1, at=1),
    model(3, 2, tokens=(90, 10), trace=0xA1, at=1),  # the same call, traced twice
    tool(4, 1, trace=0xA1, at=2, failed=True),
    agent(1, name="billing retry", trace=0xB2, at=10),
    model(2, 1, tokens=(140, 10), trace=0xB2, at=10),
    tool(3, 1, trace=0xB2, at=11),
    agent(1, name="librarian", trace=0xC3, at=20, failed=True),
    span(2, 1, name="vector search", trace=0xC3, at=28, failed=True),
)
CLERK, RETRY, LIBRARIAN = "Billing clerk", "billing retry", "librarian"


@pytest.fixture
def policy(tmp_path, monkeypatch):
    (path := tmp_path / "policy.json").write_text(json.dumps(POLICY))
    monkeypatch.setenv("TIEBREAK_RETRY_POLICY", str(path))
    return path


@pytest.fixture
def served(home, policy):
    with local.service(home, refresh_seconds=60) as api:
        local.load(api.workspace, [TRACES])
        yield api


def test_the_command_the_route_and_the_page_choose_the_same_traces(cli, served):
    for choices, names in [
        ({}, [LIBRARIAN, RETRY, CLERK]),
        ({"reverse": True}, [CLERK, RETRY, LIBRARIAN]),
        ({"search": " CHARGE  clerk"}, [CLERK]),
        ({"search": "00b2"}, [RETRY]),
        ({"search": "b2"}, []),
        ({"search": ".*"}, []),
        ({"failed": True}, [LIBRARIAN, CLERK]),
        ({"findings": True}, [RETRY, CLERK]),
        ({"findings": True, "failed": True}, [CLERK]),
        ({"sort": "duration"}, [LIBRARIAN, CLERK, RETRY]),
        ({"sort": "tokens"}, [RETRY, CLERK, LIBRARIAN]),
        ({"sort": "tokens", "reverse": True}, [CLERK, RETRY, LIBRARIAN]),
        ({"sort": "errors"}, [LIBRARIAN, CLERK, RETRY]),
        ({"sort": "errors", "search": "nothing"}, []),
        ({"since": START_NS // 10**6 + 10_000}, [LIBRARIAN, RETRY]),
    ]:
        answer = served.get("/v1/traces", params=choices).json()
        assert [trace["name"] for trace in answer["traces"]] == names, choices
        flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in choices.items()]
        assert cli("traces", *flags, "--json").json == answer
        assert [
            row["name"] for row in read_csv(served, "/traces", csv="traces", **choices)
        ] == names


def test_a_trace_is_listed_with_the_counts_of_its_timeline(cli, served):
    *_, clerk = served.get("/v1/traces").json()["traces"]
    counts = ("modelCalls", "toolCalls", "totalTokens", "errors", "error", "findings")
    assert [clerk[name] for name in counts] == [1, 1, 100, 1, "timed out", 1]
    assert "failed: timed out; 1 finding" in cli("traces").out


def test_a_half_written_policy_is_a_warning_where_the_findings_were(cli, served, policy):
    policy.write_text(json.dumps(POLICY)[:40])
    for address in ("/traces", "/traces?findings=true", f"/trace?id={0xA1:032x}"):
        assert (
            "Nothing was scanned, because the retry policy cannot be" in read(served, address).text
        )
    answer = served.get("/v1/traces").json()
    assert {trace["findings"] for trace in answer["traces"]} == {None}
    assert str(policy) in answer["warnings"][0]
    assert served.get("/v1/traces?findings=true").status_code == 400
    assert (cli("traces").code, cli("traces", "--findings").code) == (0, 1)


def test_an_empty_list_names_its_own_cause(api):
    assert "No trace is stored" in read(api, "/traces", since="2030-01-01").text
    local.load(api.workspace, [TRACES])
    page = read(api, "/traces", since="2030-01-01", failed="true")
    assert page.link("Look in all time") == "/traces?failed=true"
    assert "No trace fits these filters" in read(api, "/traces", search="nothing").text
    assert "It is not known which traces" in read(api, "/traces", findings="true").text
    assert "--draft-policy" in read(api, "/traces").text


def test_the_way_back_and_the_neighbours_keep_the_filters(api):
    local.load(
        api.workspace, [otlp(*(agent(1, name=f"job {n}", trace=n, at=n) for n in range(1, 31)))]
    )
    filters = {"search": "job", "reverse": "true"}
    second = read(api, read(api, "/traces", **filters).link("Next"))
    trace = read(api, second.link("job 26"))
    crumb = next(own["href"] for _, own in trace.elements if own.get("class") == "crumb")
    assert crumb == "/traces?search=job&reverse=true&traces-page=2"

    def beside(number, side):
        asked = filters | {"of": f"{number:032x}", "side": side}
        return api.get("/traces/neighbour", params=asked).headers["location"]

    assert beside(25, "next") == second.link("job 26")
    assert beside(1, "previous") == beside(30, "next") == "/traces?search=job&reverse=true"


def test_calls_that_cannot_be_correlated_are_one_finding(cli, served, tmp_path):
    calls = otlp(*(tool(n, None, None, trace=7, at=10**6 + n) for n in range(1, 8)))
    local.load(served.workspace, [calls])
    found = served.get("/v1/retry-findings").json()
    counts = [(f["verdict"], f["repeats"], f["calls"], f["traces"]) for f in found["findings"]]
    assert (found["medium"], counts) == (6, [("HIGH", 1, 2, 2), ("MEDIUM", 6, 7, 1)])
    assert read(served, "/traces").text.count("Cannot correlate") == 1
    assert len(read_csv(served, "/traces", csv="findings")) == 2
    for command in (["retries"], ["analyze-retry", f"{7:032x}"]):
        assert cli(*command).out.count("CANNOT_CORRELATE") == 1


def test_an_inspect_sample_shows_its_task_input_and_score(cli, api):
    local.load(api.workspace, [eval_log(START_NS // 10**6)])
    (trace,) = api.get("/v1/traces?search=photo").json()["traces"]
    sample = trace["sample"]
    assert (sample["task"], sample["id"], sample["scores"]) == (
        "returns_quiz",
        "2",
        {"includes": "I"},
    )
    (failed,) = api.get("/v1/traces?failed=true").json()["traces"]
    assert (failed["sample"]["id"], failed["spans"], failed["errors"]) == ("3", 1, 1)
    pages = read(api, "/traces").text, read(api, "/trace", id=trace["traceId"]).text
    for text in (*pages, cli("traces").out, cli("timeline", trace["traceId"]).out):
        assert all(part in text for part in ("returns_quiz", "no photo needed?", "includes: I"))
