"""No input gives a 500 or a traceback: generated requests, and damaged files of every format."""

import json
from functools import cache
from io import BytesIO

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from analytics.producers import PRODUCERS
from analytics.traces.routes import routes_of
from formats.decoding import decode_stream
from formats.errors import BadInput
from formats.records import Collection
from formats.traces.records import read_spans, read_trace
from formats.traces.spans import by_trace
from formats.typeagent.replay_records import read_part
from tests.support import local
from tests.support.events import T0, collision, config, logged, otel, request
from tests.support.routes import outcome, route
from tiebreak.demo import scans, traces
from tiebreak.demo.rollout import Rollout

EVENTS = 7  # of the samples, the first
FILES = scans.files(T0) | traces.files(T0)


def test_the_api_answers_as_its_description_says(api):
    local.load(api.workspace, [each for _, each in Rollout(T0, 1).documents()])
    for content in FILES.values():
        local.load(api.workspace, content)
    description = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    operations = [each.ok() for each in description.get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        modes = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @hypothesis.settings(max_examples=8, phases=[hypothesis.Phase.generate])
        @hypothesis.given(st.one_of(modes))
        def call(case):
            checks = [not_a_server_error, response_schema_conformance]
            case.call_and_validate(base_url=str(api.base_url), checks=checks)

        call()


@cache
def samples():
    events = [
        collision(),
        logged(collision()),
        otel(logged(collision())),
        request(),
        config(0, "x"),
        route(),
        outcome(success=True),
    ]
    record = {"timeUnixNano": str(T0 * 10**6), "eventName": "x", "body": {"stringValue": "y"}}
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    return [*events, logs, *map(json.loads, FILES.values())]


ODD_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def damaged(draw, value):
    """With one part, at any depth, replaced or left out."""
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 5)) == 0:
        return draw(ODD_VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 7)) == 0:
        del copy[key]
    else:
        copy[key] = damaged(draw, value[key])
    return copy


def decode_and_read_back(content):
    """What was accepted must be readable later, or one record would stop every refresh."""
    try:
        decoded = list(decode_stream(BytesIO(content)))
    except BadInput:
        return None  # refused as a whole, which its sender is told
    entries = [entry for each in decoded for entry in each.entries]
    for entry in entries:
        json.loads(entry.body, parse_constant=pytest.fail)
        record = entry.to_record(None, T0)
        if entry.collection is Collection.EVENTS:
            readers = (one for one in PRODUCERS if one.collection is Collection.EVENTS)
            assert any(len(reader.read([record], None)[0]) == 1 for reader in readers)
        elif entry.collection is Collection.SPANS:
            read_spans(entry.body)
        elif entry.collection is Collection.RESOLUTIONS:
            read_part(entry.body).decode()
    bodies = (entry.body for entry in entries if entry.collection is Collection.SPANS)
    for spans in by_trace(read_trace(bodies)).values():
        json.dumps([route.row() for route in routes_of(spans)], allow_nan=False)
    return len(entries) + sum(len(each.rejections) for each in decoded)


@hypothesis.settings(max_examples=400)
@hypothesis.given(st.data())
def test_a_damaged_value_is_stored_or_quarantined(data):
    place = data.draw(st.integers(0, len(samples()) - 1))
    value = damaged(data.draw, samples()[place])
    told = decode_and_read_back(json.dumps(value).encode())
    # A container may be left with no rows, but a single record never vanishes.
    assert told == 1 or place >= EVENTS or not isinstance(value, dict)


@hypothesis.settings(max_examples=200)
@hypothesis.given(st.data(), st.binary(max_size=8))
def test_damaged_bytes_are_stored_or_quarantined(data, noise):
    sample = samples()[data.draw(st.integers(0, EVENTS - 1))]
    content = json.dumps([sample, sample], indent=data.draw(st.sampled_from([None, 1]))).encode()
    cut, length = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 50))
    start = data.draw(st.sampled_from([b"", b"\n\x12", b"PK\x03\x04"]))
    assert decode_and_read_back(start + content[:cut] + noise + content[cut + length :]) != 0
