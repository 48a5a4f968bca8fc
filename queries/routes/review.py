"""The review queue and labels. The application lets only reviewers and admins write."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import ConfigDict, Field

from analytics.review.labelling import (
    LabelsStored,
    record_labels,
    rows_of_file,
    rows_of_json,
    withdraw_label,
)
from analytics.review.labels import LabelList, list_labels
from analytics.review.queue import Queue, claim_cases, review_queue
from formats.result import Result
from queries.export import MEDIA_TYPES
from queries.review_csv import labels_csv, queue_csv
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.what_if import MadeOrReplayed

router = APIRouter(tags=["Review"])
writing = APIRouter(tags=["Review"])

JsonOrCsv = Literal["json", "csv"]

_ALSO_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
_LABEL = {
    "type": "object",
    "required": ["text", "action"],
    "properties": {"text": {"type": "string"}, "action": {"type": "string"}},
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
    return getattr(request.state, "token_name", None) or author.strip() or "anonymous"


async def _body(request: Request) -> bytes:
    return await request.body()


Author = Annotated[str, Depends(_author)]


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
    selection: MadeOrReplayed,
    limit: Annotated[int | None, Query(ge=0, le=10**9)] = None,
    format: JsonOrCsv = "json",
) -> Queue | Response:
    """The unlabelled phrases whose pick differs from first-match's, in the queue's order."""
    queue = review_queue(workspace, selection, limit)
    return _download(queue_csv(queue), "review") if format == "csv" else queue


@router.get("/v1/labels", response_model=LabelList, responses=_ALSO_CSV)
def get_labels(
    workspace: CurrentWorkspace, disputed: bool = False, format: JsonOrCsv = "json"
) -> LabelList | Response:
    """The label that stands for each phrase."""
    labels = list_labels(workspace.store, disputed=disputed)
    return _download(labels_csv(labels), "labels") if format == "csv" else labels


@writing.post("/v1/review/claims")
def post_claim(claim: Claim, workspace: CurrentWorkspace, selection: MadeOrReplayed) -> Queue:
    """The next cases that no other reviewer has. They are held for three minutes."""
    return claim_cases(workspace, selection, **dict(claim))


@writing.post(
    "/v1/labels",
    openapi_extra={"requestBody": _LABELS_BODY},
    responses={400: {"description": "Every label was rejected, or the body cannot be read"}},
)
def post_labels(
    body: Annotated[bytes, Depends(_body)],
    response: Response,
    workspace: CurrentWorkspace,
    author: Author,
) -> LabelsStored:
    """Store one label, an array of them, or a CSV file with the columns `text` and `action`."""
    try:
        rows = rows_of_json(msgspec.json.decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        rows = rows_of_file(body, "the body")
    result = record_labels(workspace, rows, author)
    if rows and result.rejected == len(rows):
        response.status_code = 400
    return result


@writing.post("/v1/labels/withdrawals", status_code=204)
def post_withdrawal(withdrawal: Withdrawal, workspace: CurrentWorkspace, author: Author) -> None:
    """Take back your own label of a phrase."""
    withdraw_label(workspace.store, withdrawal.text, author)


def _download(text: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text, media_type=MEDIA_TYPES["csv"], headers=headers)
