"""POST /v1/events."""

from functools import partial
from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from formats.decoding import decode_block, decode_stream
from formats.errors import BadInput, TooLarge
from formats.framing import Block
from formats.records import Decoded, Rejection
from ingest.http import Uploader, receive
from ingest.intake import Outcome, line_error

MOST_BAD_LINES = 10_000

router = APIRouter(tags=["Ingest"])

_ANY_JSON = {"schema": {"type": ["object", "array"]}}
_BODY = {
    "description": "One record, an array of records or JSON Lines, optionally gzipped",
    "required": True,
    "content": {"application/json": _ANY_JSON, "application/x-ndjson": _ANY_JSON},
}


@router.post(
    "/v1/events",
    responses={400: {"model": Outcome, "description": "Every record was rejected"}},
    openapi_extra={"requestBody": _BODY},
)
async def post_events(
    request: Request,
    response: Response,
    uploader: Uploader,
    source: Annotated[
        str | None, Query(max_length=1000, description="Where it came from, for the quarantine")
    ] = None,
    first_line: Annotated[
        int | None,
        Query(alias="firstLine", ge=1, le=2**53, description="It is JSON Lines, from this line on"),
    ] = None,
) -> Outcome:
    """Store records. Bad ones are quarantined and their neighbours kept. Repeats are harmless."""
    try:
        outcome = await receive(request, partial(_decode_body, first_line), uploader, source)
    except TooLarge:
        raise
    except BadInput as error:
        outcome = Outcome(rejected=1, errors=[line_error(Rejection(str(error)), "the body")])
    if outcome.rejected and not outcome.accepted + outcome.duplicates + outcome.erased:
        response.status_code = 400
    return outcome


def _decode_body(first_line: int | None, body: bytes) -> Decoded:
    whole = Decoded()
    batches = decode_block(Block(first_line, body)) if first_line else decode_stream(BytesIO(body))
    for decoded in batches:
        whole.entries += decoded.entries
        whole.rejections += decoded.rejections
        if len(whole.rejections) > MOST_BAD_LINES:
            first = line_error(whole.rejections[0], "")
            raise TooLarge(
                f"over {MOST_BAD_LINES:,} lines are bad, so nothing was stored. "
                f"The first is line {first.line}: {first.reason}"
            )
    return whole
