"""No SAFE over a write that may be hidden, and no HIGH for one call that was traced twice."""

import json

import pytest

from analytics.traces.scan import retry_findings
from formats.errors import BadInput
from formats.traces.policy import parse_policy
from tests.support import local
from tests.traces.wire import (
    POLICY,
    agent,
    analysis_of,
    encoded,
    model,
    otlp,
    span,
    timeline_of,
    tool,
)


def marked(item, **attributes):
    extra = span(1, attributes={key.replace("__", "."): v for key, v in attributes.items()})
    return item | {"attributes": item["attributes"] + extra["attributes"]}


def call(number, parent=1, id_="c1", **options):
    return marked(tool(number, parent, **options), gen_ai__tool__call__id=id_)


def paused(number, how):
    return marked(call(number, result=None, failed=True), pydantic_ai__tool__deferral__name=how)


ADK_PAUSE = json.dumps({"error": "This tool call requires confirmation, please approve or reject."})
REPEATS = {
    "two libraries": ([call(2), call(3, 2)], 1),
    "a client and its server": ([tool(2, 1), span(3, 2), tool(4, 3, '{"invoice":7.0}')], 1),
    "a server that captures nothing": ([tool(2, 1), tool(3, 2, None, None)], 1),
    "a pause for approval": ([paused(2, "ApprovalRequired"), call(3)], 1),
    "a pause in ADK": ([call(2, result=ADK_PAUSE), call(3)], 1),
    "work handed to somebody else": ([paused(2, "CallDeferred"), call(3)], 2),
    "two runs under one id": ([call(2), call(3)], 2),
    "a client that retries": ([call(2), call(3, 2, failed=True), call(4, 2)], 2),
    "a sub-agent that calls it again": ([tool(2, 1), agent(3, 2), tool(4, 3)], 2),
}


@pytest.mark.parametrize("case", REPEATS)
def test_files_and_the_scan_count_the_runs_of_a_tool(case, workspace):
    spans, runs = REPEATS[case]
    trace = otlp(agent(1), *spans)
    found = analysis_of(trace)
    assert found.verdict == ("SAFE" if runs == 1 else "HIGH")
    assert found.tools[0].calls == timeline_of(trace).tool_calls == runs
    local.load(workspace, encoded(trace))
    assert retry_findings(workspace, parse_policy(encoded(POLICY)), 24).high == runs - 1


def test_a_clients_last_result_does_not_excuse_its_earlier_runs():
    outer = call(2, result='{"committed": false}')
    trace = otlp(agent(1), outer, call(3, 2, result=None), call(4, 2, result=None))
    assert analysis_of(trace).verdict == "HIGH"


FOR_TOOLS = {"gen_ai.response.finish_reasons": "tool_calls"}
HIDDEN = {
    "asked for": [model(2, 1, asks="charge")],
    "asked for once more": [model(2, 1, asks="charge"), tool(3, 1), model(4, 1, asks="charge")],
    "only a finish reason": [model(2, 1, extra=FOR_TOOLS)],
    "named after it": [tool(2, 1), span(3, 1, name="billing.charge")],
    "a task of that name": [span(2, 1, {"traceloop.span.kind": "task"}, name="charge")],
    "a tool's attributes": [span(2, 1, {"acme.toolName": "charge"})],
    "a tool's type": [span(2, 1, {"langsmith.span.kind": "tool"})],
    "an unknown operation": [span(2, 1, {"gen_ai.operation.name": "run_tool"})],
    "an MCP request": [span(2, 1, {"mcp.method.name": "tools/call"})],
    "no reply recorded": [model(2, 1, extra={"gen_ai.output.messages": None})],
    "an agent that shows only its requests": [agent(2, 1), span(3, 2, name="POST /v1/pay")],
    "an uncovered tool, asked for twice": [model(2, 1, asks="mail"), model(3, 1, asks="mail")],
    "beside a lesser finding": [
        tool(2, 1, name="mail"),
        tool(3, 1, name="mail"),
        model(4, 1, asks="charge"),
    ],
    "an unread model call": [span(2, 1, {"acme.usage.promptTokens": 5})],
}


@pytest.mark.parametrize("case", HIDDEN)
def test_a_write_that_may_be_hidden_gets_no_safe(case):
    with pytest.raises(BadInput, match="file1: cannot be judged"):
        analysis_of(otlp(agent(1), model(9, 1), *HIDDEN[case]))


def test_a_call_in_one_attempt_does_not_answer_a_request_in_the_next():
    with pytest.raises(BadInput, match="file2: cannot be judged"):
        analysis_of(otlp(tool(1)), otlp(model(1, None, asks="charge", trace=2)))


def test_a_run_that_died_after_an_unrecorded_reply_gets_no_safe():
    silent = {"gen_ai.output.messages": None}
    ended = [model(2, 1, extra=silent), tool(3, 1, name="get_invoice"), model(4, 1, extra=silent)]
    retry = otlp(tool(1, trace=2))
    with pytest.raises(BadInput, match=r"file1: cannot be judged.*never ended"):
        analysis_of(otlp(*ended), retry)
    assert analysis_of(otlp(agent(1), *ended), retry).verdict == "SAFE"


def test_a_seen_duplicate_is_reported_whatever_else_is_hidden():
    found = analysis_of(otlp(agent(1), tool(8, 1), tool(9, 1), *HIDDEN["a tool's type"]))
    assert (found.verdict, found.unread_spans) == ("HIGH", 1)
    assert "may be tool calls" in found.warnings[0]


