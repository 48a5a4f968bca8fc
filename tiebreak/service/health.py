"""Liveness and readiness."""

from fastapi import APIRouter

from formats.result import Result
from queries.routes.dependencies import CurrentWorkspace
from store.protocol import StoreUnavailable

router = APIRouter(tags=["Operations"])


class Health(Result):
    status: str = "ok"


@router.get("/healthz")
async def liveness() -> Health:
    """The process is running."""
    return Health()


@router.get("/readyz")
def readiness(workspace: CurrentWorkspace) -> Health:
    """The store can be reached."""
    try:
        workspace.store.ping()
    except StoreUnavailable:
        # Anyone may ask, so the cause, which names hosts, is left to the log.
        raise StoreUnavailable("the store cannot be reached") from None
    return Health()
