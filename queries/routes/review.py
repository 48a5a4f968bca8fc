"""The review queue and labels. The application lets only reviewers and admins write."""

from itertools import islice
from typing import Annotated, Any, Literal, get_args

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import ConfigDict, Field

from analytics.compare.queue import Queue
from analytics.review.labelling import (
    LabelsStored,
    record_labels,
    rows_of_file,
    rows_of_json,
    vocabulary_of,
    withdraw_label,
)
from analytics.review.labels import LabelList, list_labels
from analytics.review.recent import ask_recent
from formats.labels import Kind
from formats.result import Result
from queries.export import MEDIA_TYPES
from queries.review_csv import labels_csv, queue_csv
from queries.reviewers import author_of, own_rows
from queries.routes.compare import Asked
from queries.routes.dependencies import CurrentWorkspace
from queries.sides import stored_sides

router = APIRouter(tags=["Compare and review"])
writing = APIRouter(tags=["Compare and review"])

JsonOrCsv = Literal["json", "csv"]

_ALSO_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
_LABEL = {
    "type": "object",
    "required": ["text", "action"],
    "properties": {
        "text": {"type": "string"},
        "action": {"type": "string"},
        "kind": {"enum": get_args(Kind)},
        "options": {"type": "array", "items": {"type": "string"}},
    },
}
_LABELS_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"anyOf": [_LABEL, {"type": "array", "items": _LABEL}]}},
        "text/csv": {"schema": {"type": "string"}},
    },
}


async def _author(
    request: Request,
    author: Annotated[
        str, Query(description="Ignored where there is a token: its name is used")
    ] = "",
) -> str:
    return author_of(request, author)


async def _body(request: Request) -> bytes:
    return await request.body()


Author = Annotated[str, Depends(_author)]


class Actions(Result):
    actions: list[str]


class Withdrawal(Result):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    text: str


class Claim(Result):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    reviewer: str = Field(min_length=1, max_length=100, description="Any id of this sitting")
    limit: int = Field(1, ge=0, le=20, description="0 gives back what this reviewer holds")
    holding: list[str] = Field([], max_length=20, description="Texts to keep, if still unlabelled")
    skipped: list[str] = Field([], description="Texts not to be given again")


@router.get("/v1/review", response_model=Queue, responses=_ALSO_CSV)
def get_review(
    workspace: CurrentWorkspace,
    question: Asked,
    limit: Annotated[int | None, Query(ge=0, le=10**9)] = None,
    format: JsonOrCsv = "json",
) -> Queue | Response:
    """The unlabelled phrases whose picks differ, in the queue's order."""
    review = stored_sides(workspace, question).review()
    queue = review.queue(islice(review.phrases(), limit))
    return _download(queue_csv(queue), "review") if format == "csv" else queue


@router.get("/v1/review/actions")
def get_actions(workspace: CurrentWorkspace) -> Actions:
    """Those that a label can name."""
    return Actions(actions=sorted(ask_recent(workspace, vocabulary_of).actions))


@router.get("/v1/labels", response_model=LabelList, responses=_ALSO_CSV)
def get_labels(
    workspace: CurrentWorkspace, disputed: bool = False, format: JsonOrCsv = "json"
) -> LabelList | Response:
    """The label that stands for each phrase."""
    labels = list_labels(workspace, disputed=disputed)
    return _download(labels_csv(labels), "labels") if format == "csv" else labels


@writing.post("/v1/review/claims")
def post_claim(claim: Claim, workspace: CurrentWorkspace, question: Asked, author: Author) -> Queue:
    """The next cases that no other reviewer has. They are held for three minutes."""
    review = stored_sides(workspace, question, recent=True).review()
    return review.claim(workspace.store, author=author, **dict(claim))


@writing.post(
    "/v1/labels",
    openapi_extra={"requestBody": _LABELS_BODY},
    responses={400: {"description": "Every label was rejected, or the body cannot be read"}},
)
def post_labels(
    body: Annotated[bytes, Depends(_body)],
    request: Request,
    response: Response,
    workspace: CurrentWorkspace,
    author: Author,
    model: Annotated[str, Query(description="The model that gave them, if one did")] = "",
) -> LabelsStored:
    """Store one label, an array of them, or a CSV file with the columns `text` and `action`."""
    try:
        rows = rows_of_json(msgspec.json.decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        rows = rows_of_file(body, "the body")
    result = record_labels(workspace, own_rows(request, rows), model or author, model=bool(model))
    if rows and result.rejected == len(rows):
        response.status_code = 400
    return result


@writing.post("/v1/labels/withdrawals", status_code=204)
def post_withdrawal(withdrawal: Withdrawal, workspace: CurrentWorkspace, author: Author) -> None:
    """Take back your own label of a phrase."""
    withdraw_label(workspace, withdrawal.text, author)


def _download(text: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text, media_type=MEDIA_TYPES["csv"], headers=headers)
