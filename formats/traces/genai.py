"""OpenTelemetry's GenAI span attributes, under their present and former names.

Most other conventions write some of these too, so they also fill in what those leave out.
"""

from functools import partial
from typing import Any

from formats.traces import chat, claude_code, genai_events
from formats.traces.spans import Kind, Span
from formats.traces.values import as_cost, as_count, as_text, captured, first, parsed, unflattened

_KINDS = {
    "invoke_agent": Kind.AGENT,
    "execute_tool": Kind.TOOL,
    "chat": Kind.MODEL,
    "chat.completions": Kind.MODEL,  # Semantic Kernel's
    "chat.streaming_completions": Kind.MODEL,
    "generate_content": Kind.MODEL,
    "text_completion": Kind.MODEL,
}
_STEPS = (
    *("embeddings", "retrieval", "create_agent", "invoke_workflow", "agent_step"),
    *("plan", "fetch_response", "execute_event_loop_cycle"),  # the last is Strands'
)
# The present name, and then Pydantic AI's, Koog's and LangSmith's.
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "input.value", "gen_ai.prompt")
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "output.value", "gen_ai.completion")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
_COSTS = ("gen_ai.usage.cost", "gen_ai.cost.total_cost", "operation.cost", "cost_usd")


def read_attributes(span: Span, attributes: dict[str, Any], events: list[dict[str, Any]]) -> None:
    """Leaves a span that has none of these as it is."""
    if span.kind is Kind.STEP and span.source != claude_code.SOURCE:
        operation = as_text(attributes.get("gen_ai.operation.name")) or _implied(span, attributes)
        if operation in _KINDS or operation in _STEPS:
            span.source, span.kind = "genai", _KINDS.get(operation, Kind.STEP)
        if span.kind is Kind.TOOL:
            span.name = as_text(attributes.get("gen_ai.tool.name")) or span.name
        elif span.kind is Kind.AGENT:
            span.name = as_text(first(attributes, "gen_ai.agent.name", "agent_name")) or span.name
    if span.kind is Kind.TOOL:
        _complete_tool_call(span, attributes, events)
    elif span.kind is Kind.MODEL:
        _complete_model_call(span, attributes, events)
    if span.kind in (Kind.MODEL, Kind.AGENT):
        span.request = span.request or partial(_request, attributes, events)
        span.offered = partial(_offered, span.offered, attributes, events)


def _implied(span: Span, attributes: dict[str, Any]) -> str | None:
    """The operation of a span from before operations had names."""
    if "gen_ai.tool.name" in attributes:
        return "execute_tool"
    if "agent_name" in attributes and "model_name" in attributes:  # Pydantic AI's
        return "invoke_agent"
    answered = first(attributes, *_OUTPUT_TOKENS) is not None
    is_unclaimed = span.source == "otlp" and "gen_ai.agent.name" not in attributes
    return "chat" if answered and is_unclaimed and "gen_ai.request.model" in attributes else None


def _complete_tool_call(
    span: Span, attributes: dict[str, Any], events: list[dict[str, Any]]
) -> None:
    named = as_text(attributes.get("gen_ai.tool.name"))
    span.name = named or span.name
    span.call_id = span.call_id or as_text(captured(attributes.get("gen_ai.tool.call.id")))
    span.description = as_text(first(attributes, "gen_ai.tool.description", "tool.description"))
    if span.arguments is None:
        given = first(attributes, *_ARGUMENTS)
        span.arguments = captured(genai_events.arguments(events) if given is None else given)
    if span.result is None:
        given = first(attributes, *_RESULTS)
        span.result = captured(genai_events.result(events) if given is None else given)
    if span.error is None:
        span.error = as_text(attributes.get("error.type"))
    # Pydantic AI marks a deferral as an error. `CallDeferred` hands the work to somebody else,
    # who may well do it, so that stays a call.
    if deferral := attributes.get("pydantic_ai.tool.deferral.name"):
        span.deferred, span.error = deferral == "ApprovalRequired", None


def _complete_model_call(
    span: Span, attributes: dict[str, Any], events: list[dict[str, Any]]
) -> None:
    model = as_text(first(attributes, "gen_ai.response.model", "gen_ai.request.model"))
    span.model = span.model or model
    if span.input_tokens is None and span.output_tokens is None:
        span.input_tokens = as_count(first(attributes, *_INPUT_TOKENS))
        span.output_tokens = as_count(first(attributes, *_OUTPUT_TOKENS))
    total = first(attributes, "gen_ai.usage.total_tokens", "llm.usage.total_tokens")
    span.total_tokens = span.total_tokens or as_count(total)
    span.cost = as_cost(first(attributes, *_COSTS)) if span.cost is None else span.cost
    if span.error is None:
        span.error = as_text(attributes.get("error.type"))
    span.reply = span.reply or partial(_reply, attributes, events)
    span.settings = span.settings or {"max_tokens": attributes.get("gen_ai.request.max_tokens")}
    chat.read_finish_reason(span, attributes.get("gen_ai.response.finish_reasons"))


def _request(attributes: dict[str, Any], events: list[dict[str, Any]]) -> Any:
    fields = genai_events.details(events) | attributes
    sent = (
        parsed(first(fields, "gen_ai.input.messages", "gen_ai.prompt", "pydantic_ai.all_messages"))
        or _numbered(fields, "gen_ai.prompt.")
        or genai_events.request(events, attributes)
    )
    if instructions := fields.get("gen_ai.system_instructions"):
        return [{"role": "system", "content": parsed(instructions)}, sent]
    return sent


def _reply(attributes: dict[str, Any], events: list[dict[str, Any]]) -> Any:
    fields = genai_events.details(events) | attributes
    return (
        first(fields, "gen_ai.output.messages", "gen_ai.completion")
        or _numbered(fields, "gen_ai.completion.")
        or genai_events.reply(events, attributes)
    )


def _offered(known: Any, attributes: dict[str, Any], events: list[dict[str, Any]]) -> Any:
    fields = genai_events.details(events) | attributes
    return (
        first(fields, "gen_ai.tool.definitions", "gen_ai.agent.tools")
        or _numbered(fields, "llm.request.functions.")
        or (known() if callable(known) else known)
    )


def _numbered(attributes: dict[str, Any], prefix: str) -> Any:
    """A prompt's name and version share their prefix with its numbered messages."""
    found = unflattened(attributes, prefix)
    return found if isinstance(found, list) else None
