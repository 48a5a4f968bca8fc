"""A probe run, and what changed since another."""

from fastapi import Response

from analytics.typeagent.collisions.probe_changes import Effect
from analytics.typeagent.collisions.stored import find_scan, list_scans
from formats.typeagent.scans import PROBE_RUN
from queries.dashboard.lists import PagedLists
from queries.dashboard.page import CurrentPage, page_router
from queries.document.model import Sentence
from queries.routes.collisions import ProbeRule, get_probe_comparison, get_probes
from queries.routes.dependencies import CurrentWorkspace
from queries.typeagent.probes import NARROWING, ProbesDocument, changes_blocks, changes_sentence

router = page_router()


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
    document = ProbesDocument(result, lists := PagedLists(page, *NARROWING, "effect"))
    narrowed = {name: page.query[name] for name in NARROWING if name in page.query}
    answer, tabs = document.answer(), {**document.tabs(), "Phrases": document.phrases(narrowed)}
    before = find_scan(workspace.store, PROBE_RUN, against, against=result.run.id)
    if before.id != result.run.id:
        comparison = get_probe_comparison(workspace, rule, run, before.id)
        answer.append(changes_sentence(comparison, lists))
        tabs["Changes"] = changes_blocks(comparison, lists, effect)
    elif against:
        answer.append(Sentence("Nothing to compare: both runs are the same one.", "alert", "warn"))
    return page.render("probes", result=result, stored=stored, **lists.tabbed(answer, tabs))
