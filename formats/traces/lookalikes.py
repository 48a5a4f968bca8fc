"""Guesses whether a span that was not read as a call is one. A guess only ever raises doubt."""

import re
from typing import Any

from formats.traces.spans import Kind, Span

_EDGE = r"(?:\A|\Z|[\W_])"
# These match names in snake case, so `toolName` is `tool_name`.
_TOOL_KEY = re.compile(
    r"(?:\A|[._])(?:tool|tool[._](?:call|use)|function[._]call)"
    r"(?:[._](?:name|args|arguments|input|parameters|params|result|output))\Z|\Atool\Z|\.tool\Z"
)
_MODEL_KEY = re.compile(
    r"(?:prompt|completion|input|output|total)[._]tokens?\Z|tokens?[._](?:count|in|out|input|output)"
    rf"{_EDGE}|(?:llm|ai|gen_ai\.request)[._]model(?:[._](?:name|id))?\Z"
)
_TYPE_KEY = re.compile(r"(?:\A|[._])(?:kind|type|op|operation|(?:operation|method)\.name)\Z")
_TOOL_WORD = re.compile(rf"{_EDGE}(?:tool|tools/call|function_call){_EDGE}")
_MODEL_WORD = re.compile(rf"{_EDGE}(?:llm|chat[\W_]completions?|generate_content){_EDGE}")
_MODEL_URL = re.compile(r"(?:/chat/completions|/v1/messages|/v1/responses|enerateContent)(?:\?|\Z)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DEFINITION = re.compile(r"\.\d+\.")  # one of a list of tools on offer, or of past messages


def resemblance(span: Span, attributes: dict[str, Any]) -> Kind | None:
    """A known convention's own word for a step stands, unless the step has a tool's fields."""
    keys = {_snake(key): value for key, value in attributes.items() if not _DEFINITION.search(key)}
    if any(map(_TOOL_KEY.search, keys)):
        return Kind.TOOL
    if span.understood:
        return None
    types = [value for key, value in keys.items() if _TYPE_KEY.search(key)]
    words = [_snake(word) for word in (span.name, *types) if isinstance(word, str)]
    if any(map(_TOOL_WORD.search, words)):
        return Kind.TOOL
    url = str(keys.get("url.full") or keys.get("http.url"))
    if any(map(_MODEL_KEY.search, keys)) or any(map(_MODEL_WORD.search, words)):
        return Kind.MODEL
    return Kind.MODEL if _MODEL_URL.search(url) else None


def _snake(name: str) -> str:
    return name if name.islower() else _HUMP.sub("_", name).lower()
