"""What-if, flips, the picks behind their counts, and the corpus."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.review.labels import read_labels
from analytics.review.picks import Selection
from analytics.typeagent.collisions.names import parse_order
from analytics.typeagent.collisions.replay import Replayable
from analytics.what_if.analysis import WhatIf, what_if
from analytics.what_if.corpus import DEFAULT_PHRASES, MOST_PHRASES, Corpus, corpus_of
from analytics.what_if.flips import FlipsAndGain, flips_and_gain
from analytics.what_if.listing import Behind, Count, Picks, list_picks
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Collisions"])

Priority = Annotated[list[str] | None, Query(description="Agents, with commas between")]


async def _recorded(
    window: Window, experiment: str | None = None, kind: str | None = None
) -> Selection:
    return Selection((experiment or "").strip() or None, None, (), kind or None, *window)


Recorded = Annotated[Selection, Depends(_recorded)]


async def _made_or_replayed(
    recorded: Recorded,
    strategy: Annotated[
        Replayable | None, Query(description="Replay this. By default, the picks that were made")
    ] = None,
    priority: Priority = None,
) -> Selection:
    return recorded.replaying(strategy, parse_order(priority or ()))


MadeOrReplayed = Annotated[Selection, Depends(_made_or_replayed)]


@router.get("/v1/what-if")
def get_what_if(
    workspace: CurrentWorkspace, recorded: Recorded, strategy: Replayable, priority: Priority = None
) -> WhatIf:
    """What another strategy would have picked among the recorded candidates."""
    return what_if(workspace, recorded.replaying(strategy, parse_order(priority or ())))


@router.get("/v1/flips")
def get_flips(workspace: CurrentWorkspace, recorded: Recorded) -> FlipsAndGain:
    """Where a strategy really picked another action than first-match would have."""
    return flips_and_gain(workspace, recorded)


@router.get("/v1/picks")
def get_picks(
    workspace: CurrentWorkspace,
    selection: MadeOrReplayed,
    count: Count = "differing",
    first_match: Annotated[str | None, Query(alias="firstMatch")] = None,
    picked: str | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**12)] = 0,
) -> Picks:
    """The requests or events behind one count of a gain or of a what-if."""
    behind, labels = Behind(count, first_match, picked), read_labels(workspace.store)
    return workspace.ask(list_picks, selection, labels, behind, limit, offset)


@router.get("/v1/corpus")
def get_corpus(
    workspace: CurrentWorkspace,
    recorded: Recorded,
    limit: Annotated[int, Query(ge=1, le=MOST_PHRASES)] = DEFAULT_PHRASES,
) -> Corpus:
    """Real colliding requests, the labelled first, as a corpus to probe."""
    return workspace.ask(corpus_of, recorded, read_labels(workspace.store), limit)
