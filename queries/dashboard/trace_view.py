"""How a trace is being looked at: what is open, folded, searched for and zoomed in on.

All of it is in the page's address, so that any view can be shared.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from analytics.traces.outline import Line, Outline, SpanFilter
from queries.links import url

Target = Literal["failure", "slow", "finding"]
Zoom = Literal["in", "out", "span", "reset"]

_MOST_OPENED = 20  # each is named in every link of the page
_ZOOM_STEP = 3
_NARROWEST_MS = 0.01
_MARGIN = 0.05  # of a span's length, on each side of it


class Row(NamedTuple):
    line: Line
    matches: bool  # false for a line that is there only as the parent of a match
    closed: bool | None  # None where there is nothing to fold
    inside: int  # the lines below it
    failed_inside: int


class TraceView(BaseModel, frozen=True, allow_inf_nan=False):
    id: str
    span: str | None = None
    view: Literal["calls", "all"] = "calls"
    utility: bool = False
    search: str = Field("", max_length=500)
    only: Literal["any", "failed", "unread"] = "any"
    depth: int | None = Field(None, ge=0)  # lines this deep, and deeper, start folded
    fold: tuple[str, ...] = ()  # the lines that are the other way round
    start: float | None = Field(None, ge=0)  # milliseconds into the trace
    end: float | None = Field(None, ge=0)
    back: str | None = None  # the query of the list that it was opened from

    def but(self, **changes: Any) -> "TraceView":
        return self.model_copy(update=changes)

    def fields(self) -> dict[str, list[str]]:
        """For an address or a form."""
        given = self.model_dump(mode="json", exclude_defaults=True).items()
        return {
            name: value if name == "fold" else ["true" if value is True else str(value)]
            for name, value in given
        }

    def address(self, **changes: Any) -> str:
        return url("/trace", self.but(**changes).fields())

    @property
    def wanted(self) -> SpanFilter:
        return SpanFilter(self.search.strip(), self.only == "failed", self.only == "unread")

    @property
    def is_filtered(self) -> bool:
        return any(self.wanted)

    def lines(self, outline: Outline) -> dict[str, Line]:
        return outline.by_span if self.view == "all" else outline.by_agent

    def window(self, outline: Outline) -> tuple[float, float]:
        """Within the trace, and all of it where the address makes no sense."""
        whole = outline.timeline.duration_ms
        start, end = self.start or 0, min(whole if self.end is None else self.end, whole)
        return (start, end) if start < end else (0, whole)

    def rows(self, outline: Outline) -> list[Row]:
        """Top to bottom. A search looks inside whatever is folded."""
        lines = self.lines(outline)
        matches = {line.id for line in self._matches(outline)}
        kept = set(matches)
        inside: Counter[str | None] = Counter()
        failed: Counter[str | None] = Counter()
        for line in reversed(lines.values()):
            if line.id in kept or inside[line.id]:
                kept.add(line.id)
                inside[line.parent_id] += inside[line.id] + 1
                failed[line.parent_id] += failed[line.id] + (line.error is not None)
        rows, shut, toggled = [], set(), set(self.fold)
        for line in (line for line in lines.values() if line.id in kept):
            if line.parent_id in shut:
                shut.add(line.id)
                continue
            closed = None
            if inside[line.id] and not self.is_filtered:
                closed = self._starts_folded(line) != (line.id in toggled)
            if closed:
                shut.add(line.id)
            rows.append(Row(line, line.id in matches, closed, inside[line.id], failed[line.id]))
        return rows

    def toggled(self, line_id: str) -> "TraceView":
        return self.but(fold=tuple(sorted({*self.fold} ^ {line_id})))

    def zoomed(self, zoom: Zoom, outline: Outline) -> "TraceView":
        """Around the open span, where that is in sight."""
        start, end = self.window(outline)
        line = outline.line(self.span) if self.span else None
        middle, whole = (start + end) / 2, outline.timeline.duration_ms
        width = (end - start) * (_ZOOM_STEP if zoom == "out" else 1 / _ZOOM_STEP)
        if line and (zoom == "span" or start <= line.offset_ms <= end):
            middle = line.offset_ms + line.duration_ms / 2
            width = line.duration_ms * (1 + 2 * _MARGIN) if zoom == "span" else width
        width = max(width, _NARROWEST_MS)
        if zoom == "reset" or width >= whole - _NARROWEST_MS:
            return self.but(start=None, end=None)
        start = min(max(middle - width / 2, 0), whole - width)
        return self.but(start=round(start, 3), end=round(start + width, 3))

    def jumped(self, targets: Sequence[str], step: Literal[1, -1]) -> "TraceView":
        """To the next or the previous of them, going round at the ends."""
        if not targets:
            return self
        at = targets.index(self.span) + step if self.span in targets else min(step, 0)
        return self.but(span=targets[at % len(targets)])

    def revealing(self, outline: Outline) -> "TraceView":
        """Changed no more than it takes for the open span to have a line."""
        if self.span is None or outline.line(self.span) is None:
            return self
        view = self
        if self.span not in self.lines(outline):
            view = self.but(view="all" if self.view == "calls" else "calls")
        lines = view.lines(outline)
        line = lines[self.span]
        if not outline.matching([line], view.wanted):
            view = view.but(search="", only="any")
        if not view._in_window(line, view.window(outline)):
            view = view.but(start=None, end=None)
        if line.folded and not view.is_filtered:
            view = view.but(utility=True)
        above = list(_ancestors(line, lines))
        opened = {each.id for each in above if view._starts_folded(each)}
        if len(opened) > _MOST_OPENED:
            return view.but(depth=None, fold=())
        return view.but(fold=tuple(sorted({*view.fold} - {each.id for each in above} | opened)))

    def _matches(self, outline: Outline) -> list[Line]:
        window, everything = self.window(outline), self.utility or self.is_filtered
        return [
            line
            for line in outline.matching(self.lines(outline).values(), self.wanted)
            if (everything or not line.folded) and self._in_window(line, window)
        ]

    def _in_window(self, line: Line, window: tuple[float, float]) -> bool:
        if self.start is None and self.end is None:
            return True
        return line.offset_ms <= window[1] and line.offset_ms + line.duration_ms >= window[0]

    def _starts_folded(self, line: Line) -> bool:
        return self.depth is not None and line.depth >= self.depth


def _ancestors(line: Line, lines: Mapping[str, Line]) -> Iterator[Line]:
    while line.parent_id is not None:
        yield (line := lines[line.parent_id])
