"""OpenInference's span attributes."""

from functools import partial
from typing import Any

from formats.traces import chat, tools
from formats.traces.spans import Kind, Span
from formats.traces.values import as_cost, as_count, as_text, captured, first, unflattened

_KINDS = {"AGENT": Kind.AGENT, "LLM": Kind.MODEL, "TOOL": Kind.TOOL}
_HANDOFF = "handoff to "  # as it names those of the OpenAI Agents SDK


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    if "openinference.span.kind" not in attributes:
        return
    span.source = "openinference"
    span.kind = _KINDS.get(str(attributes["openinference.span.kind"]).upper(), Kind.STEP)
    if span.kind is Kind.TOOL and span.name.startswith(_HANDOFF):
        span.kind, span.hands_to = Kind.STEP, span.name.removeprefix(_HANDOFF)
    elif span.kind is Kind.TOOL:
        span.name = as_text(attributes.get("tool.name")) or span.name
        span.call_id = as_text(first(attributes, "tool.id", "tool_call.id"))
        span.arguments = tools.named_arguments(captured(attributes.get("input.value")))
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
        span.offered = partial(_offered, attributes)
        span.cost = as_cost(attributes.get("llm.cost.total"))
        span.settings = attributes.get("llm.invocation_parameters")
        chat.read_finish_reason(span, attributes.get("llm.finish_reason"))


def _messages(attributes: dict[str, Any], direction: str) -> Any:
    listed = unflattened(attributes, f"llm.{direction}_messages.")
    return listed or attributes.get(f"{direction}.value")


def _offered(attributes: dict[str, Any]) -> Any:
    return unflattened(attributes, "llm.tools.") or attributes.get("llm.invocation_parameters")
