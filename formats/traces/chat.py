"""What a timeline needs from a model call: its prompt, the tools it asks for, and its tokens."""

import re
from typing import Any

from formats.traces import messages
from formats.traces.messages import Message
from formats.traces.spans import Span, ToolRequest
from formats.traces.values import as_count, as_object, as_objects, as_text, captured, first, parsed

_BILLING_HEADER = "x-anthropic-billing-header:"
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_FOR_TOOLS = re.compile(r"tool[-_](call|use)|function_call")


def read_reply(call: Span) -> list[Message]:
    reply = messages.read(call.reply, "assistant")
    call.replied = bool(reply)
    call.requested = tuple(tool for said in reply for tool in said.tool_calls) or call.requested
    return reply


def read_request(call: Span, request: Any) -> None:
    """Two of its messages. The rest waits until it is viewed."""
    sent = messages.listed(request, "user")
    system = next((m for m in sent if messages.role_of(m) in messages.SYSTEM_ROLES), None)
    call.prompt = _prompt_in(system) if system else None
    limit = as_count(first(as_object(parsed(call.settings)), *_TOKEN_LIMITS))
    if limit is not None and limit <= 1:
        users = [message for message in sent if messages.role_of(message) == "user"]
        call.warm_up = bool(users) and _is_one_word(users[-1])


def read_finish_reason(call: Span, reason: Any) -> None:
    """With content capture off, this alone says that the model asked for a tool.

    A stream that breaks may end with the reason `error`, and raise nothing.
    """
    if call.error is None and parsed(reason) in ("error", ["error"]):
        call.error = "the reply ended in an error"
    if reason and _FOR_TOOLS.search(str(reason)):
        call.requested = (ToolRequest(),)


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
