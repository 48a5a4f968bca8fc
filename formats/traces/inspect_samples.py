"""An Inspect AI sample as rows: one for the sample, one for each message, one for each event."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from xxhash import xxh3_128_hexdigest

from formats.cleaning import clean_text
from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB, NAME_CHARACTERS, NESTING
from formats.records import Rejection
from formats.traces import inspect_early, messages
from formats.traces.inspect_events import instant
from formats.traces.inspect_messages import Ranges
from formats.traces.spans import Row
from formats.traces.values import as_object, as_objects, as_text, written

_REFERENCE = re.compile(r"(?:attachment|tc)://")
_MEDIA = re.compile(r"data:[\w/+.-]{1,80};base64,")
_SUMMARY_CHARACTERS = 2000
_LONGEST_INPUT = 100_000  # messages in one call, since ranges may repeat
# Messages that a call lists in full are numbered from here, apart from the log's own pool.
_FIRST_INLINE = 10**9


def is_sample(value: Any) -> bool:
    events = _events_of(as_object(value))
    return isinstance(events, list) and any(
        isinstance(as_object(event).get("event"), str) for event in events
    )


def _events_of(sample: dict[str, Any]) -> Any:
    return sample.get("events") or as_object(sample.get("transcript")).get("events")


class SampleReader:
    """Reads the samples of one log, whose attachments may expand only so far in all."""

    def __init__(self, header: dict[str, Any]) -> None:
        self._task = as_text(as_object(header.get("eval")).get("task"))
        self._created = as_text(as_object(header.get("eval")).get("created"))
        self._metadata = as_object(as_object(header.get("eval")).get("metadata"))
        self._room = DOCUMENT_BYTES
        self._attachments: dict[str, Any] = {}

    def rows(self, item: Any) -> Iterator[Row | Rejection]:
        sample = as_object(item)
        events = _events_of(sample)
        pooled = as_object(sample.get("events_data")).get("messages") or sample.get("message_pool")
        if not events:
            events = inspect_early.events_from_messages(sample, self._created)
            pooled = as_objects(sample.get("messages"))
        if not isinstance(events, list) or not (events or "events" in sample):
            yield Rejection("is not a valid Inspect sample: it has no `events`")
            return
        if not events:
            return
        trace_id = as_text(sample.get("uuid")) or _digest(json.dumps(events))
        transcript = as_object(sample.get("transcript"))
        self._attachments = as_object(sample.get("attachments") or transcript.get("content"))
        pool = _Pool(pooled if isinstance(pooled, list) else [])
        start = _start(events)
        if self._task or "id" in sample:
            yield self._summary(sample, events, trace_id, start)
        for position, (span_id, event, context) in enumerate(_placed(events)):
            try:
                row = self._event(Row(1, "inspect", trace_id, span_id, event, context), pool)
            except BadInput as error:
                if self._room < 0:
                    raise
                yield Rejection(f"event {position + 1} {error}")
                continue
            for index, message in pool.take_new():
                place = {"message": index, "start": start}
                data = as_object(self._expand(message))
                yield Row(1, "inspect", trace_id, f"message-{index}", data, place)
            yield row

    def _event(self, row: Row, pool: "_Pool") -> Row:
        event = row.data
        row.partial = event.get("pending") is True
        if event.get("event") == "model":
            if event.get("input_refs"):
                pool.check(event["input_refs"])
            elif listed := as_objects(event.get("input")):
                row.context["refs"] = pool.add(listed)
            # `call` is the same exchange again, in the provider's dialect.
            event = {key: value for key, value in event.items() if key not in ("input", "call")}
        if event.get("event") in ("model", "tool"):
            row.data = self._expand(event)
        return row

    def _summary(self, sample: dict[str, Any], events: list[Any], trace_id: str, start: int) -> Row:
        asked = self._expand(sample.get("input"))
        if isinstance(asked, list):
            said = messages.read(asked, "user")
            asked = "\n".join(message.text for message in said if message.role == "user")
        scores = as_object(sample.get("scores")) or {"score": sample.get("score")}
        error = as_object(sample.get("error")).get("message")
        logged = (e.get("error") for e in as_objects(events) if e.get("event") == "error")
        if any(as_object(each).get("message") == error for each in logged):
            error = None  # the event shows it, where it happened
        summary = {
            "task": self._task,
            "id": written(sample.get("id")),
            "epoch": sample.get("epoch") if type(sample.get("epoch")) is int else None,
            "input": _short(asked),
            "target": _short(sample.get("target")),
            "scores": {
                name: _short(score["value"]) or ""
                for name, score in scores.items()
                if "value" in as_object(score)
            },
            "error": _short(error),
        }
        metadata = (self._metadata | as_object(sample.get("metadata"))).items()
        labels = {key: value for key, value in metadata if _is_label(value)}
        context = {"sample": True, "start": start, "metadata": labels}
        return Row(1, "inspect", trace_id, f"sample-{trace_id}", summary, context)

    def _expand(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if depth > NESTING:
            return value
        if isinstance(value, list):
            return [self._expand(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {key: self._expand(item, depth + 1) for key, item in value.items()}
        return value

    def _text(self, text: str) -> str:
        if reference := _REFERENCE.match(text):
            attached = self._attachments.get(text[reference.end() :])
            text = attached if isinstance(attached, str) else text
            self._room -= len(text)
            if self._room < 0:
                raise TooLarge(f"has attachments that expand past {DOCUMENT_BYTES // MIB} MiB")
        # One picture would put a message past the size of a record.
        media = _MEDIA.match(text)
        return f"{media[0]}… {_digest(text)}" if media else text


class _Pool:
    """Numbers a sample's messages, and hands each out once."""

    def __init__(self, pooled: list[Any]) -> None:
        self._size = len(pooled)
        self._new = list(enumerate(pooled))
        self._inline: dict[str, int] = {}

    def take_new(self) -> list[tuple[int, Any]]:
        new, self._new = self._new, []
        return new

    def add(self, listed: list[dict[str, Any]]) -> Ranges:
        ranges: Ranges = []
        for message in listed:
            unused = _FIRST_INLINE + len(self._inline)
            if (index := self._inline.setdefault(_digest(json.dumps(message)), unused)) == unused:
                self._new.append((index, message))
            if ranges and ranges[-1][1] == index:
                ranges[-1][1] += 1
            else:
                ranges.append([index, index + 1])
        return ranges

    def check(self, ranges: Any) -> None:
        length = 0
        for bounds in ranges if isinstance(ranges, list) else [None]:
            match bounds:
                case [int(begin), int(end)] if 0 <= begin <= end <= self._size:
                    length += end - begin
                case _:
                    raise BadInput(f"has input_refs outside the sample's {self._size} messages")
        if length > _LONGEST_INPUT:
            raise TooLarge(f"has an input of over {_LONGEST_INPUT:,} messages")


