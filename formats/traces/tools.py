"""What tool calls have in common, whoever traced them."""

import re
from typing import Any

from formats.traces import messages
from formats.traces.messages import Message
from formats.traces.spans import Kind, Span
from formats.traces.values import as_object, as_text, captured, first, parsed, written

# What GenAI, Pydantic AI and MCP put before a tool's name, to make a span's name.
SPAN_NAME_PREFIX = re.compile(r"\A(?:execute_tool|running tool:|tools/call) (?=\S)")

STRUCTURED_ANSWER = "final_result"  # Pydantic AI asks for it as a tool, which never runs
HANDOFF_PREFIX = "transfer_to_"
HANDOFF_TOOLS = ("transfer_to_agent", "handoff_to_agent")  # Google ADK's and Strands'

_WORTH_PARSING = re.compile(r'(?:rror|"response|"tool_call_id)"')
_PAUSE = re.compile(r"[\w.]*\b(?:GraphInterrupt|NodeInterrupt|ParentCommand)\b|\(Interrupt\(")
_OPTIONS = {"sanitize_inputs_outputs"}  # smolagents'
# What holds the tools in a request, or holds one tool's definition.
_OFFERS = (
    *("tools", "functions", "function_declarations", "functionDeclarations", "toolConfig"),
    *("config", "function", "toolSpec", "tool", "json_schema"),
)
_DEEPEST_OFFER = 8
_ADK_SUMMARIES = ("(merged tools)", "(merged)")
_ADK_PAUSE = "This tool call requires confirmation, please approve or reject."


def named_arguments(text: Any) -> Any:
    """Decorators wrap them as `{args, kwargs}`. Positional ones have no name to be found by."""
    match parsed(text):
        case {"args": list(positional), "kwargs": dict(named), **rest} if rest.keys() <= _OPTIONS:
            return named or positional or {}
    return text


def offered(value: Any, depth: int = 0) -> dict[str, str]:
    """Each tool's description by its name, from a list of tools or from a request that has one."""
    value = parsed(value() if callable(value) else value)
    if depth > _DEEPEST_OFFER:
        return {}
    if isinstance(value, list):
        return {name: text for item in value for name, text in offered(item, depth + 1).items()}
    if isinstance(value, str):
        return {value: ""} if depth and captured(value) else {}
    fields = as_object(value)
    if inner := first(fields, *_OFFERS):
        return offered(inner, depth + 1)
    name = as_text(fields.get("name")) if depth else None
    return {name: as_text(fields.get("description")) or ""} if name else {}


def run_by_provider(call: Span, reply: list[Message]) -> list[Span]:
    """A span for each tool whose result is in the very reply that asked for it."""
    results = [message for message in reply if message.role == "tool"]
    # A call stands for an empty result, until its real one follows.
    latest = {result.tool_call_id: result for result in results}
    runs = []
    for number, request in enumerate(call.requested, 1):
        if result := latest.get(request.id):
            own_id = f"{call.span_id}-{number}"
            run = Span(call.trace_id, own_id, call.span_id, request.name, call.start, call.end)
            run.kind, run.source, run.position = Kind.TOOL, call.source, call.position
            run.call_id, run.arguments = request.id, request.arguments
            run.result, run.error, run.remote = result.text or None, result.error, True
            runs.append(run)
    return runs


def is_pause(error: str) -> bool:
    """LangGraph waits for a person, and moves between graphs, by raising."""
    return bool(_PAUSE.match(error))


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
