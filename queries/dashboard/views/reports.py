"""The weekly reports: their list, and each as a page of the dashboard."""

from fastapi import Response
from fastapi.responses import HTMLResponse

from formats.errors import BadInput, NotFound
from queries.dashboard.assets import asset_url
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.reports import Revision, get_report, get_reports
from store.reports import read_reports

router = page_router()


@router.get("/reports")
def reports(page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    page.table("reports", get_reports(workspace).reports)
    return page.render("reports", stored=read_reports(workspace.store))


@router.get("/report")
def report(
    page: CurrentPage, workspace: CurrentWorkspace, week: str = "", revision: Revision = None
) -> Response:
    from queries.report.rendering import as_html  # the chart libraries take a second to load

    if page.mistakes or not week:
        return reports(page, workspace)
    try:
        found = get_report(week.strip(), workspace, revision)
    except (BadInput, NotFound) as error:
        page.mistakes["week"] = str(error)
        response = reports(page, workspace)
        response.status_code = 404 if isinstance(error, NotFound) else 400
        return response
    return HTMLResponse(as_html(found, page.request.app.state.settings.notice, asset_url))
