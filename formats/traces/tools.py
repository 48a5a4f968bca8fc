"""What tool calls have in common, whoever traced them."""

import re
from typing import Any

from formats.traces import messages
from formats.traces.spans import Kind, Span
from formats.traces.values import as_object, as_text, first, parsed, written

# What GenAI, Pydantic AI and MCP put before a tool's name, to make a span's name.
SPAN_NAME_PREFIX = re.compile(r"\A(?:execute_tool|running tool:|tools/call) (?=\S)")

_WORTH_PARSING = re.compile(r'(?:rror|"response|"tool_call_id)"')
_ADK_SUMMARIES = ("(merged tools)", "(merged)")
_ADK_PAUSE = "This tool call requires confirmation, please approve or reject."


def named_arguments(text: Any) -> Any:
    """Decorators wrap them as `{args, kwargs}`. Positional ones have no name to be found by."""
    match parsed(text):
        case {"args": list(positional), "kwargs": dict(named), **rest} if not rest:
            return named or positional or {}
    return text


def tool_message(result: Any) -> dict[str, Any]:
    """LangChain's `ToolMessage`, in any of its serialisations. Empty for any other result."""
    fields = as_object(result)
    message = as_object(first(fields, "kwargs", "data")) or fields
    return message if {"tool_call_id", "content"} <= message.keys() else {}


def finish(call: Span) -> None:
    call.name = SPAN_NAME_PREFIX.sub("", call.name)
    call.arguments, call.result = written(call.arguments), written(call.result)
    if call.name in _ADK_SUMMARIES:  # of parallel calls, each of which has its own span
        call.kind = Kind.STEP
    if call.result is None or not _WORTH_PARSING.search(call.result):
        return
    answer = as_object(parsed(call.result))
    if answer.keys() == {"id", "name", "response"}:  # how OpenInference writes an ADK tool's
        call.result, answer = written(answer["response"]), as_object(answer["response"])
    elif message := tool_message(answer):
        call.result = written(message.get("content"))
        call.call_id = call.call_id or as_text(message["tool_call_id"])
        if message.get("status") == "error":
            call.error = call.error or call.result or ""
    if answer == {"error": _ADK_PAUSE}:
        call.deferred, call.error = True, None
    # MCP reports a tool's failure as a result.
    elif answer.get("isError") is True or answer.get("is_error") is True:
        said = messages.read({"role": "tool", "content": answer.get("content")}, "tool")
        if call.error in (None, "", "tool_error"):
            call.error = "\n".join(message.text for message in said)
