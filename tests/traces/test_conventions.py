"""Each convention and container, on what real libraries emit and on the shapes in their docs."""

import json
from io import BytesIO
from pathlib import Path

import pytest
from backports import zstd
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from analytics.traces.forest import Forest
from analytics.traces.inputs import stored_source
from analytics.traces.model_calls import model_calls
from analytics.traces.timeline import timelines
from analytics.traces.trace_list import list_traces
from formats import otlp as otlp_encodings
from formats.compression import inflated
from formats.errors import BadInput
from formats.traces import messages
from formats.traces.conversation import conversation
from formats.traces.spans import Kind, by_trace, clock_order
from tests.support import local
from tests.traces.wire import (
    POLICY,
    START_NS,
    agent,
    analysis_of,
    encoded,
    model,
    observation,
    otlp,
    span,
    spans_of,
    timeline_of,
    tool,
)

PRODUCERS = Path(__file__).with_name("producers")
SCRIPT = json.loads((PRODUCERS / "script.json").read_text())
COURIERS = POLICY | {
    "tools": {"book_courier": {"side_effect": True, "identity_fields": ["parcel_id"]}}
}


def conversations(document):
    (spans,) = by_trace(spans_of(document)).values()
    calls = sorted(model_calls(Forest(spans)).values(), key=clock_order)
    return list(map(conversation, calls))


def figures(timeline):
    return timeline.model_calls, timeline.tool_calls, timeline.total_tokens


@pytest.mark.parametrize(
    "path", sorted(PRODUCERS.glob("[!r]*.json.gz")), ids=lambda path: path.name
)
def test_a_real_library_gives_the_calls_that_it_was_scripted_to_make(path):
    content = path.read_bytes()
    timeline = timeline_of(content)
    assert figures(timeline) == (3, 3, sum(sum(turn["tokens"]) for turn in SCRIPT["turns"]))
    assert (timeline.root.name, timeline.warnings) == ("depot", [])
    failed = {call.name: call.error for call in timeline.root.calls if call.error is not None}
    assert failed.keys() == {"print_label"}
    assert SCRIPT["error"] in failed["print_label"]
    verdict, last = analysis_of(content, policy=COURIERS).verdict, conversations(content)[-1]
    if "content-off" in path.name:
        assert (verdict, last.messages) == ("MEDIUM", [])
        assert "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true" in last.lacks
        return
    assert (verdict, last.lacks) == ("HIGH", None)
    system, user, *turns = last.messages
    assert (system.role, user.role, user.text) == ("system", "user", SCRIPT["user"])
    assert system.text.startswith(SCRIPT["system"])
    for said, turn in zip(turns[::2] + last.reply, SCRIPT["turns"], strict=True):
        (asked,) = said.tool_calls
        assert (said.role, said.text) == ("assistant", turn["text"])
        assert (asked.id, asked.name) == (turn["id"], turn["tool"])
        assert json.loads(asked.arguments) == SCRIPT["arguments"]
    results = [(m.role, m.tool_call_id, json.loads(m.text)) for m in turns[1::2]]
    assert results == [("tool", id_, SCRIPT["result"]) for id_ in ("call-1", "call-2")]


ARGUMENTS = {"invoice": 7}
TOOL_MESSAGE = {"type": "tool", "name": "charge", "tool_call_id": "c", "content": "ok"}
DIALECTS = {
    "anthropic": {
        "system": [{"type": "text", "text": "Help."}],
        "messages": [
            {"role": "assistant", "content": [
                {"type": "tool_use", "id": "c", "name": "charge", "input": ARGUMENTS}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "c", "content": [{"text": "ok"}]}]},
        ],
    },
    "responses": {
        "instructions": "Help.",
        "input": [
            {"type": "function_call", "id": "item", "call_id": "c", "name": "charge",
             "arguments": json.dumps(ARGUMENTS)},
            {"type": "function_call_output", "call_id": "c", "output": "ok"},
        ],
    },
    "bedrock": {
        "system": [{"text": "Help."}],
        "messages": [
            {"role": "assistant", "content": [
                {"toolUse": {"toolUseId": "c", "name": "charge", "input": ARGUMENTS}}]},
            {"role": "user", "content": [
                {"toolResult": {"toolUseId": "c", "content": [{"text": "ok"}]}}]},
        ],
    },
    "langchain": [[
        {"lc": 1, "kwargs": {"type": "system", "content": "Help."}},
        {"type": "ai", "content": "", "tool_calls": [
            {"id": "c", "name": "charge", "args": ARGUMENTS}]},
        {"type": "tool", "content": "ok", "tool_call_id": "c"},
    ]],
}  # fmt: skip


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_say_the_same(dialect):
    assert messages.read(json.dumps(DIALECTS[dialect]), "user") == [
        messages.Message("system", "Help."),
        messages.Message(
            "assistant", tool_calls=[messages.ToolRequest("c", "charge", '{"invoice": 7}')]
        ),
        messages.Message("tool", "ok", tool_call_id="c"),
    ]


