"""Small traces in the producers' wire shapes."""

import json
import struct
import zlib
from datetime import UTC, datetime, timedelta
from io import BytesIO

from backports import zstd

from analytics.traces.retry import analyze
from analytics.traces.timeline import timelines
from formats.traces.files import join_pages, read_spans
from formats.traces.policy import parse_policy

START = datetime(2026, 5, 11, 9, tzinfo=UTC)
START_NS = int(START.timestamp()) * 10**9
POLICY = {
    "schema_version": "tryloop.retry-policy/v1",
    "tools": {
        "charge": {"side_effect": True, "identity_fields": ["invoice"]},
        "get_invoice": {"side_effect": False},
    },
}


def iso(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def encoded(document):
    return document if isinstance(document, bytes) else json.dumps(document).encode()


def sources(*documents):
    files = (read_spans(BytesIO(encoded(d)), f"file{n}") for n, d in enumerate(documents, 1))
    return list(join_pages(source for file in files for source in file))


def spans_of(*documents):
    return [span for source in sources(*documents) for span in source.spans]


def analysis_of(*documents, policy=POLICY):
    return analyze(sources(*documents), parse_policy(encoded(policy)))


def timeline_of(document):
    (only,) = timelines(spans_of(document)).timelines
    return only


def span(number, parent=None, attributes=None, *, trace=1, at=None, name="step", failed=False):
    """An OTLP/JSON span of one second, which starts `at` (or `number`) seconds in."""
    start = START_NS + (number if at is None else at) * 10**9
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": start + 10**9,
        "status": {"code": 2, "message": "timed out"} if failed else {},
        "attributes": pairs(attributes or {}),
    }


def pairs(fields):
    return [
        {"key": key, "value": {"intValue" if type(value) is int else "stringValue": value}}
        for key, value in fields.items()
        if value is not None
    ]


def otlp(*spans, resource=None):
    process = {"resource": {"attributes": pairs(resource)}} if resource else {}
    return {"resourceSpans": [process | {"scopeSpans": [{"spans": list(spans)}]}]}


def agent(number, parent=None, name="clerk", **options):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return span(number, parent, attributes, **options)


def model(number, parent, prompt="Help.", asks=None, tokens=(10, 2), extra=None, **options):
    parts = [{"type": "tool_call", "name": asks}] if asks else []
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": prompt}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}]),
        "gen_ai.usage.input_tokens": tokens[0],
        "gen_ai.usage.output_tokens": tokens[1],
    }
    return span(number, parent, attributes | (extra or {}), **options)


def turn(number, parent, said, asks="", arguments=None, offers=("charge",), extra=None, **options):
    """A model call that was sent these (role, text). With `asks` None, no reply is recorded."""
    sent = [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in said]
    parts = [
        {"type": "tool_call", "name": name, "arguments": arguments} for name in (asks or "").split()
    ]
    reply = [{"role": "assistant", "parts": parts}]
    tools = [{"name": name, "description": f"Does {name}."} for name in offers]
    fields = {
        "gen_ai.input.messages": json.dumps(sent),
        "gen_ai.output.messages": None if asks is None else json.dumps(reply),
        "gen_ai.tool.definitions": json.dumps(tools),
    }
    return model(number, parent, extra=fields | (extra or {}), **options)


def tool(number, parent=None, arguments='{"invoice": 7}', result="ok", name="charge", **options):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": result,
    }
    return span(number, parent, attributes, **options)


def observation(id_, type_, at, parent=None, trace="lf", **fields):
    times = {"startTime": iso(at), "endTime": iso(at + 1)}
    return {
        "id": id_,
        "traceId": trace,
        "type": type_,
        "parentObservationId": parent,
        **times,
        **fields,
    }


def langfuse_pages():
    arguments = json.dumps({"args": [], "kwargs": {"invoice": 7}})
    charge = observation("t", "TOOL", 1, "a", name="charge", input=arguments, level="ERROR")
    return (
        {"data": [charge], "meta": {"cursor": "more"}},
        {"data": [observation("a", "AGENT", 0, name="clerk", input=None)], "meta": {}},
    )


def begin(id_, type_, parent=None):
    return {"event": "span_begin", "id": id_, "name": id_, "type": type_, "parent_id": parent}


def generate(uuid, span_id, prompt="Help.", asks=False, user="Do the thing.", **fields):
    message = {"tool_calls": [{"function": "charge"}] if asks else None}
    return {
        "event": "model",
        "uuid": uuid,
        "span_id": span_id,
        "input": [{"role": "system", "content": prompt}, {"role": "user", "content": user}],
        "output": {"choices": [{"message": message}], "usage": {"input_tokens": 5}},
        **fields,
    }


def call(uuid, span_id, **fields):
    return {"event": "tool", "uuid": uuid, "span_id": span_id, "function": "charge", **fields}


def sample(*events, **fields):
    return {"events": [e | {"timestamp": iso(n)} for n, e in enumerate(events)], **fields}


def eval_archive(content, stated_size=None, name=b"samples/1_epoch_1.json"):
    """A ZIP of one member in two zstd frames, which Python's own zipfile cannot write."""
    packed = zstd.compress(content[:20]) + zstd.compress(content[20:])
    sizes = (zlib.crc32(content), len(packed), stated_size or len(content), len(name), 0)
    fields = struct.pack("<5H3I2H", 20, 0, 93, 0, 0, *sizes)
    member = b"PK\3\4" + fields + name + packed
    directory = b"PK\1\2\x14\0" + fields + bytes(14) + name
    end = struct.pack("<4H2IH", 0, 0, 1, 1, len(directory), len(member), 0)
    return member + directory + b"PK\5\6" + end


def side(action, *nodes, version=None):
    return {
        "nodes": list(nodes),
        "finalAction": action,
        "version": version or {"kind": "workingTree"},
    }


def node(kind, outcome="hit", execution="ran", **fields):
    return {"kind": kind, "execution": execution, "outcome": outcome, **fields}


def grammar(rule="Play", hash_="1", file="/src/rules/player.agr", **fields):
    info = {"grammarHash": hash_, "rules": [[rule, {"fileId": "f"}]], "filePaths": [["f", file]]}
    return node("grammar-match", chosenRule=rule, debugInfo=info, **fields)


def replay(a, b, id_="u1", run="run-1"):
    return {"runId": run, "utteranceId": id_, "utterance": "play", "a": a, "b": b}
