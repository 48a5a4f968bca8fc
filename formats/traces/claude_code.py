"""The `claude_code.*` spans of the Claude Agent SDK. They hold no reply of the model's."""

from typing import Any

from formats.traces.spans import Kind, Span
from formats.traces.values import as_count, as_text, captured, first

SOURCE = "claude-code"

_PREFIX = "claude_code."
_KINDS = {"interaction": Kind.AGENT, "llm_request": Kind.MODEL, "tool": Kind.TOOL}
_INPUT_TOKENS = ("input_tokens", "cache_read_tokens", "cache_creation_tokens")


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    if not span.name.startswith(_PREFIX):
        return
    span.source, span.kind = SOURCE, _KINDS.get(span.name.removeprefix(_PREFIX), Kind.STEP)
    if attributes.get("success") in (False, "false"):
        span.error = span.error or as_text(attributes.get("error")) or ""
    if span.kind is Kind.AGENT:
        span.request = captured(attributes.get("user_prompt"))
    elif span.kind is Kind.TOOL:
        span.name = as_text(attributes.get("tool_name")) or span.name
        span.call_id = as_text(attributes.get("tool_use_id"))
        span.arguments = captured(first(attributes, "tool_input", "tool_parameters"))
    elif span.kind is Kind.MODEL:
        span.model = as_text(attributes.get("model"))
        if "input_tokens" in attributes:
            span.input_tokens = sum(as_count(attributes.get(key)) or 0 for key in _INPUT_TOKENS)
        span.output_tokens = as_count(attributes.get("output_tokens"))
