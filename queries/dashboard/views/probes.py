"""A probe run: its misroutes by pattern, its phrases, and other runs beside it."""

from collections.abc import Callable, Sequence

from fastapi import Response

from analytics.typeagent.collisions.names import action_text
from analytics.typeagent.collisions.probe_analysis import Phrase
from analytics.typeagent.collisions.probe_changes import Effect
from analytics.typeagent.collisions.stored import find_scan, list_scans
from formats.typeagent.scans import PROBE_RUN
from queries.dashboard.page import CurrentPage, page_router
from queries.dashboard.views.collisions import FEW_ROWS
from queries.routes.collisions import ProbeRule, get_probe_comparison, get_probes
from queries.routes.dependencies import CurrentWorkspace

router = page_router()

_GROUPS = 5

# The query parameters that narrow the list of phrases, which is what every figure opens.
_NARROWING: dict[str, Callable[[Phrase], str | None]] = {
    "verdict": lambda phrase: phrase.verdict,
    "expected": lambda phrase: action_text(phrase.expected),
    "top": lambda phrase: action_text(phrase.top) if phrase.top else None,
    "pattern": lambda phrase: phrase.pattern,
    "group": lambda phrase: phrase.group,
    "origin": lambda phrase: "real" if phrase.real else "synthetic",
    "comparison": lambda phrase: phrase.translation.comparison if phrase.translation else None,
}


@router.get("/probes")
def probes(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    rule: ProbeRule,
    run: str | None = None,
    against: str | None = None,
    translation: str | None = None,
    effect: Effect | None = None,
) -> Response:
    stored = list_scans(workspace.store)
    if not stored.probe_runs:
        return page.render("probes", result=None, stored=stored)
    result = get_probes(workspace, rule, run, translation)
    before = find_scan(workspace.store, PROBE_RUN, against, against=result.run.id)
    comparison = None
    if before.id != result.run.id:
        comparison = get_probe_comparison(workspace, rule, run, before.id)
    changes = comparison.changes if comparison else []
    tables: dict[str, Sequence[object]] = {
        "absorbers": result.absorbers,
        "actions": result.by_action,
        "styles": result.by_style,
        "models": result.by_model,
        "origins": result.by_origin,
        "sweep": result.sweep,
        "changes": [each for each in changes if effect in (None, each.effect)],
    }
    for name, rows in tables.items():
        page.table(name, rows, FEW_ROWS)
    for pattern in result.patterns:
        page.table(pattern.kind, pattern.groups, _GROUPS)
    narrowed = {name: page.query[name] for name in _NARROWING if name in page.query}
    phrases = [
        each
        for each in result.phrases
        if all(_NARROWING[name](each) == value for name, value in narrowed.items())
    ]
    page.table("phrases", phrases, 25 if narrowed else FEW_ROWS)
    return page.render(
        "probes",
        result=result,
        stored=stored,
        comparison=comparison,
        effect=effect,
        narrowed=narrowed,
        unnarrowed=page.filters(*_NARROWING, "effect"),
    )
