"""Actions that look alike, and the calibration of the threshold."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from analytics.typeagent.collisions.stored import find_among, find_scan
from analytics.typeagent.similarity.calibration import Calibration, calibrate
from analytics.typeagent.similarity.evidence import EVIDENCE_KINDS, evidence_in, stored_evidence
from analytics.typeagent.similarity.scores import (
    DEFAULT_STRATEGY,
    DEFAULT_THRESHOLD,
    Scores,
    Strategy,
)
from analytics.typeagent.similarity.similar import Similar, find_similar
from formats.typeagent.embeddings import EMBEDDINGS
from formats.typeagent.similarity import SIMILARITY_SCAN
from queries.routes.collisions import ScanName
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Collisions"])

Threshold = Annotated[float, Query(ge=0, le=1)]
WithinSchema = Annotated[
    bool, Query(alias="withinSchema", description="Also score siblings, from a stored cache")
]


def get_scores(
    workspace: CurrentWorkspace,
    scan: ScanName = None,
    within_schema: WithinSchema = False,
    embeddings: ScanName = None,
) -> Scores:
    found = find_scan(workspace.store, SIMILARITY_SCAN, scan)
    wanted = within_schema or embeddings
    cache = find_scan(workspace.store, EMBEDDINGS, embeddings) if wanted else None
    return Scores(found, cache, within_schema)


ScanScores = Annotated[Scores, Depends(get_scores)]


@router.get("/v1/similar")
def get_similar(
    workspace: CurrentWorkspace,
    scores: ScanScores,
    strategy: Strategy = DEFAULT_STRATEGY,
    threshold: Threshold = DEFAULT_THRESHOLD,
) -> Similar:
    """The pairs and clusters of a similarity scan, and whether each pair was really confused."""
    return find_similar(scores, stored_evidence(workspace), strategy, threshold, workspace.plan)


@router.get("/v1/calibration")
def get_calibration(
    workspace: CurrentWorkspace, scores: ScanScores, against: ScanName = None
) -> Calibration:
    """Precision and recall of every strategy: against one stored run, or all the evidence."""
    if not against:
        return calibrate(scores, stored_evidence(workspace))
    return calibrate(scores, [evidence_in(find_among(workspace.store, EVIDENCE_KINDS, against))])
