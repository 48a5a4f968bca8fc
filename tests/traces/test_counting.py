"""Calls that are easy to miss, to count twice or to take for failures."""

import gzip
import json
from pathlib import Path

import pytest

from analytics.traces.outline import Outline
from analytics.traces.span_detail import span_detail
from formats.traces.conversation import conversation
from tests.traces import wire
from tests.traces.wire import agent, analysis_of, model, otlp, span, spans_of, timeline_of, tool

PRODUCERS = Path(__file__).parent / "producers"


def figures(*spans):
    found = timeline_of(otlp(*spans))
    return found.model_calls, found.tool_calls, found.total_tokens


def lasting(item, seconds):
    return item | {"endTimeUnixNano": int(item["startTimeUnixNano"]) + seconds * 10**9}


def named(number, parent, name, model_name="m1", **options):
    return model(number, parent, name=name, extra={"gen_ai.request.model": model_name}, **options)


def test_a_call_that_two_libraries_trace_side_by_side_counts_once():
    framework = lasting(named(3, 2, "ChatOpenAI"), 5)
    assert figures(span(1), span(2, 1), framework, named(4, 1, "Completion", "m1-0613")) == (
        1,
        0,
        12,
    )


@pytest.mark.parametrize(
    ("other", "tokens"),
    [
        (named(4, 1, "chat"), 24),
        (named(4, 1, "chat m2", "m2"), 24),
        (named(4, 1, "Completion", tokens=(10, 3)), 25),
        (named(9, 1, "Completion"), 24),
    ],
    ids=["one library", "another model", "other tokens", "afterwards"],
)
def test_calls_in_parallel_stay_two(other, tokens):
    assert figures(span(1), lasting(named(3, 1, "chat"), 5), other) == (2, 0, tokens)


def test_a_handler_that_is_traced_as_a_generation_is_no_call():
    handler = span(1, None, {"langfuse.observation.type": "generation"})
    assert figures(handler, agent(2, 1), model(3, 2)) == (1, 0, 12)


def claude(number, parent, kind, **fields):
    return span(number, parent, fields, name=f"claude_code.{kind}")


def test_the_claude_agent_sdk():
    usage = {"model": "c", "input_tokens": 10, "cache_read_tokens": 90, "output_tokens": 5}
    charge = {"tool_name": "charge", "tool_input": '{"invoice": 7}'}
    spans = [
        *(claude(1, None, "interaction"), claude(2, 1, "llm_request", **usage)),
        claude(3, 1, "tool", **charge),
        claude(4, 3, "tool.execution", success="false", error="declined"),
        *(claude(5, 1, "llm_request", **usage), claude(6, 1, "tool", **charge)),
    ]
    assert figures(*spans) == (2, 2, 210)
    (finding,) = analysis_of(otlp(*spans)).findings
    assert (finding.verdict, finding.earlier.error) == ("HIGH", "declined")


def test_a_pause_is_no_failure_and_a_plan_is_no_model_call():
    paused = span(2, 1, name="approve") | {"status": {"code": 2, "message": "GraphInterrupt(())"}}
    usage = {"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 5}
    steps = [
        span(n, 1, {"gen_ai.operation.name": op} | usage)
        for n, op in ((3, "plan"), (4, "fetch_response"))
    ]
    found = timeline_of(otlp(agent(1), paused, *steps))
    assert (found.errors, found.warnings, found.model_calls) == ([], [], 0)


def test_a_prompts_name_is_no_message():
    event = {"name": "gen_ai.user.message", "attributes": wire.pairs({"content": "hi"})}
    call = span(1, None, {"gen_ai.operation.name": "chat", "gen_ai.prompt.name": "router"})
    (read,) = spans_of(otlp(call | {"events": [event]}))
    assert [message.text for message in conversation(read).messages] == ["hi"]


@pytest.mark.parametrize("name", ["route-otel-logs", "route-otel-logs-latest"])
def test_messages_that_come_as_logs_join_their_span(api, name):
    spans, logs = gzip.decompress((PRODUCERS / f"{name}.json.gz").read_bytes()).splitlines()
    call = next(span for span in spans_of(logs, spans) if span.kind == "model")
    for path, body in (("logs", logs), ("traces", spans), ("logs", logs)):
        assert api.post(f"/v1/{path}", json=json.loads(body)).json() == {}
    stored = api.get(f"/v1/traces/{call.trace_id}/spans/{call.span_id}").json()
    assert [message["text"] for message in stored["messages"]] == ["Where is P-7?"]
    assert stored["reply"][0]["toolCalls"][0]["name"] == call.requested[0].name == "track_parcel"


def test_a_search_finds_what_json_escaped_and_a_span_names_its_agent(api):
    trace = otlp(agent(1), tool(2, 1, json.dumps({"city": "Zürich"}), failed=True))
    api.post("/v1/traces", json=trace)
    api.workspace.refresh()
    assert api.get(f"/v1/traces/{1:032x}/spans", params={"search": "zürich"}).json()["total"] == 1
    assert api.get("/v1/traces", params={"search": "timed out"}).json()["total"] == 1
    assert span_detail(Outline(spans_of(trace)), f"{2:016x}").agent == "clerk"


@pytest.mark.interop
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("faults/two-instrumentors-one-call.json", (1, 0, 110)),
        ("traces/public/prism-langfuse-1.json.gz", (1, 0, 1216)),
        ("faults/claude-agent-sdk.json", (2, 2, 330)),
        ("faults/langgraph-paused.json", (1, 0, 110)),
    ],
)
def test_others_traces(shared_data, name, expected):
    found = timeline_of((shared_data / name).read_bytes())
    assert (found.model_calls, found.tool_calls, found.total_tokens, found.errors) == (
        *expected,
        [],
    )


@pytest.mark.interop
@pytest.mark.parametrize(
    ("names", "verdict"),
    [
        ("server-tool", "HIGH"),
        ("http-only-1 http-only-2", None),
        ("renamed-tool-1 renamed-tool-2", "MEDIUM"),
        ("smolagents-twice", "HIGH"),
        ("smolagents-two-orders", "SAFE"),
        ("strands-already-processed", "SAFE"),
        ("strands-not-committed", "SAFE"),
    ],
)
def test_others_retries(cli, shared_data, names, verdict):
    attempts = (shared_data / f"faults/{name}.json" for name in names.split())
    run = cli("analyze-retry", *attempts, "--policy", shared_data / "traces/retry-policy.json")
    assert run.out.split()[:1] == ([verdict] if verdict else [])
    assert run.code == {"HIGH": 3, None: 1}.get(verdict, 0)
