"""A simulated agent run, written out as OTel GenAI or the OpenAI Agents SDK would export it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Any

from formats.times import to_iso

_MODEL = "simulated-model"
_TIMEOUT_MS = 8000


@dataclass
class _Span:
    id: str
    parent_id: str | None
    start_ms: int
    end_ms: int
    attributes: dict[str, Any]  # GenAI's
    span_data: dict[str, Any]  # OpenAI Agents'
    error: str | None = None


class Recording:
    def __init__(self, random: Random, start_ms: int) -> None:
        self._random, self._now = random, start_ms
        self._parent: str | None = None
        self.trace_id = random.randbytes(16).hex()
        self.spans: list[_Span] = []

    @contextmanager
    def agent(self, name: str) -> Iterator[None]:
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        span = self._add(5, attributes, {"type": "agent", "name": name})
        self._parent = span.id
        yield
        span.end_ms, self._parent = self._now, span.parent_id

    def model(self, prompt: str, text: str, asks: str | None = None, max_tokens: int = 120) -> None:
        read, written = self._random.randint(300, 900), self._random.randint(1, max_tokens)
        requests = [asks] if asks else []
        parts = [{"type": "tool_call", "name": name} for name in requests]
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": _MODEL,
            "gen_ai.request.max_tokens": max_tokens,
            "gen_ai.system_instructions": [{"type": "text", "content": prompt}],
            "gen_ai.input.messages": [
                {"role": "user", "parts": [{"type": "text", "content": text}]}
            ],
            "gen_ai.output.messages": [{"role": "assistant", "parts": parts}],
            "gen_ai.usage.input_tokens": read,
            "gen_ai.usage.output_tokens": written,
        }
        tool_calls = [{"type": "function", "function": {"name": name}} for name in requests]
        span_data = {
            "type": "generation",
            "model": _MODEL,
            "model_config": {"max_tokens": max_tokens},
            "input": [{"role": "system", "content": prompt}, {"role": "user", "content": text}],
            "output": [{"role": "assistant", "tool_calls": tool_calls}],
            "usage": {"input_tokens": read, "output_tokens": written},
        }
        self._add(250 + 12 * written, attributes, span_data)

    def tool(self, name: str, arguments: dict[str, Any], result: str | None) -> None:
        """Without a result, it times out."""
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": arguments,
            "gen_ai.tool.call.result": result or "",
        }
        data = {"type": "function", "name": name, "input": json.dumps(arguments), "output": result}
        span = self._add(self._random.randint(80, 400) if result else _TIMEOUT_MS, attributes, data)
        span.error = None if result else "the payment gateway timed out"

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
