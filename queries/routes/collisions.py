"""Pairs, probes and the stored scans."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.review.labels import read_labels
from analytics.typeagent.collisions.pairs import Pairs, list_pairs
from analytics.typeagent.collisions.probe_analysis import Probes, probes_of
from analytics.typeagent.collisions.probe_changes import ProbeComparison, compare_probes
from analytics.typeagent.collisions.probes import DELTA, Rule
from analytics.typeagent.collisions.scans import Gate, check_gate
from analytics.typeagent.collisions.stored import (
    StoredScans,
    baseline_scan,
    find_scan,
    list_scans,
    newest_probe_run,
)
from analytics.typeagent.corpus import DEFAULT_PHRASES, MOST_PHRASES, Corpus, corpus_of
from formats.typeagent.scans import PROBE_RUN, SCAN, TRANSLATION_RUN
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Collisions"])

ScanName = Annotated[str | None, Query(description="The start of an id, `newest` or `previous`")]


async def _rule(delta: Annotated[float, Query(ge=0, le=1)] = DELTA, lenient: bool = False) -> Rule:
    return Rule(delta, lenient)


ProbeRule = Annotated[Rule, Depends(_rule)]


@router.get("/v1/pairs")
def get_pairs(
    workspace: CurrentWorkspace,
    window: Window,
    kind: str | None = None,
    experiment: str | None = None,
    baseline: ScanName = None,
) -> Pairs:
    """The schemas and actions that collide at runtime, against the newest static scan."""
    scan = baseline_scan(workspace.store, baseline or None)
    harm = read_labels(workspace), newest_probe_run(workspace.store)
    return workspace.ask(list_pairs, scan, kind or None, experiment or None, *window, *harm)


@router.get("/v1/pairs/gate")
def get_gate(workspace: CurrentWorkspace, scan: ScanName = None, baseline: ScanName = None) -> Gate:
    """Whether a scan has more tier-1 pairs than the one before it."""
    new = find_scan(workspace.store, SCAN, scan)
    old = find_scan(workspace.store, SCAN, baseline or None, against=new.id)
    return check_gate(new, old, workspace.plan)


@router.get("/v1/probes")
def get_probes(
    workspace: CurrentWorkspace, rule: ProbeRule, run: ScanName = None, translation: ScanName = None
) -> Probes:
    """A probe run's verdicts, its misroutes by pattern, and the language model's picks."""
    store = workspace.store
    translated = find_scan(store, TRANSLATION_RUN, translation) if translation else None
    return probes_of(store, workspace.plan, find_scan(store, PROBE_RUN, run), rule, translated)


@router.get("/v1/probes/comparison")
def get_probe_comparison(
    workspace: CurrentWorkspace, rule: ProbeRule, run: ScanName = None, against: ScanName = None
) -> ProbeComparison:
    """What changed since another probe run: by default, the one before."""
    after = find_scan(workspace.store, PROBE_RUN, run)
    before = find_scan(workspace.store, PROBE_RUN, against or None, against=after.id)
    return compare_probes(before, after, rule)


@router.get("/v1/scans")
def get_scans(workspace: CurrentWorkspace) -> StoredScans:
    """The stored scans, probe runs, translation runs, neighbourhoods and caches of vectors."""
    return list_scans(workspace.store)


@router.get("/v1/corpus")
def get_corpus(
    workspace: CurrentWorkspace,
    window: Window,
    experiment: str | None = None,
    kind: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MOST_PHRASES)] = DEFAULT_PHRASES,
) -> Corpus:
    """Real colliding requests, the labelled first, as a corpus to probe."""
    labels = read_labels(workspace)
    return workspace.ask(corpus_of, labels, experiment or None, kind or None, *window, limit)
