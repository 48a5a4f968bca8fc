"""A simulated agent run, written out as OTel GenAI or the OpenAI Agents SDK would export it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from formats.times import to_iso

_MODEL = "simulated-model"
_TIMEOUT_MS = 8000

# Traces that name no version belong to their model's experiment.
PLAN = f"""
[[experiments]]
id = "{_MODEL}"
title = "A shop's agents, from their traces"
point = "router"
strategy = "default"
status = "complete"
min_testers = 1
min_days = 1
success = ["rate-measured"]
"""


@dataclass
class _Span:
    id: str
    parent_id: str | None
    start_ms: int
    end_ms: int
    attributes: dict[str, Any]  # GenAI's
    span_data: dict[str, Any]  # OpenAI Agents'
    error: str | None = None


class _Message(NamedTuple):
    role: str
    text: str = ""
    call: tuple[str, str, dict[str, Any]] | None = None  # its id, the tool and the arguments

    def as_genai(self) -> dict[str, Any]:
        id_, name, arguments = self.call or (None, None, None)
        if self.role == "tool":
            result = {"type": "tool_call_response", "id": id_, "name": name, "response": self.text}
            return {"role": "tool", "parts": [result]}
        parts: list[dict[str, Any]] = [{"type": "text", "content": self.text}] if self.text else []
        if self.call:
            parts.append({"type": "tool_call", "id": id_, "name": name, "arguments": arguments})
        return {"role": self.role, "parts": parts}

    def as_openai(self) -> dict[str, Any]:
        message: dict[str, Any] = {"role": self.role, "content": self.text}
        id_, name, arguments = self.call or (None, None, None)
        if self.role == "tool":
            message["tool_call_id"] = id_
        elif self.call:
            function = {"name": name, "arguments": json.dumps(arguments)}
            message["tool_calls"] = [{"id": id_, "type": "function", "function": function}]
        return message


class Recording:
    def __init__(self, random: Random, start_ms: int) -> None:
        self._random, self._now = random, start_ms
        self._parent: str | None = None
        self._prompt, self._history = "", list[_Message]()
        self.trace_id = random.randbytes(16).hex()
        self.spans: list[_Span] = []

    @contextmanager
    def agent(self, name: str, prompt: str, task: str, error: str | None = None) -> Iterator[None]:
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        span = self._add(5, attributes, {"type": "agent", "name": name})
        outer = self._parent, self._prompt, self._history
        self._parent, self._prompt, self._history = span.id, prompt, [_Message("user", task)]
        yield
        span.end_ms, span.error = self._now, error
        self._parent, self._prompt, self._history = outer

    def answer(self, text: str) -> None:
        self._say(_Message("assistant", text))

    def aside(self, prompt: str, text: str, answer: str, max_tokens: int = 20) -> None:
        """A call that is no part of the agent's conversation."""
        self._model(prompt, [_Message("user", text)], _Message("assistant", answer), max_tokens)

    def use(
        self,
        tool: str,
        arguments: dict[str, Any],
        result: str | None,
        saying: str = "",
        ms: int = 0,
    ) -> None:
        """The model asks for a tool, which then runs. Without a result, it times out."""
        call = (f"call_{self._random.randbytes(4).hex()}", tool, arguments)
        self._say(_Message("assistant", saying, call))
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": call[0],
            "gen_ai.tool.call.arguments": arguments,
            "gen_ai.tool.call.result": result or "",
        }
        data = {"type": "function", "name": tool, "input": json.dumps(arguments), "output": result}
        ms = ms or (self._random.randint(80, 400) if result else _TIMEOUT_MS)
        span = self._add(ms, attributes, data)
        span.error = None if result else f"{tool} timed out after {ms // 1000} s"
        self._history.append(_Message("tool", result or f"Error: {span.error}", call))

    def _say(self, reply: _Message) -> None:
        self._model(self._prompt, self._history, reply, 400)
        self._history.append(reply)

    def _model(self, prompt: str, sent: list[_Message], reply: _Message, max_tokens: int) -> None:
        read = 250 + sum(20 + len(message.text) // 4 for message in sent)
        written = min(max_tokens, len(reply.text) // 4 + self._random.randint(10, 40))
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": _MODEL,
            "gen_ai.request.max_tokens": max_tokens,
            "gen_ai.system_instructions": [{"type": "text", "content": prompt}],
            "gen_ai.input.messages": [message.as_genai() for message in sent],
            "gen_ai.output.messages": [reply.as_genai()],
            "gen_ai.usage.input_tokens": read,
            "gen_ai.usage.output_tokens": written,
        }
        span_data = {
            "type": "generation",
            "model": _MODEL,
            "model_config": {"max_tokens": max_tokens},
            "input": [message.as_openai() for message in (_Message("system", prompt), *sent)],
            "output": [reply.as_openai()],
            "usage": {"input_tokens": read, "output_tokens": written},
        }
        self._add(250 + 12 * written, attributes, span_data)

    def _add(self, ms: int, attributes: dict[str, Any], span_data: dict[str, Any]) -> _Span:
        span_id = self._random.randbytes(8).hex()
        span = _Span(span_id, self._parent, self._now, self._now + ms, attributes, span_data)
        self.spans.append(span)
        self._now += ms
        return span


def as_otlp(trace: Recording) -> dict[str, Any]:
    spans = [
        {
            "traceId": trace.trace_id,
            "spanId": span.id,
            "parentSpanId": span.parent_id or "",
            "name": span.attributes["gen_ai.operation.name"],
            "startTimeUnixNano": f"{span.start_ms}000000",
            "endTimeUnixNano": f"{span.end_ms}000000",
            "status": {"code": 2, "message": span.error} if span.error else {},
            "attributes": [{"key": k, "value": _any_value(v)} for k, v in span.attributes.items()],
        }
        for span in trace.spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": "simulated"}, "spans": spans}]}]}


def _any_value(value: Any) -> dict[str, str]:
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}


def as_openai_agents(trace: Recording) -> dict[str, Any]:
    spans = [
        {
            "object": "trace.span",
            "id": f"span_{span.id}",
            "trace_id": f"trace_{trace.trace_id}",
            "parent_id": span.parent_id and f"span_{span.parent_id}",
            "started_at": to_iso(span.start_ms),
            "ended_at": to_iso(span.end_ms),
            "span_data": span.span_data,
            "error": span.error and {"message": span.error},
        }
        for span in trace.spans
    ]
    return {"data": spans}
