"""tiebreak summary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AnyExperiment, AsJson, Kind, Since, Until, opened_workspace, window
from tiebreak.cli.events import Classifier, Limit, Offset, Pair, Phrase, Schemas, Strategy, Tester
from tiebreak.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from analytics.figures.measures import Groups
    from analytics.figures.summary import Experiment

app = typer.Typer()

By = Literal["point", "day", "tester", "pair", "action", "strategy", "classifier"]

_NO_DATA = (
    "No events. `tiebreak import PATH` stores some, and `tiebreak demo` shows simulated ones."
)


@app.command()
def summary(
    experiment: AnyExperiment = None,
    by: Annotated[
        By | None, typer.Option(help="Every measure, with a row for each of these.")
    ] = None,
    kind: Kind = None,
    strategy: Strategy = None,
    classifier: Classifier = None,
    tester: Tester = None,
    schema: Schemas = None,
    pair: Pair = None,
    phrase: Phrase = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 200,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """Each experiment's collisions, divergence, misroutes, failures, delay and cost."""
    from analytics.figures.filters import EventFilter, measure_matching
    from analytics.figures.summary import Summary, summarize, summarize_one

    with opened_workspace() as workspace:
        bounds = window(workspace, since, until)
        wanted = EventFilter(
            experiment=experiment,
            kind=kind,
            strategy=strategy,
            classifier=classifier,
            tester=tester,
            schemas=tuple(schema or ()),
            pair=pair,
            phrase=phrase,
            since=bounds[0],
            until=bounds[1],
        )
        if by is None and any((kind, strategy, classifier, tester, schema, pair, phrase)):
            raise BadInput("only `--by` rows can be narrowed so; add `--by point`")
        if by or not as_json:
            groups = workspace.ask(measure_matching, by or "point", wanted, limit, offset)
        if by is None and experiment is None:
            whole = workspace.ask(summarize, *bounds)
        elif by is None and experiment is not None:
            whole = Summary(experiments=[workspace.ask(summarize_one, experiment, *bounds)])
    if as_json:
        print_json(groups if by else whole)
    elif by is None and whole.experiments:
        print_summary(whole.experiments, groups)
    elif groups.total:
        print_measures(groups, offset)
    else:
        say(_NO_DATA if wanted == EventFilter() else "Nothing matches.")


def print_summary(experiments: Sequence["Experiment"], groups: "Groups") -> None:
    shown = {group.experiment for group in groups.groups}
    rows = [
        (one.id, one.testers, one.requests, one.events, _strategies(one))
        for one in experiments
        if one.id in shown or not shown
    ]
    print_table(["Experiment", ">Testers", ">Requests", ">Collisions", "Strategies"], rows)
    say()
    if groups.total:
        print_measures(groups, 0)


def _strategies(experiment: "Experiment") -> str:
    names = dict.fromkeys(one.strategy for point in experiment.points for one in point.strategies)
    return ", ".join(list(names)[:5])


def print_measures(result: "Groups", offset: int) -> None:
    from queries.measures_text import measures_table, what_is_needed

    print_table(*measures_table(result))
    say()
    for line in what_is_needed(result):
        say(line)
    if (shown := offset + len(result.groups)) < result.total:
        say(
            f"{len(result.groups):,} of {result.total:,} rows. For more, add --offset {shown}.",
            "dim",
        )
    say("--json has each rate's counts and interval.", "dim")
