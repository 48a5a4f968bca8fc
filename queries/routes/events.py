"""Single events, and what the store holds."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.events import (
    DEFAULT_PAGE,
    LARGEST_PAGE,
    EventFilter,
    EventPage,
    RequestStory,
    list_events,
    request_story,
)
from analytics.inventory import (
    Inventory,
    Quarantine,
    Testers,
    list_quarantine,
    list_testers,
    take_inventory,
)
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Events"])

Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


async def _event_filter(
    window: Window,
    experiment: str | None = None,
    kind: str | None = None,
    strategy: str | None = None,
    classifier: str | None = None,
    tester: Annotated[str | None, Query(description="A name or a traceId")] = None,
    request: Annotated[str | None, Query(description="A requestId, or words of its text")] = None,
    diverged: bool | None = None,
    schema: Annotated[list[str] | None, Query(description="Must be among the candidates")] = None,
) -> EventFilter:
    texts = (experiment, kind, strategy, classifier, tester, request)
    experiment, kind, strategy, classifier, tester, request = (text or None for text in texts)
    schemas = tuple(filter(None, schema or ()))
    return EventFilter(
        experiment, kind, strategy, classifier, tester, request, diverged, schemas, *window
    )


Wanted = Annotated[EventFilter, Depends(_event_filter)]


@router.get("/v1/events")
def get_events(
    workspace: CurrentWorkspace,
    wanted: Wanted,
    cursor: Annotated[str | None, Query(description="The previous page's nextCursor")] = None,
    limit: Limit = DEFAULT_PAGE,
) -> EventPage:
    """Collision events, with their copies merged, newest first."""
    return workspace.ask(list_events, wanted, cursor or None, limit)


@router.get("/v1/requests/{id:path}")
def get_request(id: str, workspace: CurrentWorkspace) -> RequestStory:
    """One request's collisions, and all else that happened to it."""
    return workspace.ask(request_story, id)


@router.get("/v1/testers")
def get_testers(workspace: CurrentWorkspace) -> Testers:
    """Who has sent events, by which channels, and when."""
    return workspace.ask(list_testers)


@router.get("/v1/inventory")
def get_inventory(workspace: CurrentWorkspace) -> Inventory:
    """Stored records by event name and channel, including those that no analysis reads."""
    return workspace.ask(take_inventory)


@router.get("/v1/quarantine")
def get_quarantine(
    workspace: CurrentWorkspace, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Quarantine:
    """Rejected lines with their causes, the last received first."""
    return list_quarantine(workspace.store, offset, limit)
