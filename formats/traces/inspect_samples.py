"""An Inspect AI sample as rows, each event with what it needs from the sample's shared pools."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from xxhash import xxh3_128_hexdigest

from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB, NESTING
from formats.records import Rejection
from formats.traces import chat
from formats.traces.spans import Row
from formats.traces.values import as_object, as_objects, as_text

_ATTACHMENT = "attachment://"
_KEPT_CHARACTERS = 500


def is_sample(value: Any) -> bool:
    events = as_object(value).get("events")
    return isinstance(events, list) and any(
        isinstance(as_object(event).get("event"), str) for event in events
    )


class SampleReader:
    """Reads the samples of one log, whose attachments may expand only so far in all."""

    def __init__(self) -> None:
        self._room = DOCUMENT_BYTES
        self._attachments: dict[str, Any] = {}

    def rows(self, sample: Any) -> Iterator[Row | Rejection]:
        if not isinstance(as_object(sample).get("events"), list):
            yield Rejection("is not a valid Inspect sample: it has no `events`")
            return
        trace_id = as_text(sample.get("uuid")) or _digest(json.dumps(sample["events"]))
        self._attachments = as_object(sample.get("attachments"))
        messages = as_object(sample.get("events_data")).get("messages")
        pool = _MessagePool(self._expand(messages) if isinstance(messages, list) else [])
        for position, (span_id, event, parent) in enumerate(_events(sample["events"])):
            context: dict[str, Any] = {"position": position}
            if parent:
                context["parent"] = parent
            try:
                if event.get("event") in ("model", "tool"):
                    event = self._expand(event)
                if event.get("input_refs"):
                    context["input"] = pool.essentials(event["input_refs"])
            except BadInput as error:
                if self._room < 0:
                    raise
                yield Rejection(f"event {position + 1} {error}")
            else:
                pending = event.get("pending") is True
                yield Row(1, "inspect", trace_id, span_id, event, context, pending)

    def _expand(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._attachment(value) if value.startswith(_ATTACHMENT) else value
        if not self._attachments or depth > NESTING:
            return value
        if isinstance(value, list):
            return [self._expand(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {key: self._expand(item, depth + 1) for key, item in value.items()}
        return value

    def _attachment(self, reference: str) -> str:
        text = self._attachments.get(reference.removeprefix(_ATTACHMENT))
        if not isinstance(text, str):
            return reference
        self._room -= len(text)
        if self._room < 0:
            raise TooLarge(f"has attachments that expand past {DOCUMENT_BYTES // MIB} MiB")
        return text


def _events(events: list[Any]) -> Iterator[tuple[str, dict[str, Any], str | None]]:
    """Each with its id. Old logs nest a tool's events inside it: those come with the tool's id."""
    waiting: list[tuple[Any, str | None]] = [(event, None) for event in reversed(events)]
    position = 0
    while waiting:
        item, parent = waiting.pop()
        event = as_object(item)
        own_id = event.get("id") if event.get("event") == "span_begin" else event.get("uuid")
        span_id = as_text(own_id) or f"event-{position}"
        if event.get("event") in ("tool", "subtask") and (inner := as_objects(event.get("events"))):
            waiting += [(nested, span_id) for nested in reversed(inner)]
            event = event | {"events": []}
        yield span_id, event, parent
        position += 1


class _MessagePool:
    """Finds a call's first system and last user message without copying out its whole input.

    Every call repeats the conversation so far, so expanding them all would be quadratic.
    """

    def __init__(self, messages: list[Any]) -> None:
        self._size = len(messages)
        self._brief = {
            index: _brief(message)
            for index, message in enumerate(map(as_object, messages))
            if message.get("role") in ("system", "user")
        }
        self._system = [index for index, m in self._brief.items() if m["role"] == "system"]
        self._user = [index for index, m in self._brief.items() if m["role"] == "user"]

    def essentials(self, ranges: Any) -> list[dict[str, Any]]:
        system: list[int] = []
        user: list[int] = []
        for bounds in ranges if isinstance(ranges, list) else [None]:
            match bounds:
                case [int(begin), int(end)] if 0 <= begin <= end <= self._size:
                    after, before = bisect_left(self._system, begin), bisect_left(self._user, end)
                    system += [i for i in self._system[after : after + 1] if i < end]
                    user += [i for i in self._user[max(before - 1, 0) : before] if i >= begin]
                case _:
                    raise BadInput(f"has input_refs outside the sample's {self._size} messages")
        return [self._brief[index] for index in system[:1] + user[-1:]]


def _brief(message: dict[str, Any]) -> dict[str, Any]:
    """Short enough to keep with every call. Texts that differ still do."""
    content = message.get("content")
    text = chat._prompt_in(message) if message["role"] == "system" else content
    if not isinstance(text, str):
        text = None
    elif len(text) > _KEPT_CHARACTERS:
        # Cut between words, so that no secret is cut down to something that masking misses.
        text = f"{text[:_KEPT_CHARACTERS].rpartition(' ')[0]} … {_digest(text)}"
    return {"role": message["role"], "content": text}


def _digest(text: str) -> str:
    return xxh3_128_hexdigest(text.encode("utf-8", "replace"))
