"""POST /v1/events."""

from io import BytesIO

from fastapi import APIRouter, Request, Response

from formats.decoding import Decoded, decode_stream
from formats.errors import BadInput, TooLarge
from formats.records import Rejection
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
async def post_events(request: Request, response: Response, uploader: Uploader) -> Outcome:
    """Store records. Bad ones are quarantined and their neighbours kept. Repeats are harmless."""
    try:
        outcome = await receive(request, _decode_body, uploader)
    except TooLarge:
        raise
    except BadInput as error:
        outcome = Outcome(rejected=1, errors=[line_error(Rejection(str(error)), "the body")])
    if outcome.rejected and not outcome.accepted + outcome.duplicates:
        response.status_code = 400
    return outcome


def _decode_body(body: bytes) -> Decoded:
    whole = Decoded()
    for decoded in decode_stream(BytesIO(body)):
        whole.entries += decoded.entries
        whole.rejections += decoded.rejections
        if len(whole.rejections) > MOST_BAD_LINES:
            first = line_error(whole.rejections[0], "")
            raise TooLarge(
                f"over {MOST_BAD_LINES:,} lines are bad, so nothing was stored. "
                f"The first is line {first.line}: {first.reason}"
            )
    return whole
