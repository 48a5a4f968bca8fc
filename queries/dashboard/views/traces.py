"""Agent traces: the list with its risky retries, and the viewer of one."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import parse_qs

from fastapi import Depends, Query, Response
from fastapi.responses import RedirectResponse

from analytics.traces.findings import alike, finding
from analytics.traces.outline import Outline
from analytics.traces.producer import experiments_of
from analytics.traces.repeats import Repeat, Rule
from analytics.traces.scanner import NO_POLICY
from analytics.traces.span_detail import last_reply, span_detail
from analytics.traces.stored_outlines import stored_outline
from analytics.traces.trace_list import list_traces, trace_ids
from formats.traces.spans import Span
from queries.dashboard import trace_layout
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.tables import PAGE_ROWS
from queries.dashboard.trace_view import Row, Target, TraceView, Zoom
from queries.links import url
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.routes.traces import CurrentScanner, WantedTraces

router = page_router()

_FINDINGS, _LINES = 5, 200


@router.get("/traces")
def traces(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    scanner: CurrentScanner,
    window: Window,
    query: WantedTraces,
) -> Response:
    retries = scanner.findings(workspace, *window, *page.span("findings", _FINDINGS))
    page.fetched("findings", retries.findings, retries.total or 0, _FINDINGS)
    unscanned = None if scanner.policy else scanner.problem or NO_POLICY
    if query.findings and unscanned:
        result = list_traces(workspace, 0, 0, *window)
        page.fetched("traces", [], 0)
    else:
        result = list_traces(workspace, *page.span("traces"), *window, query, scanner)
        page.fetched("traces", result.traces, result.total)
    return page.render(
        "traces",
        result=result,
        query=query,
        retries=retries,
        scanner=scanner,
        unscanned=unscanned,
        back=page.here().partition("?")[2] or None,
    )


@router.get("/traces/neighbour")
def neighbour(
    of: str,
    side: Literal["previous", "next"],
    page: CurrentPage,
    workspace: CurrentWorkspace,
    scanner: CurrentScanner,
    window: Window,
    query: WantedTraces,
) -> Response:
    """Opens the trace beside this one in the list, or else, at its ends, the list."""
    ids = trace_ids(workspace, *window, query, scanner)
    at = ids.index(of) + (1 if side == "next" else -1) if of in ids else -1
    filters = page.filters("of", "side")
    if not 0 <= at < len(ids):
        return RedirectResponse(url("/traces", filters), 303)
    number = {"traces-page": at // PAGE_ROWS + 1 if at >= PAGE_ROWS else None}
    back = url("", filters, number).removeprefix("?")
    return RedirectResponse(url("/trace", id=ids[at], back=back or None), 303)


class _Link(NamedTuple):
    """From a call of this trace to the other call of a repeat."""

    rule: Rule
    is_later: bool  # the call that it leads from
    other: Span


class _Viewer:
    """What both the page and its pane for one span are drawn from."""

    def __init__(
        self,
        view: Annotated[TraceView, Query()],
        workspace: CurrentWorkspace,
        scanner: CurrentScanner,
    ) -> None:
        self.outline = outline = stored_outline(workspace, view.id)
        self.scanner = scanner
        self.has_calls = bool(outline.timeline.model_calls or outline.timeline.tool_calls)
        self.view = view if self.has_calls else view.but(view="all")
        trace_id = outline.timeline.trace_id
        self.repeats = [
            repeat
            for repeat in scanner.repeats(workspace)
            if trace_id in (repeat.earlier.span.trace_id, repeat.later.span.trace_id)
        ]
        self.experiments = workspace.ask(experiments_of, trace_id, *outline.period)
        self.links = _links(self.repeats, trace_id)
        self.targets: dict[Target, list[str]] = {
            "failure": outline.failures,
            "slow": list(outline.slowest),
            "finding": [id_ for id_ in outline.by_agent if id_ in self.links],
        }

    def context(self, view: TraceView) -> dict[str, Any]:
        return {
            "view": view,
            "outline": self.outline,
            "timeline": self.outline.timeline,
            "detail": span_detail(self.outline, view.span) if view.span else None,
            "last_reply": None if view.span else last_reply(self.outline),
            "targets": self.targets,
            "links": self.links,
            "laid_out": trace_layout.laid_out,
        }


Viewer = Annotated[_Viewer, Depends(_Viewer)]


@router.get("/trace/span")
def trace_span(page: CurrentPage, viewer: Viewer) -> Response:
    """The pane alone, which the page fetches when a line is opened."""
    return page.html("trace_span", **viewer.context(viewer.view))


@router.get("/trace")
def trace(
    page: CurrentPage,
    viewer: Viewer,
    # What a control asks for. The address that the page gives for itself has only the outcome.
    following: Annotated[Target | None, Query(alias="next")] = None,
    previous: Target | None = None,
    zoom: Zoom | None = None,
    toggle: str | None = None,
    all_lines: Annotated[Literal["fold", "unfold"] | None, Query(alias="all")] = None,
    control: bool = False,
) -> Response:
    outline, view = viewer.outline, viewer.view
    if jump := following or previous:
        view = view.jumped(viewer.targets[jump], 1 if following else -1)
    if zoom:
        view = view.zoomed(zoom, outline)
    if toggle:
        view = view.toggled(toggle)
    if all_lines:
        view = view.but(fold=(), depth=_top_fold(view, outline) if all_lines == "fold" else None)
    # A link to a span shows its line. A control may well hide it, and a page may not hold it.
    if jump or not (control or "spans-page" in page.query):
        view = view.revealing(outline)
    rows = view.rows(outline)
    limit, offset = _page_of(page, rows, toggle or view.span)
    shown = rows[offset : offset + limit]
    page.fetched("spans", [row.line for row in shown], len(rows), _LINES)
    _own_findings(page, viewer.repeats)
    window = view.window(outline)
    return page.render(
        "trace",
        **viewer.context(view),
        rows=shown,
        number=offset // _LINES + 1,
        pages=-(-len(rows) // _LINES),
        matches=sum(row.matches for row in rows),
        elsewhere=_matches_elsewhere(view, outline),
        findings=len(viewer.repeats),
        experiments=viewer.experiments,
        has_calls=viewer.has_calls,
        evidence=outline.evidence(viewer.scanner.policy),
        scanner=viewer.scanner,
        window=window,
        bar=lambda line: trace_layout.bar(line, window),
        minimap=trace_layout.minimap(outline, viewer.links),
        map_columns=trace_layout.MAP_COLUMNS,
        list_query=parse_qs(view.back or ""),
    )


def _links(repeats: Sequence[Repeat], trace_id: str) -> dict[str, list[_Link]]:
    """By span id; the worst first, as the repeats are."""
    links: dict[str, list[_Link]] = {}
    for rule, earlier, later in repeats:
        for own, other in ((earlier, later), (later, earlier)):
            if own.span.trace_id == trace_id:
                links.setdefault(own.span.span_id, []).append(_Link(rule, own is later, other.span))
    return links


def _top_fold(view: TraceView, outline: Outline) -> int:
    """A lone root stays open, or folding all would leave one line."""
    return int(sum(line.depth == 0 for line in view.lines(outline).values()) == 1)


def _page_of(page: Page, rows: Sequence[Row], line_id: str | None) -> tuple[int, int]:
    """The page that the address names, or else the one that holds this line."""
    limit, offset = page.span("spans", _LINES)
    if "spans-page" in page.query:
        return limit, offset
    at = next((n for n, row in enumerate(rows) if row.line.id == line_id), 0)
    return limit, 0 if "csv" in page.query else at // limit * limit


def _own_findings(page: Page, repeats: Sequence[Repeat]) -> None:
    limit, offset = page.span("findings", _FINDINGS)
    groups = alike(repeats)
    shown = [finding(group) for group in groups[offset : offset + limit]]
    page.fetched("findings", shown, len(groups), _FINDINGS)


def _matches_elsewhere(view: TraceView, outline: Outline) -> int:
    """Those that the view of calls, or the zoom, leaves out."""
    if not view.is_filtered:
        return 0
    shown = {row.line.id for row in view.rows(outline)}
    found = outline.matching(outline.by_span.values(), view.wanted)
    return sum(line.id not in shown for line in found)
