"""OpenInference's span attributes."""

from functools import partial
from typing import Any

from formats.traces import chat
from formats.traces.spans import Kind, Span
from formats.traces.values import as_count, as_text, captured, first, unflattened

_KINDS = {"AGENT": Kind.AGENT, "LLM": Kind.MODEL, "TOOL": Kind.TOOL}


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    if "openinference.span.kind" not in attributes:
        return
    span.source = "openinference"
    span.kind = _KINDS.get(str(attributes["openinference.span.kind"]).upper(), Kind.STEP)
    if span.kind is Kind.TOOL:
        span.name = as_text(attributes.get("tool.name")) or span.name
        span.call_id = as_text(first(attributes, "tool.id", "tool_call.id"))
        span.arguments = captured(attributes.get("input.value"))
        span.result = captured(attributes.get("output.value"))
    elif span.kind is Kind.AGENT:
        span.name = as_text(attributes.get("agent.name")) or span.name
    elif span.kind is Kind.MODEL:
        span.model = as_text(attributes.get("llm.model_name"))
        span.input_tokens = as_count(attributes.get("llm.token_count.prompt"))
        span.output_tokens = as_count(attributes.get("llm.token_count.completion"))
        span.total_tokens = as_count(attributes.get("llm.token_count.total"))
        span.request = partial(_messages, attributes, "input")
        span.reply = partial(_messages, attributes, "output")
        span.settings = attributes.get("llm.invocation_parameters")
        chat.read_finish_reason(span, attributes.get("llm.finish_reason"))


def _messages(attributes: dict[str, Any], direction: str) -> Any:
    listed = unflattened(attributes, f"llm.{direction}_messages.")
    return listed or attributes.get(f"{direction}.value")
