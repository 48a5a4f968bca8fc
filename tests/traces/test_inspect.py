"""Inspect logs of every age, their messages, and what the first release stored of them."""

import gzip
import json
from pathlib import Path

import pytest

from analytics.traces.inputs import stored_source
from analytics.traces.timeline import timelines
from formats.records import Collection, Record
from formats.traces.conversation import conversation
from formats.traces.spans import Kind, clock_order
from tests.support import local
from tests.traces.wire import encoded, generate, iso, sample, spans_of, timeline_of

RELEASED = Path(__file__).with_name("released")
USAGE = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
HELLO = {"role": "user", "content": "Hello"}
MODEL = {"event": "model", "timestamp": iso(0), "output": {"usage": USAGE}}


def log(**fields):
    header = {"task": "billing", "created": "2024-05-05T07:59:35"}
    return {"version": 2, "eval": header, "samples": [{"id": 4, "epoch": 1, **fields}]}


def said(spans):
    calls = sorted((span for span in spans if span.kind is Kind.MODEL), key=clock_order)
    return list(map(conversation, calls))


@pytest.mark.parametrize(
    "fields",
    [
        {"events": [MODEL | {"input": [HELLO]}]},
        {"events": [MODEL | {"input_refs": [[0, 1]]}], "events_data": {"messages": [HELLO]}},
        {"events": [MODEL | {"input_refs": [[0, 1]]}], "message_pool": [HELLO]},
        {
            "transcript": {
                "events": [MODEL | {"input": [HELLO | {"content": "tc://a"}]}],
                "content": {"a": "Hello"},
            }
        },
        {"messages": [HELLO, {"role": "assistant", "content": "Hi"}], "output": {"usage": USAGE}},
    ],
    ids=["inline", "events_data", "message_pool", "transcript", "no events"],
)
def test_a_log_of_any_age_has_its_call(fields):
    timeline = timeline_of(log(**fields))
    assert (timeline.model_calls, timeline.total_tokens) == (1, 120)
    (call,) = said(spans_of(log(**fields)))
    assert [(message.role, message.text) for message in call.messages] == [("user", "Hello")]


@pytest.mark.parametrize(("total", "sent"), [(120, 100), (210, 190)])
def test_cached_tokens_are_added_only_where_the_total_has_them_apart(total, sent):
    usage = USAGE | {"total_tokens": total, "input_tokens_cache_read": 90}
    (call,) = timeline_of(
        log(events=[MODEL | {"output": {"usage": usage, "time": 0.6}}])
    ).root.calls
    assert (call.input_tokens, call.total_tokens, call.duration_ms) == (sent, total, 600)


def test_a_sample_without_events_shows_its_tool_calls_and_its_error():
    result = {"role": "tool", "function": "charge", "error": {"message": "timed out"}}
    timeline = timeline_of(log(messages=[result], error={"message": "gave up"}))
    assert timeline.tool_calls == 1
    assert {failure.error for failure in timeline.errors} == {"timed out", "gave up"}


def test_an_early_scorers_call_is_not_the_agents():
    def step(kind, action):
        return {"event": "step", "type": kind, "name": kind, "action": action}

    events = [step("solver", "begin"), MODEL, step("solver", "end")]
    events += [step("scorer", "begin"), MODEL, step("scorer", "end")]
    root = timeline_of(sample(*events)).root
    assert [(node.name, len(node.calls)) for node in (root, *root.children)] == [
        ("main", 1),
        ("scoring", 1),
    ]


@pytest.mark.parametrize("logged", [True, False])
def test_a_sample_says_what_it_is_and_fails_once(logged):
    error = {"error": {"message": "sandbox died"}}
    events = [MODEL, *[{"event": "error", "timestamp": iso(1), **error}] * logged]
    fields = {"input": [HELLO], "scores": {"match": {"value": "C"}}, **error}
    timeline = timeline_of(log(events=events, **fields))
    about = timeline.sample
    assert (about.task, about.id, about.input) == ("billing", "4", "Hello")
    assert about.scores == {"match": "C"}
    assert [failure.error for failure in timeline.errors] == ["sandbox died"]


def test_each_message_is_stored_once_whole_and_masked(workspace):
    prompt = "Be brief.\n" * 200 + "sk-abcdefgh12345678"
    history = [{"role": "system", "content": prompt}]
    history += [{"role": "user", "content": f"turn {n}."} for n in range(30)]
    picture = {"type": "image", "image": "data:image/png;base64," + "A" * 2**21}
    history += [{"role": "user", "content": [picture]}]
    events = [
        generate(f"m{n}", None, input=history[:n], call={"request": history[:n]})
        for n in range(2, len(history) + 1)
    ]
    outcome = local.ingest(workspace.store, encoded(sample(*events, uuid="s")))
    assert (outcome.accepted, outcome.rejected) == (len(events), 0)
    stored = b"".join(record.body for record in workspace.store.scan(Collection.SPANS))
    assert (stored.count(b"turn 0."), stored.count(b"Be brief."), b"abcdefgh" in stored) == (
        1,
        200,
        False,
    )
    calls = said(stored_source(workspace.store, "s").spans)
    assert [len(call.messages) for call in calls] == list(range(2, len(history) + 1))
    assert calls[-1].messages[0].text.startswith("Be brief.\n" * 200)
    assert calls[-1].messages[-1].text == "[image]"


def test_a_message_too_large_to_store_is_said_to_be_missing(workspace):
    events = [generate("m", None, user="word " * 2**18)]
    assert local.ingest(workspace.store, encoded(sample(*events, uuid="s"))).rejected == 1
    (call,) = said(stored_source(workspace.store, "s").spans)
    assert ([message.role for message in call.messages], call.lacks[:9]) == (
        ["system"],
        "1 message",
    )


def test_what_the_first_release_stored_opens_and_a_second_import_completes_it(workspace):
    rows = json.loads(gzip.decompress((RELEASED / "spans.json.gz").read_bytes()))
    records = [Record(bytes.fromhex(id_), *rest, body.encode()) for id_, *rest, body in rows]
    workspace.store.insert(Collection.SPANS, records)

    def opened(trace_id):
        spans = stored_source(workspace.store, trace_id).spans
        (timeline,) = timelines(spans).timelines
        return (timeline.model_calls, timeline.tool_calls, timeline.total_tokens), said(spans)[-1]

    assert opened(records[-1].key)[0] == (3, 3, 435)
    picks = workspace.ask(lambda facts: facts.routes.select("text", "chosen").collect().rows())
    assert ("Book parcel P-7.", "book_courier") in picks
    figures, call = opened("old")
    assert (figures, len(call.messages)) == ((2, 1, 24), 2)
    assert "Import the log again" in call.lacks

    outcome = local.ingest(workspace.store, (RELEASED / "inspect-log.json").read_bytes())
    assert (outcome.accepted, outcome.duplicates) == (0, 3)
    figures, call = opened("old")
    assert (figures, len(call.messages), call.lacks) == ((2, 1, 24), 4, None)
    assert call.messages[0].text == "Settle invoices. " * 60