def _placed(events: list[Any]) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each with its id and place. Old logs nest a tool's events inside it, and have no spans."""
    waiting: list[tuple[Any, str | None]] = [(event, None) for event in reversed(events)]
    steps = inspect_early.Steps(as_objects(events))
    position = 0
    while waiting:
        item, parent = waiting.pop()
        event = as_object(item)
        own_id = event.get("id") if event.get("event") == "span_begin" else event.get("uuid")
        span_id = as_text(own_id) or f"event-{position}"
        if event.get("event") in ("tool", "subtask") and (inner := as_objects(event.get("events"))):
            waiting += [(nested, span_id) for nested in reversed(inner)]
            event = event | {"events": []}
        place = {"parent": parent} if parent else steps.place(span_id, event)
        yield span_id, event, {"position": position} | place
        position += 1


def _start(events: list[Any]) -> int:
    for event in as_objects(events):
        with suppress(BadInput):
            return instant(str(event.get("timestamp")), "timestamp")
    return 0


def _is_label(value: Any) -> bool:
    """Metadata may name a user or a version. It may also hold a whole document."""
    return isinstance(value, str | int) and len(str(value)) <= NAME_CHARACTERS


def _short(value: Any) -> str | None:
    """Masked first, since a cut could leave a secret in a shape that masking misses."""
    text = clean_text(written(value) or "")
    return text[:_SUMMARY_CHARACTERS] + "…" if len(text) > _SUMMARY_CHARACTERS else text or None


def _digest(text: str) -> str:
    return xxh3_128_hexdigest(text.encode("utf-8", "replace"))
