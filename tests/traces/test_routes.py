"""Stored spans as an experiment's routes."""

import gzip
import json
from pathlib import Path
from random import Random

import polars as pl
import pytest

from formats.records import Collection
from formats.times import DAY_MS
from queries.erasing import apply_retention
from tests.dashboard.reading import read
from tests.support import local
from tests.traces import wire
from tests.traces.wire import START_NS, agent, otlp, span, tool, turn

PRODUCERS = Path(__file__).parent / "producers"
DAY = DAY_MS // 1000
HI = [("user", "hi")]
COLUMNS = ("experiment", "user", "text", "chosen", "failed", "elapsed_ms", "tokens", "cost_usd")


def request(trace, version="v1", asks="charge", at=0, failed=False, user="ada", **options):
    """Its root ends last, and alone names its version and its user."""
    placed = {"trace": trace, "at": at}
    root = span(1, None, {"service.version": version, "user.id": user}, **placed)
    call = turn(2, 1, HI, asks, extra={"operation.cost": "0.25"}, **placed, **options)
    return [call, *([tool(3, 1, failed=failed, trace=trace, at=at + 1)] if asks else []), root]


def _routes(facts):
    return facts.routes.sort("time", "request_id").select(COLUMNS).collect().rows()


def routes(workspace):
    return workspace.ask(_routes)


