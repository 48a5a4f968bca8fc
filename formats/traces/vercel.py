"""The Vercel AI SDK's `ai.*` attributes: versions 3 to 6, and version 7's `LegacyOpenTelemetry`."""

from functools import partial
from typing import Any

from formats.traces import chat
from formats.traces.spans import Kind, Span
from formats.traces.values import as_count, as_text, captured, first

_RUNS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    # `operation.name` is the operation, a space, and the caller's function id.
    operation = str(first(attributes, "ai.operationId", "operation.name")).partition(" ")[0]
    if not operation.startswith("ai."):
        return
    span.source = "vercel"
    if operation == "ai.toolCall":
        span.kind = Kind.TOOL
        span.name = as_text(attributes.get("ai.toolCall.name")) or span.name
        span.call_id = as_text(attributes.get("ai.toolCall.id"))
        span.arguments = captured(first(attributes, "ai.toolCall.args", "ai.toolCall.input"))
        span.result = captured(first(attributes, "ai.toolCall.result", "ai.toolCall.output"))
    elif operation in _RUNS:  # the loop around the calls, whose tokens repeat theirs
        span.kind = Kind.AGENT
        span.name = as_text(attributes.get("ai.telemetry.functionId")) or span.name
    elif operation.endswith((".doGenerate", ".doStream")):
        _read_model_call(span, attributes)


def _read_model_call(span: Span, attributes: dict[str, Any]) -> None:
    span.kind = Kind.MODEL
    span.model = as_text(first(attributes, "ai.response.model", "ai.model.id"))
    span.input_tokens = as_count(first(attributes, "ai.usage.inputTokens", "ai.usage.promptTokens"))
    span.output_tokens = as_count(
        first(attributes, "ai.usage.outputTokens", "ai.usage.completionTokens")
    )
    span.total_tokens = as_count(attributes.get("ai.usage.totalTokens"))
    span.request = attributes.get("ai.prompt.messages")
    span.offered = attributes.get("ai.prompt.tools")
    span.reply = partial(_reply, attributes)
    chat.read_finish_reason(span, first(attributes, "ai.response.finishReason", "ai.finishReason"))


def _reply(attributes: dict[str, Any]) -> dict[str, Any] | None:
    said = {
        "content": first(attributes, "ai.response.text", "ai.response.object", "ai.result.text"),
        "reasoning_content": attributes.get("ai.response.reasoning"),
        "tool_calls": first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"),
    }
    return {"role": "assistant", **said} if any(said.values()) else None
