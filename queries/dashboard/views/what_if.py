"""What another strategy, or another order of agents, would have picked."""

from typing import Annotated

from fastapi import Query, Response

from analytics.collisions.replay import Replayable
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.routes.what_if import get_what_if

router = page_router()

_MOVABLE_AGENTS = 30


@router.get("/what-if")
def what_if(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    window: Window,
    strategy: Replayable = "score-rank",
    experiment: str | None = None,
    priority: Annotated[list[str] | None, Query()] = None,
    kind: str | None = None,
) -> Response:
    result = get_what_if(workspace, window, strategy, experiment, priority, kind)
    page.table("flips", result.flips, 10)
    page.table("points", result.points, 10)
    agents = result.agents[:_MOVABLE_AGENTS]
    names = [each.name for each in agents] + result.priority[_MOVABLE_AGENTS:]
    # The order once each agent has changed places with the one below it.
    swapped = [
        ",".join([*names[:n], names[n + 1], names[n], *names[n + 2 :]])
        for n in range(len(agents) - 1)
    ]
    return page.render("what_if", result=result, agents=agents, swapped=swapped)