def test_a_trace_gives_its_pick_outcome_delay_tokens_and_cost(workspace):
    local.load(workspace, [otlp(*request(1, failed=True), *request(2, asks=""))])
    assert routes(workspace) == [
        ("v1", "ada", "hi", "charge", True, 1000, 12, 0.25),
        ("v1", "ada", "hi", "", False, 1000, 12, 0.25),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_batching_gives_the_same_routes(workspace, seed):
    late = [
        agent(1, trace=9, at=0),
        turn(2, 1, HI, trace=9, at=1),
        turn(3, 1, HI, trace=9, at=3 * DAY),
    ]
    spans = [
        *request(1, at=15 * 3600 - 1, failed=True),
        *request(2, "v2"),
        *request(3, asks=""),
        *late,
    ]
    random = Random(seed)
    for item in random.sample(spans, len(spans)) + spans[:2]:
        local.load(workspace, [otlp(item)])
    piecemeal = routes(workspace)
    workspace.refresh(rebuild=True)
    assert piecemeal == routes(workspace)
    assert [(row[0], row[3], row[4]) for row in piecemeal] == [
        ("v2", "charge", False),
        ("v1", "", False),
        ("untagged", "", False),
        ("v1", "charge", True),
    ]


def test_an_experiment_has_routes_once_any_of_its_calls_has_a_tool(workspace):
    local.load(
        workspace, [otlp(*request(1, asks="", offers=()), *request(2, "chat", "", offers=()))]
    )
    assert routes(workspace) == []
    local.load(workspace, [otlp(*request(3, at=5 * DAY))])
    assert [(row[0], row[3]) for row in routes(workspace)] == [("v1", ""), ("v1", "charge")]


def test_retention_reaches_them(workspace):
    local.load(workspace, [otlp(*request(1), *request(2, at=2 * DAY), *request(3, at=2 * DAY))])
    apply_retention(workspace, 1, START_NS // 10**6 + 2 * DAY_MS + 1)
    workspace.refresh()
    assert len(routes(workspace)) == 2


PLAN = """
format = 1
min_days = 1
{top}
[criteria]
measured = {{ metric = "failure-rate", observed_on = 50 }}
more-failures = {{ metric = "failure-rate", over = "baseline" }}
[[experiments]]
id = "{old}"
point = "router"
strategy = "default"
success = ["measured"]
[[experiments]]
id = "{new}"
point = "router"
strategy = "default"
baseline = "{old}"
success = ["measured"]
abort = ["more-failures"]
"""


@pytest.mark.parametrize(("failing", "verdict"), [(0, "promote"), (60, "abort")])
def test_spans_that_are_posted_get_a_verdict(home, tmp_path, failing, verdict):
    (plan := tmp_path / "plan.toml").write_text(PLAN.format(top="", old="v1", new="v2"))
    spans = [
        item
        for n in range(1, 601)
        for item in request(
            n, f"v{n % 2 + 1}", user=f"u{n}", at=n, failed=n % 2 and n < 2 * failing
        )
    ]
    with local.service(home, plan=plan) as api:
        assert api.post("/v1/traces", json=otlp(*spans)).json() == {}
        api.workspace.refresh()
        assert verdict in json.dumps(api.get("/v1/verdicts/v2").json()["verdict"])
        page = read(api, "/trace", id=f"{1:032x}")
        assert "Route “hi” charge" in page.text
        assert "v2" in read(api, page.link("v2")).text


def test_the_plan_may_name_another_attribute(cli, tmp_path, monkeypatch):
    (traces := tmp_path / "t.json").write_text(
        json.dumps(otlp(*request(1), resource={"arm": "m-2026-05-11"}))
    )
    cli("import", traces)

    def experiments():
        return [found["id"] for found in cli("summary", "--json").json["experiments"]]

    assert experiments() == ["v1"]
    text = PLAN.format(top='experiment_attribute = "arm"', old="a", new="m-2026-05-11")
    (plan := tmp_path / "plan.toml").write_text(text)
    monkeypatch.setenv("TIEBREAK_PLAN", str(plan))
    assert experiments() == ["m-2026-05-11"]


def test_an_experiment_without_content_is_told_the_setting(api):
    call = turn(1, None, [], "charge", extra={"service.version": "v1"})
    api.post("/v1/traces", json=otlp(call))
    api.workspace.refresh()
    for page in (read(api, "/health"), read(api, "/trace", id=f"{1:032x}")):
        assert "The user's message is not recorded" in page.text
        assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY" in page.text


def langfuse_download(user, text):
    call = wire.observation(
        "m", "GENERATION", 1, trace=user, model="m", input=ask(text), output="Hi"
    )
    return {"trace": {"userId": user}, "observations": [call]}


def openai_agents(user, text):
    data = {"type": "generation", "input": ask(text)["messages"], "output": [{"role": "assistant"}]}
    times = {"trace_id": user, "started_at": wire.iso(1), "ended_at": wire.iso(2)}
    offer = {"type": "agent", "name": "clerk", "tools": ["charge"]}
    spans = [{"id": "a", "span_data": offer}, {"id": "m", "parent_id": "a", "span_data": data}]
    trace = {"object": "trace", "id": user, "metadata": {"user_id": user}}
    return {"data": [*(item | times for item in spans), trace]}


def inspect_log(user, text):
    call = wire.generate("m", None, asks=True, user=text)
    return wire.sample(call, id=1, uuid=user, metadata={"user_id": user})


def ask(text):
    return {"messages": [{"role": "user", "content": text}], "tools": [{"name": "charge"}]}


def attribute(name):
    def traced(user, text):
        trace = len(user)
        said = json.dumps({"user_id": user}) if name == "metadata" else user
        root = span(1, None, {name: said}, trace=trace)
        return otlp(turn(2, 1, [("user", text)], "charge", trace=trace), root)

    return traced


NAMING_A_USER = {
    "Langfuse": langfuse_download,
    "OpenAI Agents": openai_agents,
    "Inspect": inspect_log,
    **{
        name: attribute(name)
        for name in (
            *("user.id", "enduser.id", "langfuse.user.id", "mlflow.trace.user", "metadata"),
            *("ai.telemetry.metadata.userId", "traceloop.association.properties.user_id"),
        )
    },
}


@pytest.mark.parametrize("convention", NAMING_A_USER)
def test_forget_and_retention_reach_them_in_every_convention(workspace, home, convention):
    traced = NAMING_A_USER[convention]
    documents = [traced("ada", "a secret"), traced("grace", "hello")]
    local.load(workspace, documents)
    assert {row[1:3] for row in routes(workspace)} == {("ada", "a secret"), ("grace", "hello")}
    local.forget(workspace, "ada")
    local.load(workspace, documents)
    assert [row[1] for row in routes(workspace)] == ["grace"]
    assert not any(b"a secret" in record.body for record in workspace.store.scan(Collection.SPANS))
    assert not any(
        "a secret" in str(pl.read_parquet(file).rows()) for file in home.rglob("*.parquet")
    )
    apply_retention(workspace, 1, START_NS // 10**6 + 3 * DAY_MS)
    workspace.refresh()
    assert routes(workspace) == []


def test_forget_reaches_messages_that_came_as_logs(workspace):
    spans, logs = gzip.decompress((PRODUCERS / "route-otel-logs.json.gz").read_bytes()).splitlines()
    local.load(workspace, logs + b"\n" + spans)
    assert len(routes(workspace)) == 5
    local.forget(workspace, "ada")
    local.load(workspace, logs)
    assert (routes(workspace), workspace.store.count(Collection.SPANS)) == ([], 0)


@pytest.mark.parametrize("top", [agent, span], ids=["the agent", "the root"])
def test_a_run_that_fails_after_a_reply_without_tools_fails_its_last_route(workspace, top):
    again = [*HI, ("assistant", "Hello."), ("user", "bye")]
    local.load(workspace, [otlp(top(1, failed=True), turn(2, 1, HI), turn(3, 1, again))])
    assert [row[2:5] for row in routes(workspace)] == [("hi", "", False), ("bye", "", True)]


@pytest.mark.parametrize("user", [None, "ada"])
def test_advice_on_a_tag_names_only_people(cli, tmp_path, monkeypatch, user):
    (traces := tmp_path / "t.json").write_text(json.dumps(otlp(*request(1, "trial", user=user))))
    (plan := tmp_path / "plan.toml").write_text(PLAN.format(top="", old="v1", new="v2"))
    monkeypatch.setenv("TIEBREAK_PLAN", str(plan))
    cli("import", traces)
    (warning,) = [w for w in cli("verdicts", "--json").json["health"] if w["check"] == "unplanned"]
    assert warning["advice"].endswith(f", or have {user or 'the sender'} correct it.")
