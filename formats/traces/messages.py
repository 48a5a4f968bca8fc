"""Chat messages in any provider's dialect, as one neutral type.

The dialects are OpenAI's (Chat Completions and Responses), Anthropic's, Gemini's, Bedrock's,
OpenTelemetry GenAI's, the Vercel AI SDK's, LangChain's and Inspect's. What fits none of them is
shown as its JSON, so that nothing which was said disappears.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from formats.limits import NESTING
from formats.traces.spans import ToolRequest
from formats.traces.values import as_object, as_objects, as_text, captured, first, parsed, written

SYSTEM_ROLES = ("system", "developer")

_ROLES = {
    "human": "user",
    **dict.fromkeys(("ai", "model", "tool-call"), "assistant"),
    **dict.fromkeys(("function", "tool-response"), "tool"),
}
_LANGCHAIN_TYPES = ("system", "human", "ai", "tool")
_INSTRUCTIONS = ("system", "instructions", "system_instruction", "systemInstruction")
_ENVELOPES = (
    *("messages", "contents", "input", "prompt"),
    *("choices", "candidates", "generations", "output", "message"),
)
_CONTENT = ("content", "parts", "contents", "tool_calls", "toolCalls", "function_call")
# Calls of tools that the model's provider runs. The last are items of OpenAI's Responses.
_HOSTED = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call")
_PROVIDERS = ("server_tool_call", "server_tool_use", "mcp_tool_use", "mcp_call", *_HOSTED)
SIGNS_OF_PROVIDERS = (*_PROVIDERS, "providerExecuted", "tool_type", "builtin")
_REQUESTS = ("tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", *_PROVIDERS)
_RESULTS = (
    *("tool_call_response", "tool-result", "tool_result", "server_tool_call_response"),
    *("function_call_output", "custom_tool_call_output", "mcp_tool_result"),
)
_THOUGHTS = ("reasoning", "thinking")
_MEDIA = ("image", "audio", "video", "file", "document", "blob", "binary", "inline")
_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId")


class Message(Struct):
    role: str  # system, developer, user, assistant or tool, or the producer's own word
    text: str = ""  # a tool's result too. An image or a file is named in brackets
    reasoning: str = ""
    tool_calls: list[ToolRequest] = []
    # A tool result's.
    tool_call_id: str | None = None
    tool_name: str | None = None
    error: str | None = None


def read(value: Any, role: str) -> list[Message]:
    """Of a request or a reply. `role` is for what does not say who said it."""
    return [message for item in listed(value, role) for message in _messages(item, role)]


def listed(value: Any, role: str) -> list[dict[str, Any]]:
    """The messages of a request or a reply, each still in its dialect."""
    value = value() if callable(value) else value
    found = parsed(value)
    return list(_listed(found if isinstance(found, dict | list | str) else value, role, 0))


def role_of(message: dict[str, Any]) -> str | None:
    role = as_text(message.get("role"))
    if role is None and message.get("type") in _LANGCHAIN_TYPES:
        role = message["type"]
    return role and _ROLES.get(role.lower(), role.lower())


def _listed(value: Any, role: str, depth: int) -> Iterator[dict[str, Any]]:
    if isinstance(value, list) and depth < NESTING:
        for item in value:
            yield from _listed(item, role, depth + 1)
    elif not isinstance(value, dict) or depth >= NESTING:
        if captured(value) is not None:
            yield {"role": role, "content": written(value)}
    else:
        yield from _unwrapped(value, role, depth)


def _unwrapped(value: dict[str, Any], role: str, depth: int) -> Iterator[dict[str, Any]]:
    if "lc" in value and "kwargs" in value:  # as LangChain serialises an object
        yield as_object(value["kwargs"])
    elif role_of(value):
        yield value
    elif "toolName" in value and "type" not in value:  # a Vercel reply, as Langfuse keeps it
        yield {"role": "assistant", "tool_calls": [value]}
    elif value.get("type") in (*_REQUESTS, *_RESULTS, *_THOUGHTS):
        yield {"role": "assistant", "content": [value]}
    elif (inner := first(value, *_ENVELOPES)) is not None and "content" not in value:
        system = first(as_object(value.get("config")) | value, *_INSTRUCTIONS)
        if system and role == "user":  # a reply may echo them
            yield {"role": "system", "content": as_object(system).get("parts", system)}
        yield from _listed(inner, role, depth + 1)
    elif "parts" in as_object(value.get("content")):  # Gemini's reply
        yield value["content"]
    elif value:
        yield value if first(value, *_CONTENT) is not None else {"role": role, "content": [value]}


def _messages(item: dict[str, Any], role: str) -> list[Message]:
    """Several, where a dialect packs tool results into one."""
    said = Message(role_of(item) or role)
    results: list[Message] = []
    texts: list[str | None] = []
    thoughts = [as_text(item.get("reasoning_content"))]
    content = first(item, "content", "parts", "contents", "refusal")
    for part in content if isinstance(content, list) else [content]:
        fields = as_object(part)
        if request := _tagged(fields, _REQUESTS, "function_call", "functionCall", "toolUse"):
            said.tool_calls.append(_request(request))
            results += [_result(request)] if _is_providers(request) else []
        elif result := _tagged(
            fields, _RESULTS, "function_response", "functionResponse", "toolResult"
        ):
            results.append(_result(result))
        elif fields.get("type") in _THOUGHTS or fields.get("thought") is True:
            thoughts.append(_thought(fields))
        else:
            texts.append(_text(part))
    said.text, said.reasoning = _joined(texts), _joined(thoughts)
    # LangChain lists a call beside the content, which may hold it too.
    if beside := as_objects(parsed(first(item, "tool_calls", "toolCalls", "function_call"))):
        run = {result.tool_call_id for result in results}
        said.tool_calls = [call for call in said.tool_calls if call.id in run]
        said.tool_calls += [_request(as_object(call.get("tool_call", call))) for call in beside]
        results += map(_result, filter(_is_providers, beside))
    if said.role == "tool":
        said.tool_call_id = as_text(first(item, *_CALL_IDS))
        said.tool_name = as_text(first(item, "name", "function"))
        said.error = as_text(as_object(item.get("error")).get("message"))
    is_empty = not (said.text or said.reasoning or said.tool_calls)
    if not results or is_empty:
        return results or [said]
    return [said, *results] if said.tool_calls else [*results, said]


def _tagged(part: dict[str, Any], types: tuple[str, ...], *keys: str) -> dict[str, Any]:
    """A part of one of these types, or what it holds under one of these keys."""
    return part if part.get("type") in types else as_object(first(part, *keys))


def _request(call: dict[str, Any]) -> ToolRequest:
    fields = as_object(call.get("server_tool_call")) | call | as_object(call.get("function"))
    hosted = call["type"].removesuffix("_call") if call.get("type") in _HOSTED else ""
    return ToolRequest(
        id=as_text(first(call, *_CALL_IDS, "id")),
        name=as_text(captured(first(fields, "name", "toolName", "function"))) or hosted,
        arguments=written(captured(first(fields, "arguments", "args", "input", "action"))),
    )


def _is_providers(call: dict[str, Any]) -> bool:
    """Such a call has run, so it stands for a result too. The flags are Vercel's and Inspect's."""
    return call.get("type") in _PROVIDERS or bool(first(call, "providerExecuted", "tool_type"))


def _result(part: dict[str, Any]) -> Message:
    part = as_object(part.get("server_tool_call_response")) | part
    result = first(part, "response", "result", "output", "content")
    failed = part.get("is_error") is True or part.get("isError") is True or part.get("error")
    match result:
        case {"type": str(form), "value": value}:  # the Vercel AI SDK's
            result, failed = value, form.startswith("error")
    is_parts = isinstance(result, list) and any("text" in item for item in as_objects(result))
    return Message(
        "tool",
        _joined(list(map(_text, result)) if is_parts else [written(result)]),
        tool_call_id=as_text(first(part, *_CALL_IDS, "id")),
        tool_name=as_text(first(part, "name", "toolName")),
        error=(as_text(failed) or "") if failed else None,
    )


def _thought(part: dict[str, Any]) -> str | None:
    # Where reasoning is redacted, its own field holds an encrypted copy.
    keys = () if part.get("redacted") else ("reasoning", "thinking", "text", "content")
    thought = first(part, *keys, "summary")
    return _joined(list(map(_text, thought))) if isinstance(thought, list) else as_text(thought)


def _text(part: Any) -> str | None:
    if not isinstance(part, dict):
        return written(part)
    part = as_object(part.get("message_content")) or part  # OpenInference's
    kind = as_text(part.get("type"))
    if isinstance(text := part.get("text"), str):
        return text
    if kind == "text":
        return written(part.get("content"))
    names = kind or " ".join(key for key in ("inline_data", "inlineData", "image") if part.get(key))
    if medium := next((medium for medium in _MEDIA if medium in names), None):
        return f"[{medium if medium in ('image', 'audio', 'video') else 'file'}]"
    return written(part)


def _joined(texts: list[str | None]) -> str:
    return "\n".join(text for text in texts if text and captured(text))
