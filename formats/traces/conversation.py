"""What was said in a model call, read only when somebody asks to see it."""

from itertools import takewhile
from typing import Any

from msgspec import Struct, convert, to_builtins

from formats.cleaning import clean_text
from formats.traces import messages
from formats.traces.capture import how_to_record
from formats.traces.messages import Message
from formats.traces.spans import Span


class Conversation(Struct):
    """Whole and masked."""

    messages: list[Message]  # what the model was sent, its system prompt first
    reply: list[Message]
    lacks: str | None  # a sentence on what is not there, and why


def conversation(call: Span) -> Conversation:
    sent = messages.read(call.request, "user")
    reply = messages.read(call.reply, "assistant")
    whole = Conversation(sent, reply, call.lacks or _not_recorded(sent, reply, call))
    return convert(_masked(to_builtins(whole)), Conversation)


def additions(call: Span) -> list[Message]:
    """Its reply, and the messages since the model last spoke. They are not masked.

    Every call repeats the conversation so far, so reading each one whole would be quadratic.
    """
    history = reversed(messages.listed(call.request, "user"))
    new = list(takewhile(lambda message: messages.role_of(message) != "assistant", history))
    return messages.read(new[::-1], "user") + messages.read(call.reply, "assistant")


def _not_recorded(sent: list[Message], reply: list[Message], call: Span) -> str | None:
    has_request = any(message.text for message in sent)
    has_reply = call.error is not None or any(
        message.text or message.reasoning or message.tool_calls for message in reply
    )
    if has_request:
        return None if has_reply else "No reply was recorded."
    what = "the prompt" if has_reply else "this call's messages"
    return f"The producer did not record {what}. {how_to_record(call)}"


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return clean_text(value) if isinstance(value, str) else value
