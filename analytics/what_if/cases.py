"""Events that no order of agents can tell apart are one case, which is replayed once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from analytics.review.labels import Labels, match_key
from analytics.review.picks import has_choice, request_of, without_scores
from analytics.typeagent.collisions.names import ActionName
from analytics.typeagent.collisions.replay import agent_of, by_priority, decode_candidates, name_of
from analytics.what_if.implicit_labels import IMPLICIT_LABEL, Change, ImplicitLabel
from formats.routing import full_name
from formats.typeagent.events import Candidate

_CASE = ("producer", "candidates", "first_match_schema", "first_match_action")


@dataclass(eq=False)
class Case:
    producer: str
    candidates: list[Candidate]
    first_match: ActionName
    events: int
    # Requests, by their phrase and by what is known of it.
    evidence: Counter[tuple[str, ImplicitLabel]] = field(default_factory=Counter)

    @cached_property
    def agents(self) -> frozenset[str]:
        return frozenset(agent_of(each.schema_name, self.producer) for each in self.candidates)

    @cached_property
    def names(self) -> list[ActionName]:
        return list(map(name_of, self.candidates))

    def pick(self, order: Sequence[str]) -> ActionName | None:
        return by_priority(self.producer, self.candidates, order)

    def changes(self, pick: ActionName) -> Iterator[tuple[str, Change, int]]:
        """What the pick would do to each phrase, and to how many requests."""
        for (phrase, label), requests in self.evidence.items():
            yield phrase, label.change(self.first_match, pick, self.producer, self.names), requests


def cases_of(events: pl.LazyFrame, implicit: pl.LazyFrame, labels: Labels) -> list[Case]:
    """A phrase's label speaks for all its requests. Only without one do its ratings count."""
    events = events.filter(has_choice()).with_columns(without_scores())
    is_labelled = pl.col("phrase").is_in(list(labels.standing)).fill_null(False)
    counted, labelled, rated = pl.collect_all(
        [
            events.group_by(_CASE).len(),
            events.filter(is_labelled)
            .with_columns(request_number=request_of())
            .sort("time", "event_id")
            .unique(["request_number", "kind"], keep="last")
            .group_by(*_CASE, "phrase")
            .len(),
            events.filter(~is_labelled)
            .join(implicit, on="event_id")
            # Requests without text may well be repeats of each other.
            .group_by(*_CASE, pl.coalesce("phrase", "candidates"), *IMPLICIT_LABEL)
            .len(),
        ]
    )
    cases = {}
    for producer, text, schema, action, count in counted.iter_rows():
        candidates = decode_candidates(text)
        first_match = name_of(candidates[0]) if schema is None else (schema, action)
        cases[producer, text, schema, action] = Case(producer, candidates, first_match, count)
    for *columns, phrase, requests in labelled.iter_rows():
        case, key = cases[tuple(columns)], labels.standing[phrase].key
        names = (case.first_match, *case.names)
        if meant := next((each for each in names if match_key(full_name(*each)) == key), None):
            case.evidence[phrase, ImplicitLabel(meant, True)] = requests
    for *columns, phrase, schema, action, wanted, requests in rated.iter_rows():
        cases[tuple(columns)].evidence[phrase, ImplicitLabel((schema, action), wanted)] = requests
    return list(cases.values())
