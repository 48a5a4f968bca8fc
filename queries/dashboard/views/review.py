"""The Review page, and the list of labels with its forms."""

from typing import Annotated, NamedTuple

from fastapi import Form, Response, UploadFile
from fastapi.responses import RedirectResponse

from analytics.facts.workspace import Workspace
from analytics.figures.requests import RequestStory
from analytics.review.labelling import record_labels, rows_of_file
from analytics.review.labels import Label, ranked, read_labels, shown
from analytics.review.queue import experiments_to_review, review_queue
from analytics.typeagent.collisions.names import action_text
from formats.errors import BadInput
from formats.labels import LabelRow
from formats.phrases import phrase_of
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.text import own_path
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.what_if import MadeOrReplayed

router = page_router()
forms = page_router()

FormText = Annotated[str, Form()]

_OPTIONS_SHOWN = 50


class Labelled(NamedTuple):
    text: str
    label: Label | None
    options: list[str]


@router.get("/review")
def review(page: CurrentPage, workspace: CurrentWorkspace, selection: MadeOrReplayed) -> Response:
    """Its script claims the cases, so that following a link takes none from a reviewer."""
    return page.render(
        "review",
        selection=selection,
        queue=review_queue(workspace, selection, 0),
        experiments=workspace.ask(experiments_to_review),
    )


@router.get("/labels")
def labels(page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    _list_labels(page, workspace)
    return page.render("labels", stored=None, error=None)


def _list_labels(page: Page, workspace: Workspace) -> None:
    words = phrase_of(page.query.get("text", "")).split()
    found = [
        each
        for each in ranked(read_labels(workspace.store))
        if all(word in phrase_of(each.opinions[0].text) for word in words)
    ]
    for name, is_disputed in (("disputed", True), ("labels", False)):
        own = [each for each in found if each.disputed == is_disputed]
        limit, offset = page.span(name)
        page.fetched(name, list(map(shown, own[offset : offset + limit])), len(own))


def label_of(workspace: Workspace, story: RequestStory) -> Labelled | None:
    """None for a request that has no text."""
    text = next((each.request for each in story.collisions if each.request), "")
    if not (phrase := phrase_of(text)):
        return None
    standing = read_labels(workspace.store).standing.get(phrase)
    names = (action_text(each) for event in story.collisions for each in event.candidates or ())
    options = list(dict.fromkeys(names))[:_OPTIONS_SHOWN]
    return Labelled(text, shown(standing) if standing else None, options)


@forms.post("/labels")
def upload(
    file: UploadFile, page: CurrentPage, workspace: CurrentWorkspace, author: FormText = ""
) -> Response:
    stored = error = None
    try:
        rows = rows_of_file(file.file.read(), file.filename or "The file")
        stored = record_labels(workspace, rows, _author(page, author))
    except BadInput as refusal:
        error = str(refusal)
    _list_labels(page, workspace)
    response = page.html("labels", stored=stored, error=error)
    response.status_code = 400 if error else 200
    return response


@forms.post("/label")
def correct(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    text: FormText,
    answer: FormText,
    author: FormText = "",
    back: FormText = "/labels",
) -> Response:
    stored = record_labels(workspace, [LabelRow(text, answer)], _author(page, author))
    if stored.errors:
        raise BadInput(stored.errors[0].reason)
    return RedirectResponse(own_path(back), 303)


def _author(page: Page, typed: str) -> str:
    return page.request.state.token_name or typed.strip() or "anonymous"
