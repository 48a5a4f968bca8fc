"""What a Langfuse observation says, as fields of an export or as its SDK's OTLP attributes."""

from typing import Any

from formats.traces import chat, tools
from formats.traces.spans import Kind, Span
from formats.traces.values import as_cost, as_count, as_object, as_text, captured, first, parsed

_KINDS = {"agent": Kind.AGENT, "generation": Kind.MODEL, "tool": Kind.TOOL}
_ATTRIBUTES = {
    "type": "type",
    "level": "level",
    "statusMessage": "status_message",
    "input": "input",
    "output": "output",
    "model": "model.name",
    "modelParameters": "model.parameters",
    "usageDetails": "usage_details",
    "costDetails": "cost_details",
}


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    if "langfuse.observation.type" in attributes:
        fields = {k: attributes.get(f"langfuse.observation.{a}") for k, a in _ATTRIBUTES.items()}
        read_fields(span, fields)


def read_fields(span: Span, fields: dict[str, Any]) -> None:
    """They outrank what the span already has, except its kind."""
    span.source = "langfuse"
    if span.kind is Kind.STEP:
        span.kind = _KINDS.get(str(fields["type"]).lower(), Kind.STEP)
    if fields.get("level") == "ERROR" and not span.deferred:
        span.error = as_text(fields.get("statusMessage")) or span.error or ""
        span.error = None if tools.is_pause(span.error) else span.error
    given, returned = _content(fields.get("input")), _content(fields.get("output"))
    if span.kind is Kind.TOOL:
        # Langfuse takes a Google ADK tool's empty `llm_request` for its input.
        if span.arguments is None:
            span.arguments = tools.named_arguments(given)
        if span.result is None:
            span.result = returned
    elif span.kind is Kind.MODEL:
        span.model = as_text(first(fields, "model", "providedModelName")) or span.model
        span.request, span.reply = given or span.request, returned or span.reply
        span.settings = fields.get("modelParameters") or span.settings
        span.offered = span.offered or given
        span.cost = _cost(fields) or span.cost
        if usage := as_object(parsed(fields.get("usageDetails") or fields.get("usage"))):
            _read_usage(span, usage)


def _content(value: Any) -> Any:
    """Some downloads encode JSON text a second time."""
    if isinstance(value, str) and value.startswith(('"{', '"[')):
        value = parsed(value)
    return captured(value)


def _cost(fields: dict[str, Any]) -> float | None:
    """Langfuse writes 0 for a model whose price it does not know."""
    parts = as_object(parsed(fields.get("costDetails")))
    total = as_cost(parts.get("total") or first(fields, "totalCost", "calculatedTotalCost"))
    return total or sum(filter(None, map(as_cost, parts.values()))) or None


def _read_usage(span: Span, usage: dict[str, Any]) -> None:
    chat.read_usage(span, usage)
    if None not in (as_count(usage.get("input")), as_count(usage.get("output"))):
        # Langfuse takes cached and reasoning tokens out of `input` and `output`.
        sent, got = _sum(usage, "input", "cache"), _sum(usage, "output")
        if sent + got <= (span.total_tokens or sent + got):
            span.input_tokens, span.output_tokens = sent, got


def _sum(usage: dict[str, Any], *prefixes: str) -> int:
    counts = (
        count for key, count in usage.items() if key.startswith(prefixes) and "Cost" not in key
    )
    return sum(as_count(count) or 0 for count in counts)