def test_what_fits_no_dialect_is_shown_and_secrets_are_masked():
    sent = json.dumps([{"query": "sk-abcdefgh12345678\nplease"}])
    (said,) = conversations(otlp(model(1, None, extra={"gen_ai.input.messages": sent})))
    assert "please" in said.messages[1].text
    assert "abcdefgh" not in said.messages[1].text


def test_messages_in_span_events_are_read():
    def with_events(item, **events):
        return item | {
            "events": [
                span(1, attributes=fields, name="gen_ai." + name.replace("_", "."))
                for name, fields in events.items()
            ]
        }

    call = with_events(
        span(1, attributes={"gen_ai.operation.name": "chat"}),
        user_message={"content": '[{"text": "Hello"}]'},
        choice={"message": '[{"text": "Hi"}]'},
    )
    (said,) = conversations(otlp(call))
    assert [(m.role, m.text) for m in said.messages + said.reply] == [
        ("user", "Hello"),
        ("assistant", "Hi"),
    ]
    events = {"tool_message": {"content": '{"invoice": 7}'}}
    calls = [with_events(tool(n, arguments=None), **events) for n in (1, 2)]
    assert analysis_of(otlp(*calls)).verdict == "HIGH"


TRACE = otlp(agent(1), model(2, 1), tool(3, 1, failed=True))
BATCHES = [{"instrumentationLibrarySpans": TRACE["resourceSpans"][0]["scopeSpans"]}]


def as_jaeger(item):
    tags = [{"key": a["key"], "value": next(iter(a["value"].values()))} for a in item["attributes"]]
    if item["status"]:
        tags += [{"key": "error", "value": True}]
        tags += [{"key": "otel.status_description", "value": item["status"]["message"]}]
    parent = {"refType": "CHILD_OF", "spanID": item["parentSpanId"].lstrip("0")}
    return {
        "traceID": item["traceId"].lstrip("0"),
        "spanID": item["spanId"].lstrip("0"),
        "operationName": item["name"],
        "references": [parent] if item["parentSpanId"] else None,
        "startTime": int(item["startTimeUnixNano"]) // 1000,
        "duration": 10**6,
        "tags": tags,
    }


def prefixed(encode, compress=bytes):
    """As the Collector's file exporter writes: a message a batch, each after its length."""
    batches = [otlp(item) for item in TRACE["resourceSpans"][0]["scopeSpans"][0]["spans"]]
    return b"".join(len(m).to_bytes(4) + m for m in map(compress, map(encode, batches)))


def protobuf(request):
    return otlp_encodings.from_json(request, ExportTraceServiceRequest).SerializeToString()


JAEGER = {
    "traceID": "1",
    "spans": [as_jaeger(s) for s in BATCHES[0]["instrumentationLibrarySpans"][0]["spans"]],
}
CONTAINERS = {
    "jaeger": {"data": [JAEGER], "errors": None},
    "jaeger upload": JAEGER,
    "jaeger v3": {"result": TRACE},
    "tempo": {"batches": BATCHES},
    "tempo v2": {"trace": TRACE},
    "early otlp": {"resourceSpans": [{"scopeSpans": None}, *BATCHES]},
    "collector proto": prefixed(protobuf),
    "collector proto zstd": prefixed(protobuf, zstd.compress),
    "collector json zstd": prefixed(encoded, zstd.compress),
    "collector native zstd": zstd.compress(prefixed(protobuf)),
    "zstd frames": b"".join(map(zstd.compress, (encoded(TRACE)[:9], encoded(TRACE)[9:]))),
}


def test_every_container_gives_the_same_trace_from_a_file_and_over_http(api):
    expected = timeline_of(TRACE)
    assert (figures(expected), expected.errors[0].error) == ((1, 1, 12), "timed out")
    assert api.post("/v1/traces", json=CONTAINERS["jaeger"]).json() == {}
    assert timelines(stored_source(api.workspace.store, f"{1:032x}").spans).timelines == [expected]
    for name, document in CONTAINERS.items():
        assert timeline_of(document) == expected, name
        answer = api.post("/v1/events", content=encoded(document)).json()
        assert (answer["accepted"], answer["duplicates"], answer["rejected"]) == (0, 3, 0), name


def test_a_request_that_holds_no_known_spans_is_not_dropped_in_silence(api):
    assert api.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": None}]}).json() == {}
    answer = api.post("/v1/traces", json={"resource_spans": BATCHES}).json()
    assert "has no resourceSpans" in answer["partialSuccess"]["errorMessage"]


@pytest.mark.parametrize("name", [name for name in CONTAINERS if "collector" in name])
def test_a_collector_file_that_is_cut_short_is_refused(name):
    with pytest.raises(BadInput, match=r"cut short|unfinished"):
        spans_of(CONTAINERS[name][:-3])


def test_packed_content_can_be_read_again_from_any_place():
    content = bytes(range(256)) * 2000
    with inflated(BytesIO(zstd.compress(content))) as stream:
        for place in (300_000, 5, 0, len(content) + 9):
            stream.seek(place)
            assert stream.read(20) == content[place : place + 20]


