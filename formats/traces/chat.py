"""What a timeline needs from a model call: its prompt, the tools it asks for, and its tokens."""

from typing import Any

from formats.traces import messages
from formats.traces.spans import Span
from formats.traces.values import as_count, as_object, as_objects, as_text, captured, first, parsed

_BILLING_HEADER = "x-anthropic-billing-header:"
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def read_exchange(span: Span, request: Any, reply: Any, parameters: Any = None) -> None:
    """Reads only the reply and two messages of the request. The rest waits until it is viewed."""
    span.request, span.reply = captured(request) or None, captured(reply) or None
    replied = messages.read(span.reply, "assistant")
    span.requested_tools = tuple(call.name for said in replied for call in said.tool_calls)
    sent = messages.listed(span.request, "user")
    system = next((m for m in sent if messages.role_of(m) in messages.SYSTEM_ROLES), None)
    span.prompt = _prompt_in(system) if system else None
    limit = as_count(first(as_object(parsed(parameters)), *_TOKEN_LIMITS))
    if limit is not None and limit <= 1:
        user = next((m for m in reversed(sent) if messages.role_of(m) == "user"), {})
        span.warm_up = _is_one_word(user)


def read_usage(span: Span, usage: Any) -> None:
    counts = as_object(usage)
    span.input_tokens = as_count(first(counts, "input_tokens", "prompt_tokens", "input"))
    span.output_tokens = as_count(first(counts, "output_tokens", "completion_tokens", "output"))
    span.total_tokens = as_count(first(counts, "total_tokens", "total"))


def _prompt_in(system: dict[str, Any]) -> str | None:
    """Its text, less the header that changes with every call."""
    text = "\n".join(message.text for message in messages.read(system, "system"))
    if text.startswith(_BILLING_HEADER):
        text = text.partition("\n")[2]
    return as_text(text)


def _is_one_word(message: dict[str, Any]) -> bool:
    content = message.get("content")
    # GenAI has no plain strings: it writes one as a single text part.
    if content is None and len(parts := as_objects(message.get("parts"))) == 1:
        content = parts[0].get("content")
    if not isinstance(content, str) or (content and not captured(content)):
        return False
    return len(content.split(maxsplit=1)) <= 1
