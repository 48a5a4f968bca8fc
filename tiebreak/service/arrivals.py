"""The one thing that an ingest token may read: whether its own records arrive."""

from fastapi import APIRouter

from analytics.health.arrivals import arrivals, own_records
from formats.arrivals import Arrivals
from formats.errors import BadInput
from formats.times import now_ms
from ingest.http import Uploader
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Ingest"])


@router.get("/v1/arrivals")
def get_arrivals(workspace: CurrentWorkspace, uploader: Uploader) -> Arrivals:
    """Counts and times of the caller's own events, requests and ratings, for `ship --check`."""
    if uploader is None:
        raise BadInput("say whose records to look for, with a token or with `tester`")
    as_of = workspace.as_of  # first, so that it never claims more than the answer holds
    return arrivals(workspace.ask(own_records, uploader), as_of, now_ms())
