"""Charts as inline SVG, for the report and the pages. They need no script and load nothing."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

import altair as alt
import msgspec
import vl_convert
from markupsafe import Markup

from analytics.stats.rates import Rate
from analytics.verdicts.results import Verdict
from queries.figures import percent, rate_text
from queries.verdict_text import main_rate

# Text takes the colour of the page around it, and these read on both light and dark.
ACCENT, MUTED, LIMIT = "#3b7dd8", "#8a94a3", "#d9594c"
_TEXT = "currentColor"
_THEME = {
    "background": None,
    "padding": 2,
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "text": {"color": _TEXT, "fontSize": 12},
    "axis": {
        "labelColor": _TEXT,
        "labelFontSize": 12,
        "labelPadding": 8,
        "labelLimit": 0,  # see `_row`
        "gridColor": MUTED,
        "gridOpacity": 0.2,
        "domain": False,
        "ticks": False,
        "title": None,
    },
}
_ROW_HEIGHT, _LABEL_LENGTH = 24, 22
_ROWS = alt.Y("row:N", axis=alt.Axis(labelExpr="slice(datum.value, 4)"))
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class RateRow(NamedTuple):
    label: str
    rate: Rate
    main: bool = False


def to_svg(chart: alt.TopLevelMixin, description: str) -> Markup:
    """Any altair chart in the theme. The description is for those who cannot see it."""
    spec = chart.to_dict(validate=False) | {"config": _THEME}
    svg = _render(msgspec.json.encode(_fit_for_xml(spec)).decode())
    return Markup('<div class="chart" role="img" aria-label="{}">{}</div>').format(description, svg)


def _fit_for_xml(value: Any) -> Any:
    """A character that XML forbids makes the renderer abort the whole process."""
    if isinstance(value, dict):
        return {key: _fit_for_xml(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_fit_for_xml, value))
    return _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value


@lru_cache(maxsize=256)
def _render(spec: str) -> Markup:
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def _chart(rows: Sequence[dict[str, Any]]) -> alt.Chart:
    return alt.Chart({"values": rows})


def _row(number: int, label: str) -> str:
    """Two rows may have one label, so the row's number goes before it, for `_ROWS` to cut off.

    A long label is shortened here, since Vega would cut an emoji in half and then fail.
    """
    short = label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 1]}\u2026"
    return f"{number:04}{short}"


def rate_chart(rows: Sequence[RateRow], description: str, limit: float | None = None) -> Markup:
    """Rates with their intervals, one above the other, and the limit that they must clear."""
    values = [
        row.rate.model_dump()
        | {
            "row": _row(number, row.label),
            "color": ACCENT if row.main else MUTED,
            "text": f"{percent(row.rate.value)} of {row.rate.of:,}",
        }
        for number, row in enumerate(rows)
        if row.rate.of
    ]
    width = 480
    base = _chart(values).encode(y=_ROWS)
    colored = base.encode(color=alt.Color("color:N", scale=None))
    x = alt.X("low:Q", axis=alt.Axis(format="~%", tickCount=4))
    layers = [
        colored.mark_rule(strokeWidth=3, strokeCap="round", opacity=0.55).encode(x=x, x2="high:Q"),
        colored.mark_circle(size=80, opacity=1).encode(x="value:Q"),
        base.mark_text(align="left").encode(x=alt.value(width + 14), text="text:N"),
    ]
    if limit is not None:
        line = _chart([{"at": limit, "text": f"limit {percent(limit)}"}]).encode(x="at:Q")
        layers += [
            line.mark_rule(color=LIMIT, strokeDash=[4, 3]),
            line.mark_text(color=LIMIT, baseline="bottom").encode(y=alt.value(-3), text="text:N"),
        ]
    chart = alt.layer(*layers).properties(width=width, height=_ROW_HEIGHT * len(values))
    return to_svg(chart, description)


def daily_chart(
    counts: Mapping[str, Sequence[int]], days: Sequence[date], description: str
) -> Markup:
    """A grid of counts, shaded by size: a row for each label, and a column for each day."""
    names = [f"{day:%a} {day.day}" for day in days]
    values = [
        {
            "row": _row(number, label),
            "day": name,
            "count": count,
            "text": f"{count:,}" if count else "",
        }
        for number, (label, row) in enumerate(counts.items())
        for name, count in zip(names, row, strict=True)
    ]
    base = _chart(values).encode(
        x=alt.X("day:N", sort=None, axis=alt.Axis(orient="top", labelAngle=0)),
        y=_ROWS,
    )
    most = max((max(row) for row in counts.values()), default=0)
    shade = alt.Opacity("count:Q", legend=None).scale(domain=[0, most or 1], range=[0.05, 0.55])
    cells = base.mark_rect(color=ACCENT, cornerRadius=3, width={"band": 0.96}, height={"band": 0.9})
    chart = cells.encode(opacity=shade) + base.mark_text().encode(text="text:N")
    size = {"width": 96 * len(days), "height": (_ROW_HEIGHT + 4) * len(counts)}
    return to_svg(chart.properties(**size), description)


def verdict_chart(verdict: Verdict) -> Markup:
    """Its main rate beside its baseline's and each tester's. Empty where it has none."""
    main = main_rate(verdict)
    if not main.rate.of:
        return Markup()
    rows = [RateRow(f"{verdict.id}, all testers", main.rate, main=True)]
    rows += [RateRow(tester, rate) for tester, rate in main.by_tester.items()]
    if verdict.baseline and main.baseline:
        rows.append(RateRow(f"Baseline {verdict.baseline.id}", main.baseline))
    figures = "; ".join(f"{row.label}: {rate_text(row.rate)}" for row in rows if row.rate.of)
    return rate_chart(rows, f"{main.name}. {figures}", main.limit)
