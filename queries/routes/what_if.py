"""What-if, flips and the corpus."""

from typing import Annotated

from fastapi import APIRouter, Query

from analytics.collisions.names import parse_order
from analytics.collisions.replay import Replayable
from analytics.what_if.analysis import WhatIf, what_if
from analytics.what_if.corpus import DEFAULT_PHRASES, MOST_PHRASES, Corpus, corpus_of
from analytics.what_if.flips import Flips, real_flips
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Collisions"])


@router.get("/v1/what-if")
def get_what_if(
    workspace: CurrentWorkspace,
    window: Window,
    strategy: Replayable,
    experiment: str | None = None,
    priority: Annotated[list[str] | None, Query(description="Agents, with commas between")] = None,
    kind: str | None = None,
) -> WhatIf:
    """What another strategy would have picked among the recorded candidates."""
    order = parse_order(priority or ())
    return workspace.ask(what_if, experiment or None, strategy, order, kind or None, *window)


@router.get("/v1/flips")
def get_flips(workspace: CurrentWorkspace, window: Window, experiment: str | None = None) -> Flips:
    """Where a strategy really picked another action than first-match would have."""
    return workspace.ask(real_flips, experiment or None, *window)


@router.get("/v1/corpus")
def get_corpus(
    workspace: CurrentWorkspace,
    window: Window,
    experiment: str | None = None,
    kind: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MOST_PHRASES)] = DEFAULT_PHRASES,
) -> Corpus:
    """Real colliding requests, as a corpus for TypeAgent to probe."""
    return workspace.ask(corpus_of, experiment or None, kind or None, *window, limit)
