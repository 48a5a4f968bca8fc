"""GenAI content that is written in a span's events, as before version 1.37 of the convention."""

from typing import Any

from formats.traces.values import as_object, as_objects, parsed

Event = dict[str, Any]

_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"
_DETAILS = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)
CONTENT_EVENTS = (*_ROLES, _CHOICE, *_DETAILS)


def details(events: list[Event]) -> dict[str, Any]:
    """Attributes that were moved from the span to an event."""
    moved = (as_object(e.get("attributes")) for e in events if e.get("name") in _DETAILS)
    return {key: value for attributes in moved for key, value in attributes.items()}


def request(events: list[Event], attributes: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"role": _ROLES[name]} | body | {"content": _content(body.get("content"))}
        for name, body in _bodies(events, attributes)
        if name in _ROLES
    ]


def reply(events: list[Event], attributes: dict[str, Any]) -> list[dict[str, Any]]:
    said = (body.get("message") for name, body in _bodies(events, attributes) if name == _CHOICE)
    return [as_object(parsed(message)) or {"content": _content(message)} for message in said]


def arguments(events: list[Event]) -> Any:
    """Of a tool span, as Strands writes them."""
    return dict(_bodies(events, {})).get("gen_ai.tool.message", {}).get("content")


def result(events: list[Event]) -> Any:
    return dict(_bodies(events, {})).get(_CHOICE, {}).get("message")


def _bodies(events: list[Event], attributes: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    # Pydantic AI lists its events in one attribute.
    found = [(str(e.get("event.name")), e) for e in as_objects(parsed(attributes.get("events")))]
    for event in events:
        fields = as_object(event.get("attributes"))
        body = as_object(parsed(fields.get("gen_ai.event.content"))) or fields
        found.append((str(event.get("name")), body))
    return found


def _content(content: Any) -> Any:
    parts = parsed(content)
    return parts if isinstance(parts, list) and as_objects(parts) else content
