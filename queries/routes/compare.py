"""Comparisons, and the requests behind their counts."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.compare.listing import Behind, Count, Picks, list_picks
from analytics.compare.results import Comparisons
from analytics.compare.selection import Selection
from analytics.strategies import Replayable, parse_order
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.sides import Goal, Overrides, Question, stored_sides

router = APIRouter(tags=["Compare and review"])


async def _question(
    window: Window,
    experiment: Annotated[
        str | None, Query(description="By default, each one in which picks differ")
    ] = None,
    new: Annotated[
        list[str] | None,
        Query(max_length=12, description="Experiments to hold against `experiment`"),
    ] = None,
    strategy: Annotated[
        Replayable | None, Query(description="Replay this. By default, the picks that were made")
    ] = None,
    priority: Annotated[list[str] | None, Query(description="Agents, with commas between")] = None,
    kind: str | None = None,
    margin: Annotated[float | None, Query(ge=0, le=100, description="In points")] = None,
    goal: Goal | None = None,
    protect: Annotated[list[str] | None, Query(description="Actions")] = None,
    sampled: bool = False,
) -> Question:
    order, name = parse_order(priority or ()), (experiment or "").strip() or None
    replayed = strategy or ("priority" if order else None)
    selection = Selection(name, replayed, order, kind or None, *window)
    overrides = Overrides(margin, goal, tuple(protect or ()), sampled)
    return Question(selection, tuple(new or ()), overrides)


Asked = Annotated[Question, Depends(_question)]


async def _behind(
    count: Count = "differing",
    old: Annotated[str | None, Query(description="Only this old pick")] = None,
    picked: Annotated[str | None, Query(description="Only this new pick")] = None,
    action: Annotated[str | None, Query(description="Only those to or from it")] = None,
) -> Behind:
    return Behind(count, old, picked, action)


Counted = Annotated[Behind, Depends(_behind)]


@router.get("/v1/compare")
def get_comparisons(workspace: CurrentWorkspace, question: Asked) -> Comparisons:
    """Whether the new picks are better than the old, by how much, and what they break."""
    return stored_sides(workspace, question).compared()


@router.get("/v1/picks")
def get_picks(
    workspace: CurrentWorkspace,
    question: Asked,
    behind: Counted,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Picks:
    """The differing requests behind one count of a comparison."""
    sides = stored_sides(workspace, question)
    comparisons = [contender.comparison for contender in sides.contenders]
    return list_picks(comparisons, sides.labels(), behind, limit, offset)
