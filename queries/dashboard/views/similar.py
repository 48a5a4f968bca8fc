"""Actions that look alike, beside those that were really confused, and the calibration."""

from fastapi import Response

from analytics.typeagent.collisions.stored import list_scans
from analytics.typeagent.similarity.calibration import calibrate
from analytics.typeagent.similarity.evidence import stored_evidence
from analytics.typeagent.similarity.scores import (
    DEFAULT_STRATEGY,
    DEFAULT_THRESHOLD,
    STRATEGIES,
    Strategy,
)
from analytics.typeagent.similarity.similar import find_similar
from formats.errors import BadInput
from queries.dashboard.lists import PagedLists
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.similarity import Threshold, WithinSchema, get_calibration, get_scores
from queries.typeagent.calibration import calibration_blocks
from queries.typeagent.similar import SimilarDocument

router = page_router()


@router.get("/similar")
def similar(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    scan: str | None = None,
    strategy: Strategy = DEFAULT_STRATEGY,
    threshold: Threshold = DEFAULT_THRESHOLD,
    within_schema: WithinSchema = False,
    against: str | None = None,
) -> Response:
    stored = list_scans(workspace.store)
    if not stored.similarity_scans:
        return page.render("similar", result=None)
    try:
        scores, problems = get_scores(workspace, scan, within_schema), []
    except BadInput as error:  # the cache does not fit, and the form must stay to choose again
        scores = get_scores(workspace, scan)
        problems = [f"Pairs within a schema are not shown: {error}."]
    evidence = list(stored_evidence(workspace))
    result = find_similar(scores, evidence, strategy, threshold, workspace.plan)
    result.warnings += problems
    calibration = (
        get_calibration(workspace, scores, against) if against else calibrate(scores, evidence)
    )
    calibration.warnings = [text for text in calibration.warnings if text not in result.warnings]
    document = SimilarDocument(result, lists := PagedLists(page))
    tabs = {**document.tabs(), "Calibration": calibration_blocks(calibration, lists)}
    return page.render(
        "similar",
        result=result,
        stored=stored,
        strategies=[(name, name) for name in STRATEGIES],
        **lists.tabbed(document.answer(), tabs),
    )
