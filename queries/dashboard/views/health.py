"""Whether the data can be trusted: warnings, testers, channels, the quarantine and the jobs."""

from typing import Annotated

from fastapi import Depends, Response

from analytics.verdicts.current import current_verdicts
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.events import get_inventory, get_quarantine, get_testers
from queries.routes.jobs import JobRuns, get_jobs

router = page_router()

_FEW_ROWS = 10


@router.get("/health")
def health(
    page: CurrentPage, workspace: CurrentWorkspace, jobs: Annotated[JobRuns, Depends(get_jobs)]
) -> Response:
    warnings = current_verdicts(workspace).warnings
    quiet = {each.tester for each in warnings if each.check == "silent-tester"}
    limit, offset = page.span("testers")
    testers = get_testers(workspace, offset, limit)
    page.table("warnings", warnings)
    page.fetched(
        "testers", sorted(testers.testers, key=lambda each: each.tester not in quiet), testers.total
    )
    page.table("channels", get_inventory(workspace).events)
    limit, offset = page.span("quarantine", _FEW_ROWS)
    quarantine = get_quarantine(workspace, offset, limit)
    page.fetched("quarantine", quarantine.lines, quarantine.total, _FEW_ROWS)
    page.table("jobs", sorted(jobs.jobs, key=lambda each: not each.failure))
    return page.render("health", quiet=quiet)
