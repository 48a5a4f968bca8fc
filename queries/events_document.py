"""Requests or collisions, one to a row."""

from collections.abc import Callable, Sequence
from datetime import tzinfo

from analytics.figures.events import Action, CollisionEvent
from analytics.routes import WRONG_ACTION
from formats.routing import full_name
from queries.document.model import Span, Table, Text, aside, code, joined, shortened, state
from queries.figures import milliseconds, minute
from queries.links import experiment_url

_RATINGS = {
    "up": state("Rated good", "good"),
    "down": state("Rated bad", "warn"),
    WRONG_ACTION: state("Misrouted", "bad"),
}


def events_table(
    events: Sequence[CollisionEvent],
    zone: tzinfo,
    address: Callable[[CollisionEvent], str | None] = lambda event: None,
) -> Table:
    rows = [
        (
            Span(_said(event), href=address(event)),
            _pick(event),
            _outcome(event),
            _where(event),
            shortened(event.tester, 40),
            None if event.elapsed_ms is None else milliseconds(event.elapsed_ms),
            minute(event.timestamp, zone),
        )
        for event in events
    ]
    headings = ["Request", "Picked", "Outcome", "Experiment", "Tester", ">Took", ">Time"]
    return Table(headings, rows).without_empty_columns()


def _said(event: CollisionEvent) -> str:
    if event.request and event.request.strip():
        return shortened(event.request, 140)
    return "(No text)" if event.request_id else "(Outside any request)"


def _pick(event: CollisionEvent) -> Text:
    first = event.first_match_candidate if event.diverged else None
    instead = aside(f"instead of {_name(first)}") if first else None
    if event.chosen:
        return code(_name(event.chosen)), instead
    return Span("No pick", "muted") if event.kind else None


def _name(action: Action) -> str:
    return shortened(full_name(action.schema_name, action.action_name), 80)


def _outcome(event: CollisionEvent) -> Text:
    failed = state("Failed", "bad") if event.failed else None
    return joined(filter(None, (failed, _RATINGS.get(event.rating or ""))), " ")


def _where(event: CollisionEvent) -> Text:
    name = Span(shortened(event.experiment, 40), href=experiment_url(event.experiment))
    return name, aside(shortened(", ".join(filter(None, (event.kind, event.strategy))), 60))
