"""What-if, pairs and probes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.collisions.corpus import DEFAULT_PHRASES, MOST_PHRASES, Corpus, corpus_of
from analytics.collisions.flips import Flips, real_flips
from analytics.collisions.names import parse_order
from analytics.collisions.pairs import Pairs, list_pairs
from analytics.collisions.probe_changes import ProbeComparison, compare_probes
from analytics.collisions.probes import DELTA, Probes, Rule, analyze_probes
from analytics.collisions.replay import Replayable
from analytics.collisions.scans import Gate, check_gate
from analytics.collisions.surveys import Surveys, baseline_scan, find_survey, list_surveys
from analytics.collisions.what_if import WhatIf, what_if
from formats.typeagent.scans import PROBE_RUN, SCAN
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Collisions"])

SurveyName = Annotated[str | None, Query(description="The start of an id, `newest` or `previous`")]


async def _rule(delta: Annotated[float, Query(ge=0, le=1)] = DELTA, lenient: bool = False) -> Rule:
    return Rule(delta, lenient)


ProbeRule = Annotated[Rule, Depends(_rule)]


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


@router.get("/v1/pairs")
def get_pairs(
    workspace: CurrentWorkspace,
    window: Window,
    kind: str | None = None,
    experiment: str | None = None,
    baseline: SurveyName = None,
) -> Pairs:
    """The schemas and actions that collide at runtime, against the newest static scan."""
    scan = baseline_scan(workspace.store, baseline or None)
    return workspace.ask(list_pairs, scan, kind or None, experiment or None, *window)


@router.get("/v1/pairs/gate")
def get_gate(
    workspace: CurrentWorkspace, scan: SurveyName = None, baseline: SurveyName = None
) -> Gate:
    """Whether a scan has more tier-1 pairs than the one before it."""
    new = find_survey(workspace.store, SCAN, scan)
    old = find_survey(workspace.store, SCAN, baseline or None, against=new.id)
    return check_gate(new, old, workspace.plan)


@router.get("/v1/probes")
def get_probes(workspace: CurrentWorkspace, rule: ProbeRule, run: SurveyName = None) -> Probes:
    """A probe run's verdicts, the actions that absorb others' phrases, and a sweep of delta."""
    return analyze_probes(find_survey(workspace.store, PROBE_RUN, run), rule)


@router.get("/v1/probes/comparison")
def get_probe_comparison(
    workspace: CurrentWorkspace, rule: ProbeRule, run: SurveyName = None, against: SurveyName = None
) -> ProbeComparison:
    """What changed since another probe run: by default, the one before."""
    after = find_survey(workspace.store, PROBE_RUN, run)
    before = find_survey(workspace.store, PROBE_RUN, against or None, against=after.id)
    return compare_probes(before, after, rule)


@router.get("/v1/surveys")
def get_surveys(workspace: CurrentWorkspace) -> Surveys:
    """The stored static scans and probe runs."""
    return list_surveys(workspace.store)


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
