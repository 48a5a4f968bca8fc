"""Checks the fields that several pages share, so that a mistake can be shown beside its field."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from analytics.facts.workspace import Workspace
from analytics.figures.names import names_seen, spelled
from formats.errors import BadInput
from formats.spelling import did_you_mean
from formats.times import parse_bound


class Mistake(NamedTuple):
    field: str
    message: str
    status: int = 400


def mistakes_in(query: Mapping[str, str], workspace: Workspace) -> Iterator[Mistake]:
    bounds = {}
    for field in ("since", "until"):
        if field in query:
            try:
                bounds[field] = parse_bound(query[field], "the time", workspace.plan.time_zone)
            except BadInput as error:
                yield Mistake(field, str(error))
    if len(bounds) == 2 and bounds["since"] == bounds["until"]:
        yield Mistake(
            "until", "The end is not included, so this range is empty. Choose a later end."
        )
    elif len(bounds) == 2 and bounds["since"] > bounds["until"]:
        yield Mistake("until", "The end is before the start. Choose a later end.")
    if (typed := query.get("experiment")) and not experiment_meant(typed, workspace):
        yield Mistake("experiment", no_such_experiment(typed, workspace), 404)


def experiment_meant(typed: str, workspace: Workspace) -> str | None:
    if planned := workspace.plan.find(typed):
        return planned.id
    return spelled(typed, workspace.ask(names_seen, "experiment"))


def no_such_experiment(typed: str, workspace: Workspace) -> str:
    close = did_you_mean(typed, workspace.ask(names_seen, "experiment"))
    return f"Neither the plan nor the data has an experiment {typed!r:.80}.{close}"
