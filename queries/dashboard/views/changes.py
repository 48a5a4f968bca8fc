"""On an experiment's page: why a rate moved, and misroutes and failures by day and by tester."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from analytics.changes.comparing import Windows, windows_of
from analytics.changes.ranking import rank_changes, with_contributors
from analytics.changes.wording import noise_text, points
from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, measure_matching
from analytics.figures.measures import Groups
from analytics.figures.rows import Focus
from analytics.metrics.catalog import FAILURE_RATE, MISROUTE_RATE
from analytics.stats.rates import Rate
from formats.result import Result
from formats.text_format import counted
from formats.times import DAY_MS, now_ms, parse_bound, to_iso
from queries.dashboard.page import Page
from queries.dashboard.text import whole_day
from queries.figures import rate_text

_CONTRIBUTORS, _FEW_ROWS, _CHARTED_DAYS = 5, 10, 120


class Harms(Result):
    name: str  # of the day or the tester
    misroutes: Rate
    rated: int
    failures: Rate


def why_it_moved(
    page: Page, workspace: Workspace, focus: Focus, wanted: EventFilter, by_day: Groups
) -> dict[str, Any]:
    """The window begins at the run's start where the address has none."""
    days, since, until = _harms(by_day), wanted.since, wanted.until
    testers = workspace.ask(
        measure_matching, "tester", wanted, *page.span("harms-by-tester", _FEW_ROWS)
    )
    page.table("harms-by-day", days[::-1], _FEW_ROWS)
    page.fetched("harms-by-tester", _harms(testers), testers.total, _FEW_ROWS)
    zone = workspace.plan.time_zone

    def hits_of(metric: str, *, day: str | None = None, tester: str | None = None) -> Any:
        start, end = since, until
        if day:  # of which the run or the range may have only a part
            first, last = (parse_bound(each, "day", zone) for each in whole_day(day).values())
            start, end = max(first, since or first), min(last, until or last)
        window = {"since": start and to_iso(start), "until": end and to_iso(end)}
        own = {"experiment": focus.experiment, "kind": focus.point, "tester": tester}
        return own | {"metric": metric, "scope": "point"} | window

    last_day = parse_bound(days[-1].name, "day", zone) if days else None
    windows = _windows(since if "since" in page.query else None, until, last_day)
    moves = workspace.ask(rank_changes, focus, windows) if windows else []
    chosen = [each for each in moves if each.metric == page.query.get("moved")] or moves
    move = None
    if chosen and windows:
        move = workspace.ask(with_contributors, focus, chosen[0].metric, windows, _CONTRIBUTORS)
    return {
        "moves": moves,
        "move": move,
        "move_text": {"points": points, "noise": noise_text},
        "harm_charts": {
            "misroutes": _daily(days, "misroutes", MISROUTE_RATE.title),
            "failures": _daily(days, "failures", FAILURE_RATE.title),
        },
        "hits_of": hits_of,
    }


def _windows(since: int | None, until: int | None, last_day: int | None) -> Windows | None:
    """The page's range, or the last seven days, or the last seven that have a request."""
    now = now_ms()
    if since is not None:
        return windows_of(since, until, now) if since < (now if until is None else until) else None
    recent = windows_of(None, until and min(until, now + DAY_MS), now)
    if last_day is not None and last_day + DAY_MS <= recent.since:
        return windows_of(None, last_day + DAY_MS, now)
    return recent


def _harms(result: Groups) -> list[Harms]:
    return [Harms(name=group.group, **dict(group)) for group in result.groups]


def _daily(days: Sequence[Harms], field: str, title: str) -> Markup | None:
    from queries.dashboard.charts import DayRate, daily_rate  # altair takes a second to load

    # A day on which nobody rated anything would be drawn as a day without misroutes.
    shown = tuple(
        DayRate(day.name, rate.value, rate.low, rate.high, f"{day.name}: {rate_text(rate)}")
        for day in days[-_CHARTED_DAYS:]
        if (rate := getattr(day, field)).of and (day.rated or field != "misroutes")
    )
    description = f"Daily {title} over {counted(len(shown), 'day')}. A table follows."
    return daily_rate(shown, None, description) if shown else None
