"""One experiment: its verdict and the evidence."""

from collections.abc import Sequence
from typing import Any, get_args

from fastapi import Response
from markupsafe import Markup
from pydantic import BaseModel

from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, measure_matching
from analytics.figures.focus import busiest
from analytics.figures.latency import Bucket, LatencyDistribution, latency_distribution
from analytics.figures.rows import Focus
from analytics.figures.summary import summarize_one
from analytics.metrics.catalog import COLLISION_RATE, DIVERGENCE
from analytics.metrics.model import Metric
from analytics.plan.model import Status
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.deciding import contents_of, waivable
from analytics.verdicts.decisions import AUTHOR_CHARACTERS, NOTE_CHARACTERS, Kind
from analytics.verdicts.gains import ACTION
from analytics.verdicts.results import Verdict
from formats.errors import NotFound
from formats.text_format import counted
from formats.times import to_ms
from queries.dashboard.fields import experiment_meant, no_such_experiment
from queries.dashboard.headlines import Headline, of_groups, of_run, of_summary
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.views.changes import why_it_moved
from queries.dashboard.views.participants import joining
from queries.figures import rate_text
from queries.routes.dependencies import CurrentWorkspace, Window

router = page_router()

UNCHANGED = "nothing"  # in place of the id of the decision that was recorded

_FEW_ROWS = 10
_CHARTED_DAYS = 120


class Draft(BaseModel):
    kind: Kind = "note"
    status: Status | None = None
    note: str = ""
    author: str = ""
    criterion: str = ""
    since: str = ""
    confirmed: bool = False


@router.get("/experiment")
def experiment(id: str, page: CurrentPage, workspace: CurrentWorkspace, window: Window) -> Response:
    if (meant := experiment_meant(id, workspace)) is None:
        raise NotFound(no_such_experiment(id, workspace))
    shown = evidence_of(page, workspace, meant, *window)
    return page.render("experiment", **shown, draft=Draft(), error=None)


def evidence_of(
    page: Page, workspace: Workspace, id_: str, since: int | None, until: int | None
) -> dict[str, Any]:
    """Without a start, that of the current run, which is what the verdict judges."""
    planned = workspace.plan.find(id_)
    verdict = current_verdicts(workspace, id_, until).verdicts[0] if planned else None
    run = verdict if since is None else None
    if run and run.run_started_at:
        since = to_ms(run.run_started_at)
    summary = workspace.ask(summarize_one, id_, since, until)
    focus = Focus(planned.id, planned.point, planned.strategy) if planned else busiest(summary)
    wanted = EventFilter(experiment=summary.id, kind=focus.point, since=since, until=until)
    whole = workspace.ask(measure_matching, "point", wanted).groups
    headline = (
        of_run(summary.id, run.figures if run else whole[0])
        if run or whole
        else of_summary(summary.id, None, focus)
    )
    by_tester = workspace.ask(measure_matching, "tester", wanted, *page.span("testers", _FEW_ROWS))
    by_day = workspace.ask(measure_matching, "day", wanted, None)
    days = of_groups(by_day, focus)
    latency = workspace.ask(latency_distribution, summary.id, focus.point, since, until)
    page.table("days", days[::-1], _FEW_ROWS)
    page.table("latency", latency.buckets)
    page.fetched("testers", of_groups(by_tester, focus), by_tester.total, _FEW_ROWS)
    page.table("points", summary.points, _FEW_ROWS)
    behind = {"experiment": summary.id, "kind": focus.point} | (run.events if run else {})
    return {
        "verdict": verdict,
        "whole_run": run is not None,
        "focus": focus,
        "summary": summary,
        "headline": headline,
        "behind": behind | page.window,
        "latency": latency,
        "charts": _charts(days[-_CHARTED_DAYS:], latency, verdict),
        **why_it_moved(page, workspace, focus, wanted, by_day),
        **(_judgement(page, workspace, verdict) if verdict else {}),
    }


def _judgement(page: Page, workspace: Workspace, verdict: Verdict) -> dict[str, Any]:
    """What only an experiment of the plan has."""
    page.table("criteria", verdict.criteria, len(verdict.criteria) or 1)
    page.table("decisions", verdict.decisions[::-1], _FEW_ROWS)
    page.table("warnings", verdict.health, _FEW_ROWS)
    if verdict.baseline:
        both = (verdict, verdict.baseline)
        page.table(
            "baseline", [{"experiment": each.id} | each.figures.model_dump() for each in both]
        )
    recorded = page.query.get("recorded")
    holding = {each.criterion for each in verdict.missing if not each.futile}
    can_waive = {each.id for each in waivable(workspace.plan.require(verdict.id))}
    can_waive |= {each.id for each in verdict.criteria if each.id.startswith(ACTION)}
    return {
        **joining(page, workspace, verdict.id),
        "recorded": next((each for each in verdict.decisions if str(each.id) == recorded), None),
        "unchanged": recorded == UNCHANGED,
        "waivable": [
            each
            for each in verdict.criteria
            if each.waived or (each.id in can_waive and each.id in holding)
        ],
        "run_contents": contents_of(verdict),
        "statuses": get_args(Status),
        "longest": {"note": NOTE_CHARACTERS, "author": AUTHOR_CHARACTERS},
    }


def _charts(
    days: Sequence[Headline], latency: LatencyDistribution, verdict: Verdict | None
) -> dict[str, dict[str, Any]]:
    return {
        "rate": _daily(days, "collision_rate", COLLISION_RATE, verdict),
        "divergence": _daily(days, "divergence", DIVERGENCE, verdict),
        "latency": {"svg": _histogram(latency)},
    }


def _daily(
    days: Sequence[Headline], field: str, metric: Metric, verdict: Verdict | None
) -> dict[str, Any]:
    from queries.dashboard.charts import DayRate, daily_rate  # altair takes a second to load

    points = tuple(
        DayRate(day.name, rate.value, rate.low, rate.high, f"{day.name}: {rate_text(rate)}")
        for day in days
        if (rate := getattr(day, field)).of
    )
    criteria = verdict.criteria if verdict else []
    limit = next((each.limit for each in criteria if each.metric == metric.name), None)
    description = f"Daily {metric.title} over {counted(len(points), 'day')}. A table follows."
    return {"svg": points and daily_rate(points, limit, description), "limit": limit}


def _histogram(latency: LatencyDistribution) -> Markup | None:
    from queries.dashboard.charts import Bar, histogram

    def bar(bucket: Bucket) -> Bar:
        start, end, events = bucket.from_ms, bucket.to_ms, bucket.events
        span = f"{start:g} ms or more" if end is None else f"{start:g} to under {end:g} ms"
        return Bar(start, end, events, f"{span}: {counted(events, 'event')}")

    description = "Collision events by the time that they took. A table follows the charts."
    return histogram(tuple(map(bar, latency.buckets)), description) if latency.buckets else None
