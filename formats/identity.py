"""Whose a record is, and what tells a copy of it, as far as its own content says.

Tombstones keep the hashes, so none of them may ever change.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from formats.event_format import Owner, lasting_hash
from formats.producers import FORMATS, read_event
from formats.quarantine import parse_bad_line
from formats.records import Collection, Entry, Record
from formats.traces import context
from formats.traces.spans import Row

_USER = (*context.USER, *(name for format_ in FORMATS for name in format_.user_fields))
_SESSION = (*context.SESSION, *(name for format_ in FORMATS for name in format_.session_fields))
_TRACE = ("traceId", "trace_id")
_REQUEST = "requestId"

# In JSON, in a Python dict, or as an OTLP attribute.
_FIELD = re.compile(
    rf"""["']({"|".join(map(re.escape, (*_USER, *_SESSION, *_TRACE, _REQUEST)))})["']"""
    r"""\s*(?::|,\s*"value"\s*:\s*\{\s*"\w+"\s*:)\s*"""
    r"""("(?:[^"\\]|\\.){1,6000}"|'[^']{1,1000}'|-?\d{1,100}(?:\.0)?)"""
)
_ESCAPED = re.compile(r'\\(["\\])')
_WRAPPINGS = 3  # a log collector puts a line inside a text of its own

_read_row = msgspec.json.Decoder(Row).decode


def owners_of(collection: Collection, record: Entry | Record) -> list[Owner]:
    if collection is Collection.EVENTS:
        format_, event = read_event(record.body)
        return [format_.owner(event, record.time or 0)]
    if collection is Collection.SPANS:
        return _of_span(_read_row(record.body))
    if collection is Collection.QUARANTINE:
        return _of_broken_line(parse_bad_line(record.body).text)
    return []


def _of_span(row: Row) -> list[Owner]:
    """One span that names a person makes the whole trace theirs."""
    trace, places = _trace_link(row.trace_id), (context.of_span(row), context.of_process(row))
    users = [user for place in places for user in _names(place, _USER)]
    session = next((name for place in places for name in _names(place, _SESSION)), None)
    named = [Owner(user, session, trace) for user in users] or [Owner(None, session, trace)]
    return [*named, Owner(links=(trace,))]


def _of_broken_line(text: str) -> list[Owner]:
    """It may hold several records, or part of one."""
    fields = list(_fields_in(text))
    users = [value for name, value in fields if name in _USER]
    session = next((value for name, value in fields if name in _SESSION), None)
    requests = tuple(lasting_hash(value) for name, value in fields if name == _REQUEST)
    traces = tuple(_trace_link(value) for name, value in fields if name in _TRACE)
    named = [Owner(user, session) for user in users] or [Owner(None, session, links=requests)]
    return [*named, Owner(links=traces)]


def _fields_in(text: str) -> Iterator[tuple[str, str]]:
    for _ in range(_WRAPPINGS):
        for name, written in _FIELD.findall(text):
            with suppress(ValueError):
                value = written[1:-1] if written.startswith("'") else json.loads(written)
                yield from ((name, found) for found in _names({name: value}, (name,)))
        text, escapes = _ESCAPED.subn(r"\1", text)
        if not escapes:
            return


def _names(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[str]:
    for value in map(fields.get, keys):
        if isinstance(value, float) and value.is_integer():
            yield str(int(value))
        elif type(value) in (str, int) and value != "":
            yield str(value)


def _trace_link(trace_id: str) -> int:
    return lasting_hash(("trace", trace_id))


def fingerprints_of(collection: Collection, record: Record) -> list[int]:
    """Of its copies, whoever sends them and by whichever channel. Its own comes first."""
    if collection is Collection.SCANS:  # the whole scan: with a row missing, a gate could pass
        return [lasting_hash(msgspec.json.decode(record.body)["survey"])]  # its id
    if collection is not Collection.EVENTS:
        return [lasting_hash(record.id)]
    format_, event = read_event(record.body)
    return format_.fingerprints(event, record.time) or [lasting_hash(record.body)]
