"""Liveness, readiness and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.concurrency import run_in_threadpool

from formats.errors import TiebreakError
from formats.result import Result
from store.protocol import StoreUnavailable
from tiebreak.service.errors import STORE_DOWN

checks = APIRouter(tags=["Operations"])
metrics = APIRouter(tags=["Operations"])


class Health(Result):
    status: str = "ok"


@checks.get("/healthz")
async def liveness() -> Health:
    """The process is running."""
    return Health()


@checks.get("/readyz")
async def readiness(request: Request) -> Health:
    """The store can be reached."""
    state = request.app.state
    if state.keyring.keys is None or state.keyring.store_is_down:
        raise StoreUnavailable(STORE_DOWN)
    try:
        await run_in_threadpool(state.workspace.store.ping)
    except TiebreakError:
        # Anyone may ask, so the cause, which names hosts, is left to the log.
        raise StoreUnavailable(STORE_DOWN) from None
    return Health()


@metrics.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """This process's metrics and the planned experiments' gauges, in Prometheus's text format."""
    registry = request.app.state.scheduler.metrics.registry
    text = await run_in_threadpool(generate_latest, registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
