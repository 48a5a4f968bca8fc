"""The weekly reports: their list, and each as a page of the dashboard."""

from fastapi import Response

from formats.errors import BadInput, NotFound
from queries.dashboard.page import CurrentPage, page_router
from queries.report import document
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.reports import Revision, get_report, get_reports
from store.reports import read_reports

router = page_router()

_TABS = {
    "verdicts": ("Verdicts", document.to_decide),
    "moves": ("Moves", document.what_moved),
    "evidence": ("Evidence", document.experiments),
    "warnings": ("Warnings", document.to_look_into),
}


@router.get("/reports")
def reports(page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    page.table("reports", get_reports(workspace).reports)
    return page.render("reports", stored=read_reports(workspace.store))


@router.get("/report")
def report(
    page: CurrentPage, workspace: CurrentWorkspace, week: str = "", revision: Revision = None
) -> Response:
    if page.mistakes or not week:
        return reports(page, workspace)
    try:
        found = get_report(week.strip(), workspace, revision)
    except (BadInput, NotFound) as error:
        page.mistakes["week"] = str(error)
        response = reports(page, workspace)
        response.status_code = 404 if isinstance(error, NotFound) else 400
        return response
    tab = page.choice("tab", _TABS)
    _, part = _TABS[tab]
    return page.render(
        "report",
        title=document.title(found),
        period=document.period(found),
        own={"week": found.week, "revision": revision},
        tabs={name: label for name, (label, _) in _TABS.items()},
        tab=tab,
        blocks=list(part(found)),
    )
