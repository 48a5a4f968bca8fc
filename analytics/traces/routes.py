"""The routes of one trace: each routing turn, with whose it was and which version served it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from analytics.traces.forest import Forest
from analytics.traces.turns import Turn, routing_turns
from formats.cleaning import clean_text
from formats.limits import NAME_CHARACTERS
from formats.traces import context
from formats.traces.spans import Span
from formats.traces.values import as_object, first, parsed

# A reply names the model's exact release, and a failure does not. Both belong to one experiment.
_MODEL = ("gen_ai.request.model", "ai.model.id", "llm.request.model_name")
_SCALARS = (str, int, float)


class TracedRoute(NamedTuple):
    turn: Turn
    user: str | None
    session: str | None
    experiment: str | None


def routes_of(spans: list[Span], experiment_attribute: str | None = None) -> Iterator[TracedRoute]:
    """Of one trace, whose spans are in clock order."""
    forest = Forest(spans)
    naming = (experiment_attribute or "", *context.EXPERIMENT, *_MODEL)
    said = _Said(forest, {*naming, *context.USER, *context.SESSION})
    for turn in routing_turns(forest):
        known = said.of(turn.call)
        model = as_object(parsed(turn.call.settings)).get("model") or turn.call.model
        yield TracedRoute(
            turn,
            user=_name(first(known, *context.USER)),
            session=_name(first(known, *context.SESSION)),
            experiment=_name(first(known, *naming)) or _name(model),
        )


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


def _name(value: Any) -> str | None:
    return None if value is None else clean_text(str(value))[:NAME_CHARACTERS]
