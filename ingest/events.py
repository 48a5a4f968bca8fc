"""POST /v1/events."""

from functools import partial
from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from msgspec.json import schema_components

from formats.decoding import decode_block, decode_stream
from formats.errors import BadInput, TooLarge
from formats.framing import Block
from formats.records import Decoded, Rejection
from formats.routes import RECORDS
from ingest.http import Uploader, receive
from ingest.intake import Outcome, line_error

MOST_BAD_LINES = 10_000

router = APIRouter(tags=["Ingest"])

# The body is decoded by msgspec, so FastAPI cannot describe it. The application adds these.
_TYPED, SCHEMAS = schema_components(RECORDS.values(), ref_template="#/components/schemas/{name}")
_OTHER = {"type": "object", "description": "Anything else that `tiebreak import` reads"}
_RECORD = {"anyOf": [*_TYPED, _OTHER]}
_BODY = {
    "description": "One record, an array of records or JSON Lines, optionally gzipped",
    "required": True,
    "content": {
        "application/json": {
            "schema": {"anyOf": [*_TYPED, _OTHER, {"type": "array", "items": _RECORD}]}
        },
        "application/x-ndjson": {"schema": _RECORD},
    },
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
