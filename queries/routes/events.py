"""Single events, and what the store holds."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.figures.events import (
    DEFAULT_PAGE,
    LARGEST_PAGE,
    EventPage,
    list_events,
)
from analytics.figures.filters import EventFilter
from analytics.figures.names import Field, names_seen, spelled
from analytics.figures.requests import RequestStory, request_story
from analytics.health.inventory import (
    TESTERS_LISTED,
    Inventory,
    Quarantine,
    Testers,
    list_quarantine,
    list_testers,
    take_inventory,
)
from analytics.metrics.model import Scope
from formats.times import parse_bound
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Events"])

Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


def _event_filter(
    workspace: CurrentWorkspace,
    window: Window,
    experiment: str | None = None,
    kind: str | None = None,
    strategy: str | None = None,
    classifier: str | None = None,
    tester: Annotated[str | None, Query(description="A name or a traceId")] = None,
    request: Annotated[
        str | None, Query(description="A requestId, or words of its text in any order")
    ] = None,
    diverged: bool | None = None,
    decided: Annotated[bool | None, Query(description="Something was picked")] = None,
    scope: Annotated[
        Scope | None, Query(description="`all` has routes that did not collide")
    ] = None,
    schema: Annotated[list[str] | None, Query(description="Must be among the candidates")] = None,
    action: Annotated[list[str] | None, Query(description="Likewise, as schema.action")] = None,
    pair: Annotated[str | None, Query(description="The first two schemas, as a / b")] = None,
    phrase: Annotated[str | None, Query(description="The request's whole text")] = None,
    metric: Annotated[str | None, Query(description="Only this metric's hits")] = None,
    judged: Annotated[bool, Query(description="Those hits as a verdict counts them")] = False,
    chosen: Annotated[str | None, Query(description="As schema.action")] = None,
    first_match: Annotated[str | None, Query(alias="firstMatch", description="Likewise")] = None,
    min_ms: Annotated[float | None, Query(alias="minMs", description="Of elapsedMs")] = None,
    max_ms: Annotated[float | None, Query(alias="maxMs", description="Exclusive")] = None,
) -> EventFilter:
    def meant(field: Field, typed: str | None) -> str | None:
        if not (typed and typed.strip()):  # a form sends its empty fields too
            return None
        if field == "experiment" and workspace.plan.find(typed):
            return typed
        return spelled(typed, workspace.ask(names_seen, field)) or typed.strip()

    return EventFilter(
        experiment=meant("experiment", experiment),
        kind=meant("kind", kind),
        strategy=meant("strategy", strategy),
        classifier=classifier or None,
        tester=meant("tester", tester),
        request=request or None,
        diverged=diverged,
        decided=decided,
        scope=scope,
        schemas=tuple(filter(None, (meant("schema", each) for each in schema or ()))),
        actions=tuple(filter(None, action or ())),
        pair=pair or None,
        phrase=phrase or None,
        metric=metric or None,
        judged=judged,
        chosen=chosen or None,
        first_match=first_match or None,
        min_ms=min_ms,
        max_ms=max_ms,
        since=window[0],
        until=window[1],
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
def get_request(
    id: str, workspace: CurrentWorkspace, tester: str | None = None, at: str | None = None
) -> RequestStory:
    """One request's collisions, and all else that happened to it.

    Where several have this id, `tester` and the time `at` say which. Else it is the latest.
    """
    time = parse_bound(at, "at", workspace.plan.time_zone) if at else None
    return workspace.ask(request_story, id, tester or None, time)


@router.get("/v1/testers")
def get_testers(
    workspace: CurrentWorkspace, offset: Offset = 0, limit: Limit = TESTERS_LISTED
) -> Testers:
    """Who has sent events, by which channels, and when."""
    return workspace.ask(list_testers, limit, offset)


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
