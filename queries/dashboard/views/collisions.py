"""The pairs that collide, against the static scan, and the probe runs."""

from collections.abc import Sequence

from fastapi import Response

from analytics.collisions.pairs import Pair
from analytics.collisions.stored import list_scans
from queries.dashboard.page import CurrentPage, page_router
from queries.routes.collisions import ProbeRule, get_pairs, get_probe_comparison, get_probes
from queries.routes.dependencies import CurrentWorkspace, Window

router = page_router()

_MAPPED_SCHEMAS = 16
_FEW_ROWS = 10


@router.get("/collisions")
def collisions(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    window: Window,
    kind: str | None = None,
    experiment: str | None = None,
    baseline: str | None = None,
) -> Response:
    result = get_pairs(workspace, window, kind, experiment, baseline)
    page.table("pairs", [each for each in result.pairs if each.events], _FEW_ROWS)
    page.table("actions", result.action_pairs, _FEW_ROWS)
    page.table("tiers", result.tier_list, 20)
    return page.render(
        "collisions",
        result=result,
        scans=list_scans(workspace.store).scans,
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


@router.get("/probes")
def probes(
    page: CurrentPage, workspace: CurrentWorkspace, rule: ProbeRule, run: str | None = None
) -> Response:
    runs = list_scans(workspace.store).probe_runs
    if not runs:
        return page.render("probes", result=None)
    result = get_probes(workspace, rule, run)
    is_oldest = result.run.id == runs[-1].id
    comparison = None if is_oldest else get_probe_comparison(workspace, rule, run)
    tables: dict[str, Sequence[object]] = {
        "absorbers": result.absorbers,
        "actions": result.by_action,
        "styles": result.by_style,
        "models": result.by_model,
        "sweep": result.sweep,
        "changes": comparison.changes if comparison else [],
    }
    for name, rows in tables.items():
        page.table(name, rows, _FEW_ROWS)
    return page.render("probes", result=result, runs=runs, comparison=comparison)
