import gzip
import json
import zipfile
from io import BytesIO

import pytest

from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES
from tests.traces import wire
from tests.traces.wire import analysis_of, encoded, eval_archive, iso, otlp, span, spans_of, tool

ARGUMENTS = '{"invoice": 7}'


def openai_span(id_, data, parent=None, **fields):
    times = {"started_at": iso(0), "ended_at": iso(1)}
    return {"id": id_, "trace_id": "t", "parent_id": parent, "span_data": data, **times, **fields}


def otlp_call(attributes):
    return otlp(span(1, None, attributes, name="charge", failed=True))


FAILED_CHARGE = {
    "genai": otlp(tool(1, failed=True)),
    "genai, former names": otlp_call({"gen_ai.tool.name": "charge", "tool_arguments": ARGUMENTS}),
    "openinference": otlp_call({"openinference.span.kind": "TOOL", "input.value": ARGUMENTS}),
    "langfuse, otlp": otlp_call(
        {
            "langfuse.observation.type": "tool",
            "langfuse.observation.input": f'{{"args": [], "kwargs": {ARGUMENTS}}}',
        }
    ),
    "langfuse": {"data": wire.langfuse_pages()[0]["data"]},
    "openai-agents": {
        "data": [
            {"object": "trace", "id": "t"},
            openai_span("s", {"type": "function", "name": "charge", "input": ARGUMENTS}, error={}),
        ]
    },
    "inspect": wire.sample(wire.call("c", None, arguments={"invoice": 7}, error={"message": "no"})),
}


@pytest.mark.parametrize("name", FAILED_CHARGE)
def test_every_format_gives_the_same_tool_call(name):
    (call,) = spans_of(FAILED_CHARGE[name])
    assert (call.source, call.kind, call.name) == (name.partition(",")[0], "tool", "charge")
    assert json.loads(call.arguments) == {"invoice": 7}
    assert call.error is not None


def test_openinference_messages_are_put_back_together():
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.10.message.role": "user",
        "llm.input_messages.10.message.content": "ping",
        "llm.input_messages.2.message.role": "user",
        "llm.input_messages.2.message.content": "two words",
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.contents.0.message_content.text": "Help.",
        "llm.invocation_parameters": '{"max_tokens": 1}',
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "charge",
    }
    (call,) = spans_of(otlp(span(1, None, attributes)))
    assert (call.prompt, call.warm_up, call.requested[0].name) == ("Help.", True, "charge")


def test_a_response_span_takes_its_tokens_from_its_turn():
    turn = openai_span("turn", {"type": "custom", "data": {"usage": {"input_tokens": 9}}})
    export = {"data": [turn, openai_span("r", {"type": "response"}, "turn")]}
    assert wire.timeline_of(export).total_tokens == 9


@pytest.mark.parametrize(
    "save",
    [
        lambda d: b"\xef\xbb\xbf" + json.dumps(d, indent=2).replace("\n", "\r\n").encode(),
        lambda d: gzip.compress(encoded(d)),
        lambda d: b"\n" + encoded(d) + b"\n\n" + encoded(otlp()),
        lambda d: encoded([d]),
    ],
)
def test_how_a_file_was_saved_makes_no_difference(save):
    assert spans_of(save(otlp(tool(1)))) == spans_of(otlp(tool(1)))


def test_langfuse_pages_are_one_attempt():
    found = analysis_of(*wire.langfuse_pages(), otlp(tool(1)))
    assert [attempt.name for attempt in found.attempts] == ["file1 + file2", "file3"]
    assert found.verdict == "HIGH"


@pytest.mark.parametrize("then", [None, "otlp", -60, 60])
def test_a_missing_langfuse_page_fails_closed(then):
    files = [wire.langfuse_pages()[0]]
    if then == "otlp":
        files.append(otlp(tool(1)))
    elif then:
        files.append({"data": [wire.observation("x", "AGENT", then, trace="other")]})
    with pytest.raises(BadInput, match=r"incomplete export.*meta\.cursor"):
        spans_of(*files)


POOLED = wire.sample(
    wire.generate("m", None, input=[], input_refs=[[2, 3], [0, 2]], config={"max_tokens": 1}),
    wire.call("c", None, arguments={"invoice": "attachment://b"}),
    {"event": "score", "value": float("nan")},
    attachments={"a": "Help.", "b": "seven"},
    events_data={
        "messages": [
            {"role": "system", "content": "Not the first."},
            {"role": "user", "content": "ping"},
            {"role": "system", "content": "attachment://a"},
        ]
    },
)


def deflated(content):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("samples/1_epoch_1.json", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "log",
    [
        eval_archive(encoded(POOLED)),
        deflated(encoded(POOLED)),
        {"version": 2, "eval": {}, "samples": [POOLED]},
    ],
    ids=["zstd", "deflate", "json"],
)
def test_inspect_logs_expand_their_pools(log):
    generation, call, _ = spans_of(log)
    assert (generation.prompt, generation.warm_up) == ("Help.", True)
    assert call.arguments == '{"invoice": "seven"}'


def test_what_would_inflate_past_the_limit_is_refused():
    with pytest.raises(TooLarge, match="inflates past 512 MiB"):
        spans_of(eval_archive(encoded(POOLED), stated_size=DOCUMENT_BYTES + 1))
    echoes = wire.call("c", None, arguments=["attachment://a"] * 1000)
    with pytest.raises(TooLarge, match="expand past 512 MiB"):
        spans_of(wire.sample(echoes, attachments={"a": "x" * 2**20}))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"hello": "world"}, "no known trace format"),
        (b"", "holds no spans"),
        (encoded(otlp(tool(1)))[:-9], "cut short"),
        (b"\n\x40\x12\x30\x12", "protobuf, but cut short"),
        (otlp(tool(1), tool(2) | {"traceId": "abc"}), "item 2 has no valid traceId"),
        ({"data": [openai_span("s", {}, started_at="2026-05-11T09:00")]}, "no time zone"),
        (eval_archive(encoded(POOLED))[:-30], "damaged or unfinished ZIP"),
        (eval_archive(bytes(10**6), stated_size=10), "stated size"),
        (eval_archive(b"{}", name=b"notes.txt"), "without samples"),
        ({"version": 2, "eval": {}, "status": "started", "samples": [POOLED]}, "had not ended"),
        (POOLED | {"events_data": None}, "input_refs outside"),
        (b'{"events":' + b"[" * 5000 + b"]" * 5000 + b"}", "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_says_what_is_wrong(content, complaint):
    with pytest.raises(BadInput, match=f"^file1: .*{complaint}"):
        spans_of(content)
