"""The routes of one trace: each routing turn, with whose it was and which version served it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from analytics.traces.calls import milliseconds
from analytics.traces.forest import Forest
from analytics.traces.model_calls import tokens
from analytics.traces.turns import Turn, routing_turns
from analytics.traces.utility import classified
from formats.cleaning import clean_text
from formats.limits import NAME_CHARACTERS
from formats.routing import UNTAGGED
from formats.traces import context
from formats.traces.spans import Kind, Span
from formats.traces.values import as_object, as_text, first, parsed

# A reply names the model's exact release, and a failure does not. Both belong to one experiment.
_MODEL = ("gen_ai.request.model", "ai.model.id", "llm.request.model_name")
_SCALARS = (str, int, float)


class TracedRoute(NamedTuple):
    turn: Turn
    user: str | None
    session: str | None
    experiment: str
    imported: bool  # under its experiment's name

    def row(self) -> dict[str, Any]:
        """Under the names of a route's columns, and with how it ended."""
        turn, call = self.turn, self.turn.call
        ends = [span.end for _, span in turn.asked or [] if span]
        return {
            "time": call.start // 1_000_000,
            "trace_id": call.trace_id,
            "request_id": f"{call.trace_id}/{call.span_id}" + self.imported * f"/{self.experiment}",
            "user": self.user,
            "session": self.session,
            "experiment": self.experiment,
            "text": turn.text and clean_text(turn.text),
            "chosen": _name(turn.pick),
            "candidates": list(map(_name, turn.offered)),
            "note": turn.lacks,
            "elapsed_ms": milliseconds(call.end - call.start),
            "tokens": tokens(call) if call.kind is Kind.MODEL else None,
            "cost_usd": call.cost,
            "success": turn.success,
            "ended_at": max([call.end, *ends]) // 1_000_000,
            "has_tools": bool(turn.offered or turn.pick or call.requested),
        }


def routes_of(spans: list[Span], experiment_attribute: str | None = None) -> Iterator[TracedRoute]:
    """Of one trace, whose spans are in clock order. It is in each experiment it was imported as."""
    if not any(span.kind in (Kind.MODEL, Kind.AGENT) for span in spans):
        return
    forest = Forest(spans)
    naming = (experiment_attribute or "", *context.EXPERIMENT, *_MODEL)
    said = _Said(forest, {*naming, *context.USER, *context.SESSION})
    imported = [note.data["experiment"] for note in spans[0].notes if note.format == "note"]
    for turn in routing_turns(forest, classified(forest)):
        known = said.of(turn.call)
        user, session = _id(first(known, *context.USER)), _id(first(known, *context.SESSION))
        for name in imported or [_name(first(known, *naming)) or _model(turn.call)]:
            yield TracedRoute(turn, user, session, name or UNTAGGED, bool(imported))


def _model(call: Span) -> str | None:
    return _name(as_text(as_object(parsed(call.settings)).get("model")) or call.model)


class _Said:
    """Some attributes, as each span has or inherits them. The nearest value stands."""

    def __init__(self, forest: Forest, names: set[str]) -> None:
        self._forest, self._names = forest, names
        self._inherited: dict[str, dict[str, Any]] = {}
        self._of_trace: dict[str, Any] = {}
        # Some SDKs lose a span when a call fails. The failure must still count in its experiment.
        roots = [span for span in forest.top_down if span.parent_id is None]
        wholes = roots if len(roots) == 1 else [span for span in roots if span.sample]
        for row in filter(None, (*forest.top_down[0].notes, *(span.row for span in wholes))):
            self._of_trace |= self._wanted(context.of_span(row))

    def of(self, span: Span) -> dict[str, Any]:
        process = self._wanted(context.of_process(span.row)) if span.row else {}
        return process | self._from_above(span)

    def _from_above(self, span: Span) -> dict[str, Any]:
        path: list[Span] = []
        above: Span | None = span
        while above and above.span_id not in self._inherited:
            path.append(above)
            above = self._forest.parent.get(above.span_id)
        known = self._inherited[above.span_id] if above else self._of_trace
        for step in reversed(path):
            own = self._wanted(context.of_span(step.row)) if step.row else {}
            known = self._inherited[step.span_id] = known | own
        return known

    def _wanted(self, attributes: dict[str, Any]) -> dict[str, Any]:
        found = ((name, attributes[name]) for name in self._names & attributes.keys())
        return {name: value for name, value in found if value != "" and isinstance(value, _SCALARS)}


@lru_cache(4096, typed=True)
def _name(value: Any) -> str | None:
    return None if value is None else clean_text(str(value))[:NAME_CHARACTERS]


def _id(value: Any) -> str | None:
    """As `forget` is told it: 7.0 is 7, and a long number is no card's."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return None if value is None else clean_text(str(value), "user")[:NAME_CHARACTERS]
