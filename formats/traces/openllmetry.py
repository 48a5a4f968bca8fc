"""OpenLLMetry's `traceloop.*` and `llm.request.type`. Its messages and tokens are GenAI's."""

from typing import Any

from formats.traces import tools
from formats.traces.spans import Kind, Span
from formats.traces.values import as_text, captured, parsed

_KINDS = {"agent": Kind.AGENT, "tool": Kind.TOOL}


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    entity, request = attributes.get("traceloop.span.kind"), attributes.get("llm.request.type")
    if entity is None and request is None:
        return
    span.source = "openllmetry"
    if request in ("chat", "completion"):
        span.kind = Kind.MODEL
    elif kind := _KINDS.get(str(entity)):
        span.kind = kind
        named = as_text(attributes.get("traceloop.entity.name"))
        span.name = named or span.name.removesuffix(f".{entity}")
    if span.kind is Kind.TOOL:
        span.arguments = _arguments(captured(attributes.get("traceloop.entity.input")))
        span.result = _result(captured(attributes.get("traceloop.entity.output")))


def _arguments(text: Any) -> Any:
    match parsed(text):
        case {"input_str": as_given, **rest}:  # its LangChain instrumentation
            return rest.get("inputs") or as_given
        case {"tool_name": _, "arguments": arguments}:  # its MCP instrumentation
            return arguments
    return tools.named_arguments(text)


def _result(text: Any) -> Any:
    match parsed(text):
        case {"output": output, "kwargs": _}:
            return output
    return text
