"""The Compare page, and the requests behind its counts."""

from functools import partial

from fastapi import Response

from analytics.compare.results import Compared
from queries.comparison_document import Layout, comparison_document
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.document.html import as_html
from queries.document.model import Link
from queries.links import url
from queries.routes.compare import Asked, Counted, get_comparisons, get_picks
from queries.routes.dependencies import CurrentWorkspace
from queries.sides import Question, with_defaults

router = page_router()

_ROWS, _ALL_ROWS = 10, 200


@router.get("/compare")
def compare(
    page: CurrentPage, workspace: CurrentWorkspace, question: Asked, whole: bool = False
) -> Response:
    question = with_defaults(workspace, question)
    result, scope = get_comparisons(workspace, question), page.filters("whole", "csv")
    page.table("moves", result.comparisons[0].moves, _ALL_ROWS)
    layout = Layout(
        rows=_ALL_ROWS if whole else _ROWS,
        review=Link("Review the picks", url("/review", scope)),
        address=partial(_address, page, question),
        more=None if whole else page.here(whole="true") + "#moves",
        brief=len(result.comparisons) > 1,
    )
    document = comparison_document(result, layout)
    return page.render(
        "compare",
        title=document.title,
        document=as_html(document.blocks),
        has_picks=bool(page.suggestions("producer")),
        is_empty=not result.comparisons[0].gain.requests.compared,
    )


def _address(page: Page, question: Question, path: str, result: Compared, **more: object) -> str:
    """Of another page about this one comparison."""
    scope: dict[str, object] = {**page.filters("whole", "csv")}
    if question.others:
        scope |= {"experiment": result.old, "new": result.new}
    elif not question.selection.strategy:
        scope["experiment"] = result.new
    return url(path, scope, **more)


@router.get("/picks")
def picks(
    page: CurrentPage, workspace: CurrentWorkspace, question: Asked, behind: Counted
) -> Response:
    result = get_picks(workspace, question, behind, *page.span("picks"))
    page.fetched("picks", result.picks, result.total)
    return page.render("picks", result=result, behind=behind)
