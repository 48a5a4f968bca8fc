"""Guesses whether a span that was not read as a call is one. A guess only ever raises doubt."""

import re
from functools import lru_cache
from typing import Any

from formats.traces.spans import Kind, Span

_REMEMBERED_KEYS = 1024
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
    hints = set(map(_key_hint, attributes))
    if not span.understood:
        types = [value for key, value in attributes.items() if _is_type(key)]
        hints.update(_word_hint(word) for word in (span.name, *types) if isinstance(word, str))
        if _MODEL_URL.search(str(attributes.get("url.full") or attributes.get("http.url"))):
            hints.add(Kind.MODEL)
    if Kind.TOOL in hints:
        return Kind.TOOL
    return Kind.MODEL if Kind.MODEL in hints and not span.understood else None


@lru_cache(_REMEMBERED_KEYS)
def _key_hint(key: str) -> Kind | None:
    if _DEFINITION.search(key := _snake(key)):
        return None
    return Kind.TOOL if _TOOL_KEY.search(key) else Kind.MODEL if _MODEL_KEY.search(key) else None


@lru_cache(_REMEMBERED_KEYS)
def _is_type(key: str) -> bool:
    return bool(_TYPE_KEY.search(_snake(key))) and not _DEFINITION.search(key)


def _word_hint(word: str) -> Kind | None:
    if _TOOL_WORD.search(word := _snake(word)):
        return Kind.TOOL
    return Kind.MODEL if _MODEL_WORD.search(word) else None


def _snake(name: str) -> str:
    return name if name.islower() else _HUMP.sub("_", name).lower()
