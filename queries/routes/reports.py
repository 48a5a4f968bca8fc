"""The weekly reports. They are in the store, so every node serves them all."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, Response

from queries.document.html import as_html_file
from queries.document.markdown import as_markdown
from queries.report.archive import list_reports, stored_report
from queries.report.document import report_document
from queries.report.model import Report, Reports
from queries.report.weeks import Week
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Reports"])

Revision = Annotated[
    int | None, Query(ge=1, le=10**9, description="An earlier one. By default, the latest")
]


class MarkdownResponse(Response):
    media_type = "text/markdown"


@router.get("/v1/reports")
def get_reports(workspace: CurrentWorkspace) -> Reports:
    """Each stored report's week, headline and revision, newest first."""
    return list_reports(workspace.store)


@router.get("/v1/reports/{week}.html", response_class=HTMLResponse)
def get_report_html(
    week: str, request: Request, workspace: CurrentWorkspace, revision: Revision = None
) -> str:
    """One self-contained page."""
    report = get_report(week, workspace, revision)
    return as_html_file(report_document(report, request.app.state.settings.notice))


@router.get("/v1/reports/{week}.md", response_class=MarkdownResponse)
def get_report_markdown(
    week: str, request: Request, workspace: CurrentWorkspace, revision: Revision = None
) -> str:
    """The same as Markdown."""
    report = get_report(week, workspace, revision)
    return as_markdown(report_document(report, request.app.state.settings.notice))


@router.get("/v1/reports/{week}")
def get_report(week: str, workspace: CurrentWorkspace, revision: Revision = None) -> Report:
    """The figures behind both. A week is written as 2026-W20."""
    return stored_report(workspace.store, Week.parse(week, workspace.plan.time_zone), revision)
