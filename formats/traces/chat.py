"""What a timeline needs from a model call's messages, in any provider's dialect."""

from typing import Any

from formats.traces.spans import Span
from formats.traces.values import as_count, as_object, as_objects, as_text, captured, first

Message = dict[str, Any]

SYSTEM_ROLES = ("system", "developer")
_BILLING_HEADER = "x-anthropic-billing-header:"
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_TOOL_REQUESTS = ("tool_call", "function_call", "tool_use")


def read_request(span: Span, messages: list[Message], parameters: Any) -> None:
    system = next((m for m in messages if m.get("role") in SYSTEM_ROLES), {})
    span.prompt = prompt_in(first(system, "content", "parts"))
    limit = as_count(first(as_object(parameters), *_TOKEN_LIMITS))
    if limit is not None and limit <= 1:
        user = next((m for m in reversed(messages) if m.get("role") == "user"), {})
        span.warm_up = _is_one_word(user)


def read_usage(span: Span, usage: Any) -> None:
    counts = as_object(usage)
    span.input_tokens = as_count(first(counts, "input_tokens", "prompt_tokens", "input"))
    span.output_tokens = as_count(first(counts, "output_tokens", "completion_tokens", "output"))


def prompt_in(content: Any) -> str | None:
    """A system message's text, less the header that changes with every call."""
    if not isinstance(content, str):
        parts = (as_text(first(part, "text", "content")) for part in as_objects(content))
        content = "\n".join(filter(None, parts))
    if content.startswith(_BILLING_HEADER):
        content = content.partition("\n")[2]
    return as_text(captured(content))


def _is_one_word(message: Message) -> bool:
    content = message.get("content")
    # GenAI has no plain strings: it writes one as a single text part.
    if content is None and len(parts := as_objects(message.get("parts"))) == 1:
        content = parts[0].get("content")
    if not isinstance(content, str) or (content and not captured(content)):
        return False
    return len(content.split(maxsplit=1)) <= 1


def requested_tools(output: Any) -> tuple[str, ...]:
    """The names of the tools that a model's answer asks for."""
    requests: list[Message] = []
    for message in as_objects(output):
        requests += as_objects(message.get("tool_calls"))
        parts = [message, *as_objects(first(message, "parts", "content"))]
        requests += [part for part in parts if part.get("type") in _TOOL_REQUESTS]
    return tuple(_tool_name(request) for request in requests)


def _tool_name(request: Message) -> str:
    function = request.get("function")
    name = function.get("name") if isinstance(function, dict) else function
    return as_text(name) or as_text(request.get("name")) or ""
