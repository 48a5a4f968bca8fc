"""tiebreak summary and tiebreak breakdown."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tiebreak.cli.common import AnyExperiment, AsJson, Since, Until, opened_workspace, window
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
    by: Annotated[Literal["day", "tester", "classifier"], typer.Argument()],
    experiment: AnyExperiment = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """The same figures for each day, tester or classifier."""
    from analytics.figures.breakdown import break_down

    with opened_workspace() as workspace:
        result = workspace.ask(break_down, by, experiment, *window(workspace, since, until))
    if as_json:
        print_json(result)
    elif result.groups:
        _print_points(result.by.capitalize(), _groups(result))
        _explain_intervals()
    else:
        say(_NO_DATA)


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


def _groups(result: "Breakdown") -> list[tuple[Sequence[str], list["Point"]]]:
    return [((each.experiment, each.group), each.points) for each in result.groups]


def _print_points(group: str | None, rows: Iterable[tuple[Sequence[str], list["Point"]]]) -> None:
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