@pytest.mark.parametrize(
    "fields",
    [
        {"type_": "TOOL", "name": "execute_tool charge"},
        {"type_": "SPAN", "name": "running tool: charge"},
        {"type_": "SPAN", "name": "charge", "output": json.dumps(TOOL_MESSAGE)},
        {"type_": "SPAN", "metadata": json.dumps({"attributes": {"gen_ai.tool.name": "charge"}})},
    ],
)
def test_a_langfuse_download_names_its_tools(fields):
    twice_encoded = json.dumps(json.dumps(ARGUMENTS))
    calls = [observation(str(n), at=n, input=twice_encoded, **fields) for n in (1, 2)]
    bare = [call | {"input": None} for call in calls]
    assert analysis_of({"trace": {"observations": bare}, "observations": calls}).verdict == "HIGH"


def test_langfuse_cached_tokens_are_counted_and_its_guess_for_a_wrapper_is_not():
    usage = {"input": 10, "cache_read_input_tokens": 900, "output": 40, "total": 950}
    wrapper = {"attributes": {"ai.operationId": "ai.generateText"}}
    items = [
        observation("a", "GENERATION", 0, usageDetails={"total": 57}, metadata=wrapper),
        observation("b", "GENERATION", 0, "a", usageDetails=usage),
    ]
    (call,) = timeline_of({"observations": items}).root.calls
    assert (call.input_tokens, call.output_tokens, call.total_tokens) == (910, 40, 950)


def test_a_langfuse_count_that_is_missing_is_not_zero():
    usage = {"input": None, "output": 40}
    (call,) = spans_of(observation("a", "GENERATION", 0, usageDetails=usage))
    assert (call.input_tokens, call.output_tokens) == (None, 40)


@pytest.mark.parametrize("code", [2, "2", "ERROR", "Error", "STATUS_CODE_ERROR"])
def test_an_error_status_in_any_spelling(code):
    (step,) = spans_of(otlp(span(1) | {"status": {"code": code, "message": "closed"}}))
    assert step.error == "closed"


def test_an_mcp_result_can_be_an_error():
    def error_of(failed):
        result = {"isError": failed, "content": [{"type": "text", "text": "closed"}]}
        return spans_of(otlp(tool(1, result=json.dumps(result))))[0].error

    assert (error_of(True), error_of(False)) == ("closed", None)


def test_half_an_emoji_inside_a_result_does_not_stop_the_index(workspace):
    result = json.dumps({"isError": True, "content": "cut \ud83d"})
    local.load(workspace, encoded(otlp(tool(1, result=result))))
    assert list_traces(workspace).traces[0].errors == 1


def test_a_langchain_tool_message_is_its_content():
    message = TOOL_MESSAGE | {"content": "closed", "status": "error"}
    (call,) = spans_of(otlp(tool(1, result=json.dumps({"lc": 1, "kwargs": message}))))
    assert (call.result, call.error, call.call_id) == ("closed", "closed", "c")


def test_a_cancelled_wait_is_no_failure():
    def error_of(kind):
        event = span(1, attributes={"exception.type": kind}, name="exception")
        return spans_of(otlp(span(1) | {"events": [event]}))[0].error

    assert (error_of("asyncio.CancelledError"), error_of("KeyError")) == (None, "KeyError")


def test_the_summary_of_parallel_adk_calls_is_no_call():
    spans = spans_of(otlp(tool(1, name="(merged tools)"), tool(2)))
    assert [each.start for each in spans if each.kind is Kind.TOOL] == [START_NS + 2 * 10**9]


@pytest.mark.interop
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("agentevals-helm.json.gz", (2, 1, 3906)),
        ("agentevals-tempo_export_with_batches.json.gz", (2, 1, 4777)),
        ("inspect-dedup.eval", (6, 5, 0)),
        ("inspect-images_tc.json.gz", (1, 0, 328)),
        ("inspect-popularity.eval", (10, 0, 640)),
        ("langfuse-google-adk-2025-08-28.json.gz", (2, 1, 45 + 31)),
        ("langfuse-pydantic-ai-tools-2025-12-04.json.gz", (4, 3, 470 + 200 + 516 + 338)),
    ],
)
def test_public_files_open_through_every_command(name, expected, shared_data, cli, api):
    path = shared_data / "traces/public" / name
    found = cli("timeline", path, "--json").json["timelines"]
    keys = ("modelCalls", "toolCalls", "totalTokens")
    assert tuple(sum(each[key] or 0 for each in found) for key in keys) == expected
    assert cli("analyze-retry", path, "--policy", shared_data / "faults/policy.json").code == 0
    assert api.post("/v1/events", content=path.read_bytes()).json()["rejected"] == 0
    assert cli("import", path).code == 0
    for each in found:
        assert cli("timeline", each["traceId"], "--json").json["timelines"] == [each]
