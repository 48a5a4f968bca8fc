"""The list of weekly reports."""

from fastapi import Response

from queries.dashboard.page import CurrentPage, page_router
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.reports import get_reports
from store.reports import read_reports

router = page_router()


@router.get("/reports")
def reports(page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    page.table("reports", get_reports(workspace).reports)
    return page.render("reports", stored=read_reports(workspace.store))
