"""OpenInference's span attributes."""

import re
from typing import Any

from formats.traces import chat
from formats.traces.spans import Kind, Span
from formats.traces.values import as_count, as_text, captured, parsed

KIND_ATTRIBUTE = "openinference.span.kind"

_KINDS = {"AGENT": Kind.AGENT, "LLM": Kind.MODEL, "TOOL": Kind.TOOL}
_INPUT = re.compile(
    r"llm\.input_messages\.([0-9]{1,9})\.message\."
    r"(?:(role|content)|contents\.([0-9]{1,9})\.message_content\.text)"
)
_TOOL_REQUEST = re.compile(r"(llm\.output_messages\.\d+\.message\.tool_calls\.\d+)\.")


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    span.source = "openinference"
    span.kind = _KINDS.get((as_text(attributes[KIND_ATTRIBUTE]) or "").upper(), Kind.STEP)
    if span.kind is Kind.TOOL:
        span.name = as_text(attributes.get("tool.name")) or span.name
        span.arguments = captured(attributes.get("input.value"))
        span.result = captured(attributes.get("output.value"))
    elif span.kind is Kind.AGENT:
        span.name = as_text(attributes.get("agent.name")) or span.name
    elif span.kind is Kind.MODEL:
        span.model = as_text(attributes.get("llm.model_name"))
        span.input_tokens = as_count(attributes.get("llm.token_count.prompt"))
        span.output_tokens = as_count(attributes.get("llm.token_count.completion"))
        parameters = parsed(attributes.get("llm.invocation_parameters"))
        chat.read_exchange(span, _input_messages(attributes), None, parameters)
        span.requested_tools = _requested_tools(attributes)


def _requested_tools(attributes: dict[str, Any]) -> tuple[str, ...]:
    requests = dict.fromkeys(found[1] for found in map(_TOOL_REQUEST.match, attributes) if found)
    names = (attributes.get(f"{request}.tool_call.function.name") for request in requests)
    return tuple(as_text(captured(name)) or "" for name in names)


def _input_messages(attributes: dict[str, Any]) -> list[dict[str, Any]]:
    """Put back together from one attribute a field, which may come in any order."""
    messages: dict[int, dict[str, Any]] = {}
    parts: list[tuple[int, int, str]] = []
    for found in filter(None, map(_INPUT.fullmatch, attributes)):
        message = messages.setdefault(int(found[1]), {})
        if found[2]:
            message[found[2]] = attributes[found[0]]
        else:
            parts.append((int(found[1]), int(found[3]), found[0]))
    for index, _, key in sorted(parts):
        messages[index].setdefault("parts", []).append({"text": attributes[key]})
    return [messages[index] for index in sorted(messages)]
