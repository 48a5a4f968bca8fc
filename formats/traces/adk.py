"""Google ADK's `gcp.vertex.agent.*` attributes. Its newer schema is plain GenAI."""

import re
from typing import Any

from formats.traces.spans import Kind, Span
from formats.traces.values import as_count, as_object, captured, parsed

_PREFIX = "gcp.vertex.agent."
_OFF = "{}"  # what stands for any content while capture is off
_NO_RESULT = {"result": "<not specified>"}
_EARLY_AGENT = re.compile(r"agent_run \[(.+)\]")


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    if f"{_PREFIX}tool_call_args" in attributes:
        span.source, span.kind = "adk", Kind.TOOL
        _read_tool_call(span, attributes)
    # Tool spans carry an empty request too.
    elif f"{_PREFIX}llm_request" in attributes and f"{_PREFIX}tool_response" not in attributes:
        if attributes.get("gen_ai.operation.name") != "execute_tool":
            span.source, span.kind = "adk", Kind.MODEL
            _read_model_call(span, attributes)
    elif agent := _EARLY_AGENT.fullmatch(span.name):
        span.source, span.kind, span.name = "adk", Kind.AGENT, agent[1]


def _read_tool_call(span: Span, attributes: dict[str, Any]) -> None:
    arguments = attributes[f"{_PREFIX}tool_call_args"]
    result = attributes.get(f"{_PREFIX}tool_response")
    if not arguments == result == _OFF:
        span.arguments = captured(arguments)
        span.result = None if parsed(result) == _NO_RESULT else captured(result)


def _read_model_call(span: Span, attributes: dict[str, Any]) -> None:
    request, reply = (attributes.get(f"{_PREFIX}llm_{side}") for side in ("request", "response"))
    span.request, span.reply = (None if text == _OFF else text for text in (request, reply))
    span.offered = span.request
    # Early versions have no `gen_ai.usage.*`, or write the total there as the output.
    usage = as_object(as_object(parsed(reply)).get("usage_metadata"))
    span.input_tokens = as_count(usage.get("prompt_token_count"))
    span.output_tokens = as_count(usage.get("candidates_token_count"))
    span.total_tokens = as_count(usage.get("total_token_count"))
