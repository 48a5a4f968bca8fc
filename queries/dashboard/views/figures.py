"""An experiment's figures: by day or another key, what moved, and how long routing took."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from analytics.changes.comparing import Windows, windows_of
from analytics.changes.ranking import rank_changes, with_contributors
from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, measure_matching
from analytics.figures.focus import focus_of
from analytics.figures.groups import By
from analytics.figures.latency import latency_distribution
from analytics.figures.measures import Group, Groups
from analytics.figures.rows import Focus
from analytics.health.results import event_query
from analytics.metrics.wording import capitalized
from analytics.verdicts.results import Verdict
from formats.times import DAY_MS, now_ms, parse_bound, to_ms
from queries.changes_document import MOVE_HEADINGS, changes_blocks, move_cells
from queries.dashboard.page import Page
from queries.dashboard.tables import FEW_ROWS
from queries.document.model import Block, Section, Sentence, Span, Table
from queries.links import Query
from queries.summary_document import latency_table, measures_blocks, trends

_KEYS: tuple[By, ...] = ("tester", "action", "strategy", "point")
VIEWS: dict[str, str] = {
    "day": "By day",
    "moves": "What moved",
    **{key: f"By {key}" for key in _KEYS},
    "delay": "Delay",
}

_CONTRIBUTORS = 5
_EVERY_REPEAT = "Unlike the verdict, these count every repeat of a phrase."


def figures_of(
    page: Page,
    workspace: Workspace,
    id_: str,
    verdict: Verdict | None,
    since: int | None,
    until: int | None,
) -> list[Block]:
    """Without a start they begin with the current run, as the verdict does."""
    view, focus = page.choice("by", VIEWS), workspace.ask(focus_of, id_)
    if since is None and verdict and verdict.run_started_at:
        since = to_ms(verdict.run_started_at)
    wanted = EventFilter(experiment=focus.experiment, kind=focus.point, since=since, until=until)
    query = event_query(experiment=focus.experiment, since=since, until=until)
    query |= {"kind": focus.point} if focus.point else {}
    days = workspace.ask(measure_matching, "day", wanted, None)
    if not days.total and view != "point":
        return [_nothing(page)]
    if view == "day":
        return list(_by_day(page, workspace, days, query, verdict))
    if view == "moves":
        return list(_moves(page, workspace, focus, wanted, days))
    if view == "delay":
        return [_delay(page, workspace, wanted, query)]
    return [_by_key(page, workspace, next(key for key in _KEYS if key == view), wanted, query)]


def _nothing(page: Page) -> Sentence:
    if not page.window:
        return Sentence("Nothing has arrived in this run.", "alert")
    everything = Span("Look in all time", href=page.here(since=None, until=None))
    return Sentence(("Nothing arrived in this time range. ", everything), "alert")


def _by_day(
    page: Page, workspace: Workspace, days: Groups, query: dict[str, str], verdict: Verdict | None
) -> Iterator[Block]:
    criteria = verdict.criteria if verdict else []
    limits = {one.metric: one.limit for one in criteria if one.limit and not one.difference}
    if (charts := trends(days.groups, limits)).trends:
        yield Section("Each day", [charts], _EVERY_REPEAT)
    table = page.table("days", days.groups[::-1], FEW_ROWS)
    blocks = measures_blocks(
        days.model_copy(update={"groups": table.rows}),
        workspace.plan,
        behind=lambda day: page.on_day(day.group, query),
        more=page.pager(table),
    )
    yield Section("The latest days", list(blocks), anchor=table.name, download=page.csv(table))


def _by_key(page: Page, workspace: Workspace, by: By, wanted: EventFilter, query: Query) -> Block:
    wanted = replace(wanted, kind=None) if by == "point" else wanted
    result = workspace.ask(measure_matching, by, wanted, *page.span("groups", FEW_ROWS))
    table = page.fetched("groups", result.groups, result.total, FEW_ROWS)
    if not table.total:
        return _nothing(page)
    behind = partial(_behind, by, query)
    blocks = measures_blocks(result, workspace.plan, behind=behind, more=page.pager(table))
    title = "Each point that carried this tag" if by == "point" else f"Each {by}, the busiest first"
    return Section(title, list(blocks), _EVERY_REPEAT, table.name, download=page.csv(table))


def _behind(by: By, query: Query, group: Group) -> Query | None:
    if by == "point":
        return {**query, "kind": group.point}
    is_bucket = by != "tester" and group.group.startswith("(")
    return None if is_bucket else {**query, "chosen" if by == "action" else by: group.group}


def _delay(page: Page, workspace: Workspace, wanted: EventFilter, query: Query) -> Block:
    bounds = wanted.since, wanted.until
    latency = workspace.ask(latency_distribution, wanted.experiment, wanted.kind, *bounds, "all")
    table = page.table("latency", latency.buckets)
    if not table.total:
        return Sentence("No route says how long it took. That needs elapsedMs.", "alert")
    drawn = latency_table(latency, {**query, "scope": "all"})
    return Section("How long each pick took", [drawn], download=page.csv(table))


def _moves(
    page: Page, workspace: Workspace, focus: Focus, wanted: EventFilter, days: Groups
) -> Iterator[Block]:
    last_day = parse_bound(days.groups[-1].group, "day", workspace.plan.time_zone)
    windows = _windows(wanted.since if "since" in page.query else None, wanted.until, last_day)
    if not windows or not (moves := workspace.ask(rank_changes, focus, windows)):
        yield _nothing(page)
        return
    chosen = next((move for move in moves if move.metric == page.query.get("moved")), moves[0])
    changes = workspace.ask(with_contributors, focus, chosen.metric, windows, _CONTRIBUTORS)
    yield from changes_blocks(changes, page.zone)
    rows = [
        (Span(capitalized(move.title), href=page.here(moved=move.metric)), *move_cells(move))
        for move in moves
        if move is not chosen
    ]
    if rows:
        table = Table(["Rate", *MOVE_HEADINGS], rows)
        yield Section("The other rates", [table], "Choose one to see what moved it.")


def _windows(since: int | None, until: int | None, last_day: int) -> Windows | None:
    """The page's range, or the last seven days, or the last seven that have a request."""
    now = now_ms()
    if since is not None:
        return windows_of(since, until, now) if since < (now if until is None else until) else None
    recent = windows_of(None, until and min(until, now + DAY_MS), now)
    return windows_of(None, last_day + DAY_MS, now) if last_day + DAY_MS <= recent.since else recent
