"""Actions that look alike, beside those that were really confused, and the calibration."""

from functools import lru_cache
from typing import NamedTuple

import altair as alt
from fastapi import Response
from markupsafe import Markup

from analytics.typeagent.collisions.stored import list_scans
from analytics.typeagent.similarity.calibration import Calibration, Setting, calibrate
from analytics.typeagent.similarity.evidence import stored_evidence
from analytics.typeagent.similarity.scores import (
    DEFAULT_STRATEGY,
    DEFAULT_THRESHOLD,
    STRATEGIES,
    Strategy,
)
from analytics.typeagent.similarity.similar import find_similar
from formats.errors import BadInput
from queries import similarity_text as text
from queries.charts import to_svg
from queries.dashboard.page import CurrentPage, page_router
from queries.dashboard.views.collisions import FEW_ROWS
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.similarity import Threshold, WithinSchema, get_calibration, get_scores

router = page_router()

# These read on both light and dark.
_COLORS = dict(
    zip(STRATEGIES, ("#d9594c", "#c9971c", "#8a94a3", "#3b7dd8", "#9a6fe0", "#2aa198"), strict=True)
)


class _CurvePoint(NamedTuple):
    color: str
    threshold: float
    recall: float
    precision: float
    tip: str
    label: str


@router.get("/similar")
def similar(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    scan: str | None = None,
    strategy: Strategy = DEFAULT_STRATEGY,
    threshold: Threshold = DEFAULT_THRESHOLD,
    within_schema: WithinSchema = False,
    against: str | None = None,
) -> Response:
    stored = list_scans(workspace.store)
    if not stored.similarity_scans:
        return page.render("similar", result=None, stored=stored)
    try:
        scores, problem = get_scores(workspace, scan, within_schema), None
    except BadInput as error:  # the cache does not fit, and the form must stay to choose again
        scores, problem = get_scores(workspace, scan), str(error)
    evidence = list(stored_evidence(workspace))
    result = find_similar(scores, evidence, strategy, threshold)
    calibration = (
        get_calibration(workspace, scores, against) if against else calibrate(scores, evidence)
    )
    page.table("confused", result.flagged(confused=True), FEW_ROWS)
    page.table("harmless", result.flagged(confused=False), FEW_ROWS)
    page.table("untested", result.flagged(confused=False, tested=False), FEW_ROWS)
    page.table("unforeseen", result.unforeseen, FEW_ROWS)
    page.table("clusters", result.clusters, FEW_ROWS)
    points = [
        Setting(strategy=curve.strategy, **dict(point))
        for curve in calibration.curves
        for point in curve.points
    ]
    page.table("calibration", points, len(points))
    return page.render(
        "similar",
        result=result,
        stored=stored,
        problem=problem,
        calibration=calibration,
        chart=_curves(_curve_points(calibration, points), text.recommendation(calibration))
        if calibration.best
        else None,
        colors=_COLORS,
        strategies=[(name, name) for name in STRATEGIES],
        text=text,
    )


def _curve_points(calibration: Calibration, points: list[Setting]) -> tuple[_CurvePoint, ...]:
    return tuple(
        _CurvePoint(
            _COLORS[each.strategy],
            each.threshold,
            each.recall,
            each.precision,
            f"{text.setting_name(each)} {text.finding(each, calibration.confused)}",
            "recommended"
            if each == calibration.best
            else "default" * (each == calibration.default),
        )
        for each in points
        if each.recall is not None and each.precision is not None
    )


@lru_cache(maxsize=16)
def _curves(points: tuple[_CurvePoint, ...], description: str) -> Markup:
    def share(title: str) -> alt.Axis:
        return alt.Axis(
            format="~%",
            tickCount=5,
            title=title,
            titleColor="currentColor",
            titleFontWeight="normal",
        )

    base = alt.Chart({"values": [each._asdict() for each in points]}).encode(
        x=alt.X("recall:Q", axis=share("Recall"), scale=alt.Scale(domain=[0, 1])),
        y=alt.Y("precision:Q", axis=share("Precision, at least"), scale=alt.Scale(domain=[0, 1])),
    )
    colored = base.encode(color=alt.Color("color:N", scale=None))
    named = base.transform_filter("datum.label != ''")
    layers = [
        colored.mark_line(strokeWidth=1.5, aria=False).encode(order="threshold:Q"),
        colored.mark_circle(size=30, opacity=1).encode(description="tip:N"),
        named.mark_point(size=150, color="currentColor", opacity=1, strokeWidth=1.5, aria=False),
        named.mark_text(align="left", dx=9, dy=-9, fontWeight="bold", aria=False).encode(
            text="label:N"
        ),
    ]
    size = {"width": 420, "height": 290, "autosize": {"type": "fit", "contains": "padding"}}
    return to_svg(alt.layer(*layers).properties(**size), description)