HARMLESS = {
    "plumbing": [span(2, 1, {"http.url": "http://tools/x", "code.function.name": "f"}, name="GET")],
    "a request inside the call": [tool(2, 1), span(3, 2, name="POST /tool/charge")],
    "a wrapper": [span(2, 1, name="tool charge"), span(3, 2), tool(4, 3)],
    "a read-only tool": [span(2, 1, {"tool.name": "get_invoice"}, name="get_invoice")],
    "a model's own request": [model(2, 1), span(3, 2, {"url.full": "http://m/chat/completions"})],
    "waiting for approval": [model(2, 1, asks="charge"), paused(3, "ApprovalRequired")],
    "approved later": [model(2, 1, asks="charge"), tool(3, trace=2)],
}


@pytest.mark.parametrize("case", HARMLESS)
def test_what_hides_no_write_is_safe(case):
    assert analysis_of(otlp(agent(1), model(9, 1), *HARMLESS[case])).verdict == "SAFE"


ARGUMENTS = {"invoice": 7}
RUN_BY_PROVIDER = {
    "GenAI": {"type": "server_tool_call", "server_tool_call": {"arguments": ARGUMENTS}},
    "Anthropic": {"type": "mcp_tool_use", "input": ARGUMENTS},
    "OpenAI": {"type": "mcp_call", "arguments": json.dumps(ARGUMENTS), "output": "ok"},
    "Vercel": {"type": "tool-call", "input": ARGUMENTS, "providerExecuted": True},
    "Inspect": {"type": "tool_use", "tool_type": "mcp_call", "arguments": json.dumps(ARGUMENTS)},
}


@pytest.mark.parametrize("dialect", RUN_BY_PROVIDER)
def test_a_tool_that_the_provider_ran_is_a_call(dialect):
    def answered(number, parent, id_, **options):
        part = RUN_BY_PROVIDER[dialect] | {"name": "charge", "id": id_}
        reply = json.dumps([{"role": "assistant", "parts": [part]}])
        return model(number, parent, extra={"gen_ai.output.messages": reply}, **options)

    once = [agent(1), answered(2, 1, "a"), answered(3, 2, "a", at=2)]  # by two libraries
    assert analysis_of(otlp(*once)).verdict == "SAFE"
    assert analysis_of(otlp(*once, answered(4, 1, "b"))).verdict == "HIGH"


@pytest.mark.parametrize(
    ("earlier", "later", "verdict"),
    [
        (("mail", '{"to": "ada"}'), ("mail", '{"to": "ada"}'), "MEDIUM"),
        (("mail", '{"to": "ada"}'), ("mail", '{"to": "bob"}'), "SAFE"),
        (("mail", None), ("mail", '{"to": "bob"}'), "MEDIUM"),
        (("mail", '{"case_id": 1, "say": "a"}'), ("mail", '{"case_id": 1, "say": "b"}'), "MEDIUM"),
        (("charge", '{"invoice": 7}'), ("billing__Charge", '{"invoice": 7, "x": 1}'), "MEDIUM"),
        (("charge", '{"invoice": 7}'), ("billing__Charge", '{"invoice": 8}'), "SAFE"),
    ],
)
def test_a_tool_that_the_policy_does_not_cover_may_be_a_write(earlier, later, verdict):
    attempts = (
        otlp(tool(n, None, given, name=name)) for n, (name, given) in enumerate((earlier, later), 1)
    )
    found = analysis_of(*attempts)
    assert found.verdict == verdict
    for finding in found.findings:
        assert (finding.tool, finding.code) == (later[0], "NOT_COVERED")
        assert "The nearest name that it covers is" in finding.message


def test_unread_spans_are_counted_and_lookalikes_are_warned_of():
    steps = [span(2, 1, name="GET"), span(3, 1, name="llm"), span(4, 1, {"tool.args": "{}"})]
    timeline = timeline_of(otlp(agent(1), *steps))
    assert vars(timeline.unread) == {"spans": 3, "like_model_calls": 1, "like_tool_calls": 1}
    assert ["model calls" in timeline.warnings[0], "tool calls" in timeline.warnings[1]] == [
        True,
        True,
    ]
    assert timeline_of(otlp(agent(1), steps[0])).warnings == []


@pytest.mark.parametrize(
    ("earlier", "later", "verdict"),
    [
        ({}, {"name": "bill_customer"}, "MEDIUM"),
        ({"name": "bill_customer"}, {}, "MEDIUM"),
        ({}, {"name": "bill_customer", "arguments": '{"invoice": "7"}'}, "MEDIUM"),
        ({}, {"name": "bill_customer", "arguments": '{"invoice": 8}'}, "SAFE"),
        ({"arguments": "{}"}, {"name": "bill_customer", "arguments": "{}"}, "SAFE"),
        ({"result": '{"committed": false}'}, {"name": "bill_customer"}, "SAFE"),
        ({}, {"name": "bill_customer", "result": "already_processed"}, "SAFE"),
        ({}, {"name": "get_invoice"}, "SAFE"),
    ],
)
def test_a_retry_may_give_a_writes_arguments_to_another_tool(earlier, later, verdict):
    found = analysis_of(otlp(tool(1, **earlier)), otlp(tool(2, **later)))
    assert found.verdict == verdict
    assert all("does not cover bill_customer" in one.message for one in found.findings)
    assert analysis_of(otlp(tool(1, **earlier), tool(2, **later))).verdict == "SAFE"


@pytest.mark.parametrize(("name", "verdict"), [("charge", "HIGH"), ("mail", "MEDIUM")])
def test_a_number_in_quotes_is_the_same_operation(name, verdict):
    given = ('{"invoice": 7}', '{"invoice": 8}', '{"invoice": "7"}')
    attempts = (otlp(tool(n, None, one, name=name)) for n, one in enumerate(given, 1))
    assert analysis_of(*attempts).verdict == verdict
