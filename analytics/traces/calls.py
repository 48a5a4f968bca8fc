"""What one tool call proves: which operation it was, and how it ended."""

import ast
import json
import re
import warnings
from collections.abc import Collection
from hashlib import sha256
from typing import Any, Literal

from formats.cleaning import clean_text
from formats.masking import MASK
from formats.result import Result
from formats.times import to_iso
from formats.traces.policy import Marker, ToolPolicy
from formats.traces.spans import Span
from formats.traces.values import REDACTED, as_object, canonical, parsed

Outcome = Literal["returned", "failed", "no-result", "not-committed", "already-processed"]

_PLACEHOLDERS = (REDACTED, MASK)
_IDENTIFIER = re.compile(r"(^|_)(ids?|key|uuid)$|[a-z](Ids?|ID|Key)$")
_OF_ONE_TRY = re.compile(
    r"(?i)(idempotency|request|call|trace|correlation|attempt|run)[_-]?(id|key)|nonce"
)
_ENVELOPE = {"isError", "structuredContent", "_meta", "status", "toolUseId"}
_SHOWN_CHARACTERS = 500
_DEFAULT_MARKERS = ToolPolicy(side_effect=True)


class ToolCall(Result):
    trace_id: str
    span_id: str
    source: str
    tool: str
    started_at: str
    duration_ms: float
    outcome: Outcome
    # As text, masked and cut to length. Null where not captured.
    arguments: str | None
    result: str | None
    error: str | None


def describe(span: Span, ended: Outcome) -> ToolCall:
    return ToolCall(
        trace_id=span.trace_id,
        span_id=span.span_id,
        source=span.source,
        tool=span.name,
        started_at=to_iso(span.start // 1_000_000),
        duration_ms=milliseconds(span.end - span.start),
        outcome=ended,
        arguments=excerpt(span.arguments),
        result=excerpt(span.result),
        error=excerpt(span.error),
    )


def milliseconds(nanoseconds: int) -> float:
    return round(max(nanoseconds, 0) / 1e6, 3)


def excerpt(value: Any) -> str | None:
    if value is None:
        return None
    text = clean_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def identity(span: Span, tool: ToolPolicy) -> dict[str, str | None]:
    """Each identity field's value as canonical JSON. None where it is missing or a placeholder."""
    arguments = parsed(span.arguments)
    if not tool.identity_fields:
        return {"arguments": _known(arguments)}
    return {field: _known(_argument(arguments, field)) for field in tool.identity_fields}


def guessed_identity(arguments: Collection[str]) -> list[str]:
    """The arguments that are named like ids, but for those that a retry makes anew.

    It is empty where all the arguments are to be compared.
    """
    lasting = [name for name in arguments if not _OF_ONE_TRY.fullmatch(name)]
    ids = sorted(filter(_IDENTIFIER.search, lasting))
    return ids if ids or len(lasting) == len(arguments) else sorted(lasting)


def _argument(arguments: Any, field: str) -> Any:
    if field in as_object(arguments):
        return arguments[field]
    for key in field.split("."):
        arguments = as_object(arguments).get(key)
    return arguments


def _known(value: Any) -> str | None:
    text = canonical(value)
    return None if value is None or any(mark in text for mark in _PLACEHOLDERS) else text


def fingerprint(name: str, values: dict[str, str | None]) -> str | None:
    """SHA-256 of `[name, {field: value}]` as canonical JSON."""
    if None in values.values():
        return None
    fields = ",".join(f"{json.dumps(field)}:{value}" for field, value in sorted(values.items()))
    return sha256(f"[{json.dumps(name)},{{{fields}}}]".encode()).hexdigest()


def operation(name: str, values: dict[str, str | None]) -> str | None:
    """Like the fingerprint, but the same for `7` and `"7"`: a model writes either."""
    return fingerprint(name, {field: _as_texts(value) for field, value in values.items()})


def all_arguments(span: Span) -> str | None:
    """The same for calls that were given the same. None where they are empty or not known."""
    arguments = parsed(span.arguments)
    return _as_texts(_known(arguments)) if arguments else None


def _as_texts(value: str | None) -> str | None:
    """Canonical JSON with its numbers in quotes."""
    return value and canonical(json.loads(value, parse_int=str, parse_float=str))


def outcome(span: Span, tool: ToolPolicy | None) -> Outcome:
    """Markers are read from the result alone: an error's prose is no evidence."""
    answer, tool = _answer(span.result), tool or _DEFAULT_MARKERS
    if any(_says(answer, marker) for marker in tool.already_processed_markers):
        return "already-processed"
    if any(_says(answer, marker) for marker in tool.not_committed_markers):
        return "not-committed"
    if span.error is not None:
        return "failed"
    return "no-result" if span.result is None else "returned"


def _says(answer: Any, marker: Marker) -> bool:
    fields = as_object(answer)
    if isinstance(marker, str):
        return answer == marker or marker in fields.values() or fields.get(marker) is True
    return all(
        type(fields.get(key)) is type(value) and fields[key] == value
        for key, value in marker.items()
    )


def _answer(result: Any) -> Any:
    match answer := parsed(result):
        # One part of a message, as MCP, Bedrock and GenAI wrap a result.
        case [{"text": part}] | [{"json": part}] | [{"type": "text", "content": part}]:
            answer = parsed(part)
        case [{"type": "tool_call_response", "response": part}] | [{"role": "tool", "parts": part}]:
            return _answer(part)
        case {"content": [{"text": _}] as parts, **rest} if rest.keys() <= _ENVELOPE:
            return _answer(rest.get("structuredContent") or parts)
    if isinstance(answer, str):
        answer = answer.strip()
        if answer.endswith(("}", ")", "'")):
            return _python_literal(answer)
    return answer


def _python_literal(text: str) -> Any:
    """The top level of a string's, dict's or dataclass's repr. It is parsed, never run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text
    match node:
        case ast.Dict(keys, values):
            return {_constant(k): _constant(v) for k, v in zip(keys, values, strict=True)}
        case ast.Call(keywords=fields):
            return {field.arg: _constant(field.value) for field in fields}
    return _constant(node)


def _constant(node: ast.expr | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else None
