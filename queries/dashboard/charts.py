"""An experiment's charts. What Vega-Lite calls a `description` becomes the tooltip."""

from functools import lru_cache
from typing import NamedTuple

import altair as alt
from markupsafe import Markup

from queries.charts import ACCENT, LIMIT, to_svg

_SIZE = {"width": 340, "height": 180, "autosize": {"type": "fit", "contains": "padding"}}
_MOST_LABELS = 4


class DayRate(NamedTuple):
    day: str
    value: float | None
    low: float | None
    high: float | None
    tip: str


class Bar(NamedTuple):
    start: float
    end: float | None
    events: int
    tip: str


@lru_cache(maxsize=64)
def daily_rate(days: tuple[DayRate, ...], limit: float | None, description: str) -> Markup:
    base = alt.Chart({"values": [day._asdict() for day in days]})
    labelled = [day.day for day in days[:: -(-len(days) // _MOST_LABELS)]]
    axis = alt.Axis(format="%b %-d", values=labelled, grid=False, labelOverlap=True)
    base = base.encode(x=alt.X("day:T", scale=alt.Scale(type="utc", padding=12), axis=axis))
    y = alt.Y("value:Q", axis=alt.Axis(format="~%", tickCount=4))
    width = min(6, 200 / len(days))
    layers = [
        base.mark_rule(color=ACCENT, opacity=0.2, strokeWidth=width, aria=False).encode(
            y="low:Q", y2="high:Q"
        ),
        base.mark_line(color=ACCENT, strokeWidth=1.5, aria=False).encode(y=y),
        base.mark_circle(color=ACCENT, size=width**2, opacity=1, aria=False).encode(y=y),
        base.mark_rule(opacity=0, strokeWidth=min(40, 300 / len(days))).encode(description="tip:N"),
    ]
    if limit is not None:
        line = alt.Chart({"values": [{"limit": limit}]}).encode(y="limit:Q")
        layers.insert(0, line.mark_rule(color=LIMIT, strokeDash=[4, 3], aria=False))
    return to_svg(alt.layer(*layers).properties(**_SIZE), description)


@lru_cache(maxsize=64)
def histogram(bars: tuple[Bar, ...], description: str) -> Markup:
    """The bars are equally wide, and each label stands at the lower edge of its own."""
    edges = [
        f"{edge:g}" for edge in (*(bar.start for bar in bars), bars[-1].end) if edge is not None
    ]
    values = [bar._asdict() | {"left": n, "right": n + 1} for n, bar in enumerate(bars)]
    axis = alt.Axis(
        values=list(range(len(edges))),
        labelExpr=f"{edges}[datum.value]",
        labelOverlap=True,
        labelFlush=False,
        grid=False,
    )
    x = alt.X("left:Q", bin="binned", axis=axis, scale=alt.Scale(domain=[0, max(len(bars), 4)]))
    base = alt.Chart({"values": values}).encode(x=x, x2="right:Q")
    y = alt.Y("events:Q", axis=alt.Axis(format="~s", tickCount=4, tickMinStep=1))
    columns = base.mark_bar(color=ACCENT, opacity=0.85, binSpacing=2, aria=False).encode(y=y)
    targets = base.mark_rect(opacity=0).encode(description="tip:N")
    return to_svg((columns + targets).properties(**_SIZE), description)
