"""What the trace viewer draws: bars, the map of a whole trace, and JSON laid out for reading."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from markupsafe import Markup, escape

from analytics.traces.outline import Line, Outline
from formats.cleaning import clean_text
from formats.traces.values import parsed
from queries.dashboard.gauges import place

MAP_COLUMNS = 300

_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:"]+')
_ESCAPE = re.compile(r"\\r\\n|\\.")
_DEEPEST = 16


def bar(line: Line, window: tuple[float, float]) -> str:
    """As a `style` attribute."""
    start, end = window
    left = place(line.offset_ms - start, end - start)
    right = place(line.offset_ms + line.duration_ms - start, end - start)
    return f"left:{left:g}%;width:{right - left:.4g}%"


def minimap(outline: Outline, repeated: Collection[str]) -> dict[str, str]:
    """An SVG path for each lane. Its size does not depend on the number of spans."""
    lines = outline.by_agent.values()
    calls = {kind: [line for line in lines if line.kind == kind] for kind in ("model", "tool")}
    marked = {
        "finding": [(line.offset_ms, 0.0) for line in calls["tool"] if line.id in repeated],
        "failure": [(each.offset_ms + each.duration_ms, 0.0) for each in outline.timeline.errors],
    }
    busy = {kind: [(c.offset_ms, c.duration_ms) for c in own] for kind, own in calls.items()}
    if not any(busy.values()):
        parents = {line.parent_id for line in outline.by_span.values()}
        leaves = (line for line in outline.by_span.values() if line.id not in parents)
        busy = {"step": [(line.offset_ms, line.duration_ms) for line in leaves]}
    whole = outline.timeline.duration_ms
    return {
        lane: "".join(_runs(times, whole, y=9 if lane in ("model", "step") else 21))
        for lane, times in busy.items()
    } | {
        lane: "".join(f"M{x + 0.5} 0v30" for x in sorted(_columns(times, whole)))
        for lane, times in marked.items()
    }


def _columns(times: Iterable[tuple[float, float]], whole: float) -> set[int]:
    def column(ms: float) -> int:
        return min(int(place(ms, whole) * MAP_COLUMNS / 100), MAP_COLUMNS - 1)

    return {x for at, took in times for x in range(column(at), column(at + took) + 1)}


def _runs(times: Iterable[tuple[float, float]], whole: float, y: int) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(_columns(times, whole))), lambda n: n[1] - n[0]):
        columns = [x for _, x in run]
        yield f"M{columns[0]} {y}h{len(columns)}"


def laid_out(text: str) -> Markup:
    """JSON is indented, and its strings break where they have line breaks. Other text stays.

    It goes token by token, so that numbers keep their digits and what is copied is still JSON.
    """
    if parsed(text) == text:
        return escape(text)
    pieces, depth = [], 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        indent = "\n" + "  " * min(depth, _DEEPEST)
        if token in ("{", "[", ","):
            pieces.append(token + indent)
        elif token in ("}", "]"):
            pieces.append(indent + token)
        elif token[0] == '"':
            pieces.append(_string(token))
        else:
            pieces.append(": " if token == ":" else escape(token))
    return Markup("".join(pieces))


def _string(token: str) -> str:
    # An escape such as \u0073 can hide a secret from the masking of the text around it.
    plain = json.dumps(clean_text(json.loads(token)), ensure_ascii=False)
    return _ESCAPE.sub(
        lambda found: f"<span hidden>{found[0]}</span><br>" if found[0][-1] == "n" else found[0],
        str(escape(plain)),
    )
