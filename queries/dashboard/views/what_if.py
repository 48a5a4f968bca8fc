"""What another strategy, or another order of agents, would have picked."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from fastapi import Query, Response

from analytics.typeagent.collisions.replay import Replayable
from analytics.what_if.analysis import points_seen
from analytics.what_if.listing import Count
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.what_if import MadeOrReplayed, Priority, Recorded, get_picks, get_what_if

router = page_router()

_AGENTS_SHOWN = 30


class Moves(NamedTuple):
    """The order once one agent has moved. None where it cannot."""

    up: str | None
    down: str | None
    out: str


@router.get("/what-if")
def what_if(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    recorded: Recorded,
    strategy: Replayable = "score-rank",
    priority: Priority = None,
) -> Response:
    result = get_what_if(workspace, recorded, strategy, priority)
    page.table("flips", result.flips, 10)
    page.table("points", result.points, 10)
    order = result.priority
    ranked = result.agents[: min(len(order), _AGENTS_SHOWN)]
    return page.render(
        "what_if",
        result=result,
        points=workspace.ask(points_seen),
        ranked=[(agent, _moves(order, place)) for place, agent in enumerate(ranked)],
        unranked=result.agents[len(order) :][:_AGENTS_SHOWN],
    )


def _moves(order: Sequence[str], place: int) -> Moves:
    others = [*order[:place], *order[place + 1 :]]

    def moved_to(new: int) -> str | None:
        moved = [*others[:new], order[place], *others[new:]]
        return ",".join(moved) if 0 <= new < len(order) else None

    return Moves(moved_to(place - 1), moved_to(place + 1), ",".join(others))


@router.get("/picks")
def picks(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    selection: MadeOrReplayed,
    count: Count = "differing",
    first_match: Annotated[str | None, Query(alias="firstMatch")] = None,
    picked: str | None = None,
) -> Response:
    result = get_picks(workspace, selection, count, first_match, picked, *page.span("picks"))
    page.fetched("picks", result.picks, result.total)
    return page.render("picks", result=result, selection=selection, count=count)
