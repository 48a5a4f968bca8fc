"""tiebreak summary."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AnyExperiment, AsJson, Kind, Since, Until, opened_workspace, window
from tiebreak.cli.events import Classifier, Limit, Offset, Pair, Phrase, Schemas, Strategy, Tester
from tiebreak.cli.output import draw, print_json, say

if TYPE_CHECKING:
    from analytics.facts.workspace import Workspace
    from analytics.figures.filters import EventFilter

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
        if not as_json:
            print_summary(workspace, by or "point", wanted, limit, offset)
        elif by:
            print_json(workspace.ask(measure_matching, by, wanted, limit, offset))
        elif experiment is None:
            print_json(workspace.ask(summarize, *bounds))
        else:
            print_json(Summary(experiments=[workspace.ask(summarize_one, experiment, *bounds)]))


def print_summary(
    workspace: "Workspace", by: By, wanted: "EventFilter", limit: int, offset: int = 0
) -> None:
    from analytics.figures.filters import EventFilter, measure_matching
    from analytics.figures.tallies import testers_in
    from queries.summary_document import measures_blocks, what_is_needed

    result = workspace.ask(measure_matching, by, wanted, limit, offset)
    if not result.total:
        say(_NO_DATA if wanted == EventFilter() else "Nothing matches.")
        return
    is_whole = by == "point" and wanted.tester is None and not list(wanted.conditions())
    testers = workspace.ask(testers_in, wanted.since, wanted.until) if is_whole else None
    more = None
    if (shown := offset + len(result.groups)) < result.total:
        more = f"{len(result.groups):,} of {result.total:,} rows. For more, add --offset {shown}."
    draw(
        [
            *measures_blocks(result, workspace.plan, testers=testers, more=more),
            *what_is_needed(result),
        ]
    )
    say("Unlike a verdict, these count every repeat. --json has their counts and intervals.", "dim")
