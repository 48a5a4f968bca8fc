"""What read routes are handed."""

from typing import Annotated

from fastapi import Depends, Query, Request

from analytics.facts.workspace import Workspace
from formats.times import parse_window

_TIME = "ISO 8601 with an offset, a date in the plan's time zone, or epoch milliseconds"


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


CurrentWorkspace = Annotated[Workspace, Depends(_workspace)]


async def _window(
    workspace: CurrentWorkspace,
    since: Annotated[str | None, Query(description=f"Inclusive. {_TIME}")] = None,
    until: Annotated[str | None, Query(description=f"Exclusive. {_TIME}")] = None,
) -> tuple[int | None, int | None]:
    return parse_window(since, until, workspace.plan.time_zone)


Window = Annotated[tuple[int | None, int | None], Depends(_window)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0)]
