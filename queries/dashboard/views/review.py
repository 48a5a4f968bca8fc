"""The Review page, and the list of labels with its forms."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from fastapi import Form, HTTPException, Response, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from analytics.compare.outcomes import NAMES, WAITING, OutcomeName, answer_of, outcome_of
from analytics.compare.selection import experiments_to_compare
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.events import Action, CollisionEvent
from analytics.figures.requests import RequestStory
from analytics.review.labelling import record_labels, rows_of_file, vocabulary_of, withdraw_label
from analytics.review.labels import Label, Standing, ranked, read_labels, shown
from analytics.review.recent import ask_recent
from formats.errors import BadInput
from formats.labels import Kind, LabelRow
from formats.phrases import phrase_of
from formats.routing import NOTHING, full_name
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.text import own_path
from queries.reviewers import author_of, own_rows, remembered
from queries.routes.compare import Asked
from queries.routes.dependencies import CurrentWorkspace
from queries.sides import stored_sides, with_defaults

router = page_router()
forms = page_router()

_OPTIONS_SHOWN = 50
_ACTIONS_SUGGESTED = 2000


class Labelled(NamedTuple):
    text: str
    label: Label | None
    options: list[str]
    actions: list[str]
    outcomes: dict[str, OutcomeName]  # of the events that the label speaks of, by id


class Correction(BaseModel):
    text: str
    answer: str = ""  # one of the options
    kind: Kind | None = None
    other: str = ""  # an action that was typed
    options: list[str] = []
    author: str = ""
    back: str = "/labels"


class Withdrawal(BaseModel):
    text: str
    whose: str
    model: bool = False
    back: str = "/labels"


@router.get("/review")
def review(page: CurrentPage, workspace: CurrentWorkspace, question: Asked) -> Response:
    """Its script claims the cases, so that following a link takes none from a reviewer."""
    response = page.render(
        "review",
        question=with_defaults(workspace, question),
        queue=stored_sides(workspace, question).review().queue([]),
        experiments=workspace.ask(experiments_to_compare),
    )
    return remembered(page.request, response)


@router.get("/labels")
def labels(page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    _list_labels(page, workspace)
    response = page.render("labels", stored=None, error=None, actions=_actions(workspace))
    return remembered(page.request, response)


def _list_labels(page: Page, workspace: Workspace) -> None:
    words = phrase_of(page.query.get("text", "")).split()
    found = [
        label
        for label in ranked(read_labels(workspace))
        if all(word in phrase_of(label.opinions[0].text) for word in words)
    ]
    for name, is_disputed in (("disputed", True), ("labels", False)):
        own = [label for label in found if label.disputed == is_disputed]
        limit, offset = page.span(name)
        page.fetched(name, list(map(shown, own[offset : offset + limit])), len(own))


def _actions(workspace: Workspace) -> list[str]:
    return sorted(ask_recent(workspace, vocabulary_of).actions)[:_ACTIONS_SUGGESTED]


def label_of(workspace: Workspace, story: RequestStory) -> Labelled | None:
    """None for a request that has no text."""
    events = story.collisions
    text = next((event.request for event in events if event.request), "")
    if not (phrase := phrase_of(text)):
        return None
    standing = read_labels(workspace).standing.get(phrase)
    offered = (one for event in events for one in (*(event.candidates or ()), event.chosen) if one)
    options = list(dict.fromkeys(map(_name, offered)))[:_OPTIONS_SHOWN]
    key = workspace.ask(Facts.action_key, frozenset(event.producer for event in events))
    outcomes = {
        event.id: NAMES[outcome]
        for event in events
        if (outcome := _outcome(event, standing, key)) > WAITING
    }
    return Labelled(text, standing and shown(standing), options, _actions(workspace), outcomes)


def _outcome(event: CollisionEvent, standing: Standing | None, key: Callable[[str], str]) -> int:
    """Without an old pick, the pick is held against itself, and so is right or wrong."""
    if event.chosen is None and not event.diverged:
        return WAITING
    new = _name(event.chosen)
    old = _name(event.first_match_candidate) if event.diverged else new
    return outcome_of(old, new, answer_of(standing), key)


def _name(action: Action | None) -> str:
    return full_name(action.schema_name, action.action_name) if action else NOTHING


@forms.post("/labels")
def upload(
    file: UploadFile,
    page: CurrentPage,
    workspace: CurrentWorkspace,
    author: Annotated[str, Form()] = "",
) -> Response:
    stored = error = None
    try:
        rows = own_rows(page.request, rows_of_file(file.file.read(), file.filename or "The file"))
        stored = record_labels(workspace, rows, author_of(page.request, author))
    except BadInput as refusal:
        error = str(refusal)
    _list_labels(page, workspace)
    response = page.html("labels", stored=stored, error=error, actions=_actions(workspace))
    response.status_code = 400 if error else 200
    return response


@forms.post("/label")
def correct(
    form: Annotated[Correction, Form()], page: CurrentPage, workspace: CurrentWorkspace
) -> Response:
    # Enter in the name field sends the form too, with no answer.
    if action := form.kind or form.answer or form.other:
        kind = form.kind or ("action" if form.answer in form.options else None)
        shown_options = [*form.options, "nothing"] if form.kind == "none" else None
        row = LabelRow(form.text, action, kind=kind, options=shown_options)
        if errors := record_labels(workspace, [row], author_of(page.request, form.author)).errors:
            raise BadInput(errors[0].reason)
    return RedirectResponse(own_path(form.back), 303)


@forms.post("/label/withdrawal")
def withdraw(
    form: Annotated[Withdrawal, Form()], page: CurrentPage, workspace: CurrentWorkspace
) -> Response:
    state = page.request.state
    if not (state.can_administer or (form.whose == state.token_name and not form.model)):
        raise HTTPException(403, "Only an admin can withdraw another's label.")
    withdraw_label(workspace, form.text, form.whose, model=form.model)
    return RedirectResponse(own_path(form.back), 303)
