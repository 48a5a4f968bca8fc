"""The list of requests or of collisions, and the story of one request."""

from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import parse_qs

import polars as pl
from fastapi import Response

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.events import LARGEST_PAGE, CollisionEvent, list_events
from analytics.figures.filters import EventFilter, counted_metric, matching_events
from analytics.figures.names import Field, names_seen
from analytics.figures.requests import RequestStory, Step
from analytics.public.tables import as_collisions
from formats.errors import NotFound
from formats.spelling import did_you_mean
from formats.times import parse_bound
from queries.dashboard.menu import count_routes
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.tables import PAGE_ROWS
from queries.dashboard.views.review import label_of
from queries.events_document import events_table
from queries.links import unit_of, url
from queries.reviewers import remembered
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.events import Wanted, get_events, get_request
from queries.routes.tables import download

router = page_router()

# The pages that lead to a request, by their address.
_LISTS = {"/events": "Requests", "/requests": "Requests", "/picks": "Picks"}


@router.get("/requests")
@router.get("/events")
def events(
    page: CurrentPage, workspace: CurrentWorkspace, wanted: Wanted, cursor: str | None = None
) -> Response:
    wanted = replace(wanted, requests=page.path == "/requests")
    unit = "request" if wanted.requests and not wanted.metric else unit_of(page.query)
    if name := page.query.get("csv") and f"{unit}s":
        return download(workspace, workspace.ask(_all_matching, wanted), name, "csv")
    result = get_events(workspace, wanted, cursor, PAGE_ROWS)
    return page.render(
        "events",
        result=result,
        table=events_table(result.events, page.zone, partial(_story_url, page)),
        wanted=wanted,
        unit=unit,
        metric=wanted.metric and counted_metric(wanted.metric),
        has_both=all(workspace.ask(count_routes)),
        **({} if result.total else _why_none(workspace, wanted)),
    )


def _story_url(page: Page, event: CollisionEvent) -> str:
    where = {"at": event.timestamp.isoformat(), "back": page.here()}
    if event.request_id:
        return url("/request", {"id": event.request_id, "tester": event.tester}, where)
    return url("/event", {"id": event.id}, where)


def _why_none(workspace: Workspace, wanted: EventFilter) -> dict[str, Any]:
    def total(events: EventFilter) -> int:
        return workspace.ask(list_events, events, None, 1).total

    named: list[tuple[Field, str | None]] = [
        ("kind", wanted.kind),
        ("strategy", wanted.strategy),
        ("tester", wanted.tester),
    ]
    named += [("schema", each) for each in wanted.schemas]
    return {
        "stored": total(EventFilter(scope="all")),
        "with_quiet": 0 if wanted.metric else total(replace(wanted, scope="all", requests=False)),
        "in_all_time": total(replace(wanted, since=None, until=None)),
        "unknown": [
            (field, name, did_you_mean(name, known))
            for field, name in named
            if name and name not in (known := workspace.ask(names_seen, field))
            if field != "tester"
            or not total(EventFilter(tester=name, scope="all"))  # it may be a traceId
        ],
    }


def _all_matching(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    """As rows of the public table, in the order of the page."""
    return as_collisions(matching_events(facts, wanted).sort("time", "id", descending=True))


@router.get("/request")
def request(
    id: str, page: CurrentPage, workspace: CurrentWorkspace, tester: str = "", at: str = ""
) -> Response:
    return _story(page, workspace, get_request(id, workspace, tester, at))


@router.get("/event")
def event(id: str, at: str, page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    """For an event of no request, such as a static collision. Its time says where to look."""
    time = parse_bound(at, "at")
    around = workspace.ask(
        list_events, EventFilter(since=time, until=time + 1, scope="all"), None, LARGEST_PAGE
    )
    if not (found := [each for each in around.events if each.id == id]):
        raise NotFound(f"no event at that time has the id {id!r:.80}")
    return _story(page, workspace, RequestStory(request_id="", collisions=found, steps=[]))


def _story(page: Page, workspace: Workspace, story: RequestStory) -> Response:
    # Within one millisecond a request is received before it collides, and collides before all else.
    received = [each for each in story.steps if each.name.endswith("received")]
    others = [each for each in story.steps if not each.name.endswith("received")]
    entries: list[Step | CollisionEvent] = [*received, *story.collisions, *others]
    page.table("story", sorted(entries, key=lambda each: each.timestamp), 50)
    path, _, query = page.query.get("back", "").partition("?")
    path = path if path in _LISTS else "/events"
    response = page.render(
        "request",
        story=story,
        began=min(each.timestamp for each in entries),
        labelled=label_of(workspace, story),
        back=(_LISTS[path], url(path, parse_qs(query))),
    )
    return remembered(page.request, response)
