"""The pairs that collide, against the static scan."""

from collections.abc import Sequence

from fastapi import Response

from analytics.typeagent.collisions.pairs import Pair, Status
from analytics.typeagent.collisions.stored import list_scans
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.collisions import get_pairs
from queries.routes.dependencies import CurrentWorkspace, Window

router = page_router()

_MAPPED_SCHEMAS = 16
FEW_ROWS = 10


@router.get("/collisions")
def collisions(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    window: Window,
    kind: str | None = None,
    experiment: str | None = None,
    baseline: str | None = None,
    status: Status | None = None,
) -> Response:
    result = get_pairs(workspace, window, kind, experiment, baseline)
    page.table("pairs", result.with_status(status), FEW_ROWS)
    page.table("actions", result.action_pairs, FEW_ROWS)
    page.table("fix", result.to_fix, FEW_ROWS)
    page.table("tiers", result.unseen_or_deliberate, FEW_ROWS)
    return page.render(
        "collisions",
        result=result,
        status=status,
        stored=list_scans(workspace.store),
        **_heat_map(result.pairs),
    )


def _heat_map(pairs: Sequence[Pair]) -> dict[str, object]:
    """Of the schemas in the pairs that come first, which are those with the most events."""
    schemas = list(dict.fromkeys(name for each in pairs for name in (each.schema_a, each.schema_b)))
    return {
        "schemas": schemas[:_MAPPED_SCHEMAS],
        "all_schemas": len(schemas),
        "cells": {(each.schema_a, each.schema_b): each for each in pairs},
    }
