"""tiebreak summary, breakdown and changes."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tiebreak.cli.changes import changes
from tiebreak.cli.common import AnyExperiment, AsJson, Kind, Since, Until, opened_workspace, window
from tiebreak.cli.events import Classifier, Pair, Phrase, Schemas, Strategy, Tester
from tiebreak.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from analytics.figures.breakdown import Breakdown
    from analytics.figures.summary import Point, Summary

app = typer.Typer()

_NO_DATA = (
    "No events. `tiebreak import PATH` stores some, and `tiebreak demo` shows simulated ones."
)


@app.command()
def summary(
    experiment: AnyExperiment = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Each experiment's collision rate, latency and divergence from first-match."""
    from analytics.figures.breakdown import break_down
    from analytics.figures.summary import Summary, summarize, summarize_one

    with opened_workspace() as workspace:
        bounds = window(workspace, since, until)
        if experiment is None:
            result = workspace.ask(summarize, *bounds)
        else:
            result = Summary(experiments=[workspace.ask(summarize_one, experiment, *bounds)])
        if as_json:
            print_json(result)
        elif experiment is None:
            print_summary(result)
        else:
            print_summary(result, workspace.ask(break_down, "tester", experiment, *bounds))


@app.command()
def breakdown(
    by: Annotated[
        Literal["day", "tester", "classifier", "pair"], typer.Argument(help="What each row is for.")
    ],
    experiment: AnyExperiment = None,
    kind: Kind = None,
    strategy: Strategy = None,
    classifier: Classifier = None,
    tester: Tester = None,
    schema: Schemas = None,
    pair: Pair = None,
    phrase: Phrase = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """The same figures, with misroutes and failures, for each day, tester, classifier or pair."""
    from analytics.figures.breakdown import break_down_matching
    from analytics.figures.events import EventFilter

    with opened_workspace() as workspace:
        start, end = window(workspace, since, until)
        wanted = EventFilter(
            experiment=experiment,
            kind=kind,
            strategy=strategy,
            classifier=classifier,
            tester=tester,
            schemas=tuple(schema or ()),
            pair=pair,
            phrase=phrase,
            since=start,
            until=end,
        )
        result = workspace.ask(break_down_matching, by, wanted)
    if as_json:
        print_json(result)
    elif result.groups:
        _print_points(result.by.capitalize(), _groups(result))
        _print_outcomes(result)
        _explain_intervals()
    else:
        say(_NO_DATA if wanted == EventFilter() else "Nothing matches.")


app.command()(changes)


def _print_outcomes(result: "Breakdown") -> None:
    from queries.figures import rate_text

    rows = [
        (
            *(each.experiment, each.group, point.kind),
            *(rate_text(point.misroutes), point.rated, rate_text(point.failures)),
        )
        for each in result.groups
        for point in each.points
        if point.misroutes.of or point.failures.of
    ]
    if rows:
        labels = ["Experiment", result.by.capitalize(), "Point"]
        print_table([*labels, ">Misroutes", ">Rated", ">Failures"], rows)
        say()


def print_summary(result: "Summary", testers: "Breakdown | None" = None) -> None:
    experiments = result.experiments
    if not experiments:
        say(_NO_DATA)
        return
    print_table(
        ["Experiment", ">Testers", ">Requests", ">Collision events"],
        [(each.id, each.testers, each.requests, each.events) for each in experiments],
    )
    say()
    _print_points(None, [((each.id,), each.points) for each in experiments])
    if testers and testers.groups:
        _print_points("Tester", _groups(testers))
    points = [point for each in experiments for point in each.points if point.kind != "static"]
    for needs in dict.fromkeys(point.collision_rate.needs for point in points):
        if needs:
            say(f"A collision rate that is not shown needs {needs}.")
    _explain_intervals()


def _explain_intervals() -> None:
    from queries.verdict_text import INTERVALS

    say(INTERVALS, "dim")


def _groups(result: "Breakdown") -> list[tuple[Sequence[str], Sequence["Point"]]]:
    return [((each.experiment, each.group), each.points) for each in result.groups]


def _print_points(
    group: str | None, rows: Iterable[tuple[Sequence[str], Sequence["Point"]]]
) -> None:
    from queries.figures import interval, milliseconds, percent, sample

    labels = ["Experiment", *([group] if group else []), "Point"]
    points = [((*key, point.kind), point) for key, own in rows for point in own]
    rates, picks = [], []
    for key, point in points:
        rate, latency = point.collision_rate, point.latency_ms
        shown = (percent(rate.value), interval(rate), sample(rate))
        rates.append((*key, *shown, milliseconds(latency.p50), milliseconds(latency.p99)))
        for each in point.strategies:
            rate = each.divergence
            shown = (percent(rate.value), interval(rate), sample(rate))
            picks.append((*key, each.strategy, each.events, *shown))
    print_table([*labels, ">Collide", ">Interval", ">Requests", ">p50", ">p99"], rates)
    say()
    if picks:
        print_table([*labels, "Strategy", ">Events", ">Diverge", ">Interval", ">Picks"], picks)
        say()
