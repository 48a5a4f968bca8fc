"""OpenTelemetry's GenAI span attributes, under their present and former names."""

from typing import Any

from formats.traces import chat
from formats.traces.spans import Kind, Span
from formats.traces.values import as_count, as_objects, as_text, captured, first, parsed

_KINDS = {
    "invoke_agent": Kind.AGENT,
    "execute_tool": Kind.TOOL,
    "chat": Kind.MODEL,
    "generate_content": Kind.MODEL,
    "text_completion": Kind.MODEL,
}


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    """Leaves a span that has none of these as it is."""
    operation = as_text(attributes.get("gen_ai.operation.name"))
    if operation is None and "gen_ai.tool.name" in attributes:
        operation = "execute_tool"  # from before the operation had a name
    if operation is None:
        return
    span.source = "genai"
    span.kind = _KINDS.get(operation, Kind.STEP)
    if span.kind is Kind.TOOL:
        named = as_text(attributes.get("gen_ai.tool.name"))
        span.name = named or span.name.removeprefix("execute_tool ")
        span.arguments = captured(first(attributes, "gen_ai.tool.call.arguments", "tool_arguments"))
        span.result = captured(first(attributes, "gen_ai.tool.call.result", "tool_response"))
    elif span.kind is Kind.AGENT:
        span.name = as_text(attributes.get("gen_ai.agent.name")) or span.name
    elif span.kind is Kind.MODEL:
        _read_model_call(span, attributes)


def _read_model_call(span: Span, attributes: dict[str, Any]) -> None:
    span.model = as_text(first(attributes, "gen_ai.response.model", "gen_ai.request.model"))
    span.input_tokens = as_count(
        first(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
    )
    span.output_tokens = as_count(
        first(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
    )
    messages = as_objects(parsed(attributes.get("gen_ai.input.messages")))
    if instructions := attributes.get("gen_ai.system_instructions"):
        messages.insert(0, {"role": "system", "content": parsed(instructions)})
    chat.read_exchange(
        span,
        messages,
        attributes.get("gen_ai.output.messages"),
        {"max_tokens": attributes.get("gen_ai.request.max_tokens")},
    )
