"""A trace's spans as trees, whatever their parent links say. Nothing here recurses."""

from formats.traces.spans import Kind, Span


class Forest:
    """Orphans become roots, and so does one span of each parent cycle."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = by_id = {span.span_id: span for span in spans}
        self.parent = {s.span_id: by_id[s.parent_id] for s in spans if s.parent_id in by_id}
        self.cycles = self._break_cycles()
        self.children: dict[str, list[Span]] = {span.span_id: [] for span in spans}
        for span in spans:
            if parent := self.parent.get(span.span_id):
                self.children[parent.span_id].append(span)

        self.top_down: list[Span] = []  # depth first, siblings in the order given
        waiting = [span for span in reversed(spans) if span.span_id not in self.parent]
        while waiting:
            self.top_down.append(span := waiting.pop())
            waiting += reversed(self.children[span.span_id])

    def _break_cycles(self) -> int:
        reached_from: dict[str, str] = {}
        cycles = 0
        for start in list(self.parent):
            at = start
            while at in self.parent and at not in reached_from:
                reached_from[at] = start
                at = self.parent[at].span_id
                if reached_from.get(at) == start:
                    del self.parent[at]
                    cycles += 1
        return cycles

    def above(self, kind: Kind) -> set[str]:
        """The ids of the spans that have one of this kind somewhere below them."""
        found: set[str] = set()
        for span in reversed(self.top_down):
            parent = self.parent.get(span.span_id)
            if parent and (span.kind is kind or span.span_id in found):
                found.add(parent.span_id)
        return found

    def ends(self) -> dict[str, int]:
        """When each span and everything below it had ended."""
        ends = {span.span_id: span.end for span in self.top_down}
        for span in reversed(self.top_down):
            if parent := self.parent.get(span.span_id):
                ends[parent.span_id] = max(ends[parent.span_id], ends[span.span_id])
        return ends

    def enclosing(self) -> dict[str, Span]:
        """Each span's nearest ancestor that is more than a step."""
        found: dict[str, Span] = {}
        for span in self.top_down:
            parent = self.parent.get(span.span_id)
            if parent and parent.kind is Kind.STEP:
                parent = found.get(parent.span_id)
            if parent:
                found[span.span_id] = parent
        return found
