"""The list of collision events, and the story of one request."""

from dataclasses import replace

import polars as pl
from fastapi import Response

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.events import (
    LARGEST_PAGE,
    CollisionEvent,
    EventFilter,
    RequestStory,
    Step,
    list_events,
    matching_events,
)
from analytics.public.tables import Scope, public_tables
from formats.errors import NotFound
from formats.times import parse_bound
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.views.review import label_of
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.events import Wanted, get_events, get_request
from queries.routes.tables import download

router = page_router()


@router.get("/events")
def events(
    page: CurrentPage, workspace: CurrentWorkspace, wanted: Wanted, cursor: str | None = None
) -> Response:
    if page.query.get("csv") == "events":
        return download(workspace, workspace.ask(_all_matching, wanted), "events", "csv")
    return page.render("events", result=get_events(workspace, wanted, cursor), wanted=wanted)


def _all_matching(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    """As rows of the public table."""
    narrowed = replace(facts, collisions=matching_events(facts, wanted))
    return public_tables(narrowed, Scope(None, None, None, None, None))["collisions"]


@router.get("/request")
def request(
    id: str, page: CurrentPage, workspace: CurrentWorkspace, tester: str = "", at: str = ""
) -> Response:
    return _story(page, workspace, get_request(id, workspace, tester, at))


@router.get("/event")
def event(id: str, at: str, page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    """For an event of no request, such as a static collision. Its time says where to look."""
    time = parse_bound(at, "at")
    around = workspace.ask(list_events, EventFilter(since=time, until=time + 1), None, LARGEST_PAGE)
    if not (found := [each for each in around.events if each.id == id]):
        raise NotFound(f"no event at that time has the id {id!r:.80}")
    return _story(page, workspace, RequestStory(request_id="", collisions=found, steps=[]))


def _story(page: Page, workspace: Workspace, story: RequestStory) -> Response:
    # Within one millisecond a request is received before it collides, and collides before all else.
    received = [each for each in story.steps if each.name.endswith("received")]
    others = [each for each in story.steps if not each.name.endswith("received")]
    entries: list[Step | CollisionEvent] = [*received, *story.collisions, *others]
    page.table("story", sorted(entries, key=lambda each: each.timestamp), 50)
    began = min(each.timestamp for each in entries)
    return page.render("request", story=story, began=began, labelled=label_of(workspace, story))
