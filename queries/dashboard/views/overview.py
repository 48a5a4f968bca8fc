"""The experiment ladder, and what needs attention."""

from contextlib import suppress

import polars as pl
from fastapi import Request, Response
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.focus import busiest
from analytics.figures.measures import Groups, measure
from analytics.figures.rows import Focus, own_point, planned_focuses
from analytics.figures.summary import Experiment, summarize
from analytics.health.inventory import arrivals_so_far
from analytics.traces.inputs import load_policy
from analytics.traces.scan import retry_findings
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Call, Verdict
from formats.errors import BadInput
from queries.dashboard.headlines import Headline, of_groups, of_run, of_summary
from queries.dashboard.page import CurrentPage, page_router
from queries.dashboard.views.plan import first_steps
from queries.routes.dependencies import CurrentWorkspace, Window

router = page_router()

_TREND_DAYS = 21


class Rung(Headline):
    verdict: Call
    reason: str
    judged: Verdict = Field(exclude=True)
    trend: list[Headline] = Field(exclude=True)


@router.get("/")
def overview(page: CurrentPage, workspace: CurrentWorkspace, window: Window) -> Response:
    since, until = window
    verdicts = current_verdicts(workspace, None, until)
    summaries = {each.id: each for each in workspace.ask(summarize, *window).experiments}
    is_empty = not summaries
    today = current_verdicts(workspace) if page.past else verdicts
    days = workspace.ask(_planned_days, *window)
    rungs = [_rung(each, summaries.pop(each.id, None), days, since) for each in verdicts.verdicts]
    page.table("experiments", rungs, size=50)
    limit, offset = page.span("tags")
    tags = list(summaries.values())[offset : offset + limit]
    page.fetched("tags", [of_summary(tag.id, tag, busiest(tag)) for tag in tags], len(summaries))
    open_ = [each for each in verdicts.verdicts if not each.is_done]
    runs = list(page.request.app.state.scheduler.last_runs.values())
    return page.render(
        "overview",
        verdicts=verdicts,
        today={each.id: each.verdict for each in today.verdicts},
        is_empty=is_empty,
        first_steps=first_steps(page, workspace),
        open=open_,
        unsigned=list(filter(_lacks_only_a_sign_off, open_)),
        unreviewed=[each for each in open_ if any(m.remedy == "labels" for m in each.missing)],
        focus_of={tag.id: busiest(tag) for tag in tags},
        so_far=workspace.ask(arrivals_so_far),
        failed_jobs=[run for run in runs if run.failure],
        duplicates=_possible_duplicates(page.request, since, until),
    )


def _planned_days(facts: Facts, since: int | None, until: int | None) -> Groups:
    """Other tags are left out: there may be any number of them."""
    planned = pl.col("point") == own_point(planned_focuses(facts.plan))
    return measure(facts.between(since, until), "day", limit=None, listing=planned)


def _rung(verdict: Verdict, summary: Experiment | None, days: Groups, since: int | None) -> Rung:
    focus = Focus(verdict.id, verdict.card.point, verdict.card.strategy)
    whole_run = since is None
    own = (
        of_run(verdict.id, verdict.figures) if whole_run else of_summary(verdict.id, summary, focus)
    )
    trend = of_groups(days, focus)
    if whole_run:
        trend = trend[max(len(trend) - verdict.days, 0) :]  # without the days of earlier runs
    return Rung(
        **dict(own),
        verdict=verdict.verdict,
        reason=verdict.reason,
        judged=verdict,
        trend=trend[-_TREND_DAYS:],
    )


def _lacks_only_a_sign_off(verdict: Verdict) -> bool:
    return {each.remedy for each in verdict.missing} == {"sign-off"}


def _possible_duplicates(request: Request, since: int | None, until: int | None) -> int | None:
    settings, workspace = request.app.state.settings, request.app.state.workspace
    with suppress(BadInput):  # a broken policy file shows as a failing job
        policy = settings.retry_policy and load_policy(settings.retry_policy)
        return retry_findings(workspace, policy, settings.retry_window_hours, since, until, 0).high
    return None
