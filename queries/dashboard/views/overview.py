"""What to do about each experiment, and all of their figures."""

from collections.abc import Iterator
from contextlib import suppress

from fastapi import Response

from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, measure_matching
from analytics.figures.names import names_seen
from analytics.figures.tallies import testers_in
from analytics.health.inventory import arrivals_so_far
from analytics.traces.inputs import load_policy
from analytics.traces.scan import retry_findings
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Verdicts
from formats.errors import BadInput
from formats.text_format import counted
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.views.plan import first_steps
from queries.document.model import Block, Section, Sentence, Span, joined, shortened
from queries.figures import day
from queries.health_document import merged
from queries.links import experiment_url, url
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.summary_document import measures_blocks
from queries.verdict_document import in_words, listing

router = page_router()

_TABS = {"verdicts": "Verdicts", "figures": "Figures"}
_TAGS_NAMED = 8


@router.get("/")
def overview(page: CurrentPage, workspace: CurrentWorkspace, window: Window) -> Response:
    """Until something is judged, it has the figures in the verdicts' place."""
    so_far, today = workspace.ask(arrivals_so_far), current_verdicts(workspace)
    has_tabs = any(verdict.verdict != "no-data" for verdict in today.verdicts)
    tab = page.choice("tab", _TABS) if has_tabs else None
    blocks: list[Block] = []
    if tab != "figures":
        blocks += (
            _past(page, workspace, today, window[1]) if page.past else _now(page, workspace, today)
        )
    if tab == "verdicts":
        blocks += _outside_the_plan(workspace)
    elif so_far:
        blocks.insert(0, _figures(page, workspace, *window))
    return page.render(
        "overview",
        first_steps=first_steps(page, workspace),
        verdicts=today,
        so_far=so_far,
        tabs=_TABS,
        tab=tab,
        blocks=blocks,
    )


def _now(page: Page, workspace: Workspace, today: Verdicts) -> Iterator[Block]:
    jobs = list(page.request.app.state.scheduler.last_runs.values())
    failing = [
        Span(f"the failing {job.name} job", href="/health?tab=jobs") for job in jobs if job.failure
    ]
    links = list(failing)
    if duplicates := _possible_duplicates(page, workspace):
        writes = counted(duplicates, "possible duplicate write")
        links.append(Span(f"retries, with {writes}", href="/traces#findings"))
    if warnings := len(merged(today.warnings)):
        links.append(Span(f"data health, with {counted(warnings, 'warning')}", href="/health"))
    if links:
        said = "Look into ", joined(links, ", and "), "."
        yield Sentence(said, "alert", "bad") if failing else Sentence(said, "note")
    yield from listing(today.verdicts)


def _past(page: Page, workspace: Workspace, today: Verdicts, until: int | None) -> Iterator[Block]:
    then = current_verdicts(workspace, None, until).verdicts
    changed = [
        f"{now.id} is {in_words(now.verdict).lower()}"
        for now, earlier in zip(today.verdicts, then, strict=True)
        if now.verdict != earlier.verdict
    ]
    said = f"As it stood on {page.past and day(page.past, page.zone)}, so do not act on these. "
    since = f"Today {', '.join(changed)}. " if changed else None
    yield Sentence((said, since, Span("See today's", href=page.here(until=None))), "alert", "warn")
    yield from listing(then, is_current=False)


def _outside_the_plan(workspace: Workspace) -> Iterator[Block]:
    tags = [tag for tag in workspace.ask(names_seen, "experiment") if not workspace.plan.find(tag)]
    links = [Span(shortened(tag, 60), href=experiment_url(tag)) for tag in tags[:_TAGS_NAMED]]
    if unnamed := len(tags[_TAGS_NAMED:]):
        links.append(Span(f"and {unnamed:,} more", href=url("/", tab="figures")))
    if links:
        note = "These tags have figures, and no verdict."
        yield Section("Outside the plan", [Sentence(joined(links, ", "))], note)


def _figures(page: Page, workspace: Workspace, since: int | None, until: int | None) -> Block:
    wanted = EventFilter(since=since, until=until)
    result = workspace.ask(measure_matching, "point", wanted, *page.span("experiments"))
    table = page.fetched("experiments", result.groups, result.total)
    if not table.total:
        everything = Span("Look in all time", href=page.here(since=None, until=None))
        return Sentence(("Nothing arrived in this time range. ", everything), "alert")
    blocks = measures_blocks(
        result,
        workspace.plan,
        behind=lambda group: {**page.window, "experiment": group.experiment, "kind": group.point},
        testers=workspace.ask(testers_in, since, until),
        more=page.pager(table),
    )
    note = "Of all runs, with every repeat of a phrase."
    return Section("Each experiment", list(blocks), note, table.name, download=page.csv(table))


def _possible_duplicates(page: Page, workspace: Workspace) -> int | None:
    settings = page.request.app.state.settings
    with suppress(BadInput):  # a broken policy file shows as a failing job
        policy = settings.retry_policy and load_policy(settings.retry_policy)
        return retry_findings(workspace, policy, settings.retry_window_hours, None, None, 0).high
    return None
