"""Every strategy and threshold, swept against the pairs that were really confused."""

from collections.abc import Iterable

import numpy as np
from pydantic import Field

from analytics.typeagent.similarity.confusions import Confusions, Evidence
from analytics.typeagent.similarity.scores import (
    DEFAULT_STRATEGY,
    DEFAULT_THRESHOLD,
    STRATEGIES,
    Floats,
    Scores,
    Strategy,
)
from analytics.typeagent.similarity.similar import Basis, basis_of
from formats.result import Result

THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))
FEW_CONFUSED = 30


class CurvePoint(Result):
    threshold: float
    flagged: int
    hits: int = Field(description="Flagged pairs that were confused")
    precision: float | None = Field(
        description="A lower bound: an unlisted pair is only not known to be confused"
    )
    recall: float | None
    f1: float | None


class Curve(Result):
    strategy: Strategy
    average_precision: float | None = Field(description="Over every score, not only the points")
    points: list[CurvePoint]


class Setting(CurvePoint):
    strategy: Strategy


class Calibration(Basis):
    confused: int = Field(description="Pairs that were really confused, less those left out")
    curves: list[Curve]
    best: Setting | None = Field(description="By F1. Null where no setting finds a confused pair")
    default: Setting = Field(description="TypeAgent's")
    at_default_threshold: list[Setting] = Field(description="Each strategy, the best F1 first")


def calibrate(scores: Scores, evidence: Iterable[Evidence]) -> Calibration:
    confusions = Confusions(scores, evidence)
    confused, rows = len(confusions.pairs), list(scores.rows_of(confusions.pairs).values())
    curves = [
        _curve(strategy, (score := scores.of(strategy)), score[rows], confused)
        for strategy in STRATEGIES
    ]
    settings = best_first(curves)
    at_default = [each for each in settings if each.threshold == DEFAULT_THRESHOLD]
    basis = basis_of(scores, confusions)
    if confusions.sources and not confused:
        basis.warnings.append("No confused pair has both of its actions scored by this scan.")
    elif 0 < confused < FEW_CONFUSED:
        basis.warnings.append(
            f"With under {FEW_CONFUSED} confused pairs, a few more can change the best setting."
        )
    return Calibration(
        **dict(basis),
        confused=confused,
        curves=curves,
        best=settings[0] if settings[0].hits else None,
        default=next(each for each in at_default if each.strategy == DEFAULT_STRATEGY),
        at_default_threshold=at_default,
    )


def best_first(curves: Iterable[Curve]) -> list[Setting]:
    settings = [
        Setting(strategy=curve.strategy, **dict(point))
        for curve in curves
        for point in curve.points
    ]
    # Of two that are as good, the higher threshold flags fewer of the actions added later.
    return sorted(settings, key=lambda one: (-(one.f1 or 0), one.flagged, -one.threshold))


def _curve(strategy: Strategy, everyone: Floats, of_confused: Floats, confused: int) -> Curve:
    everyone, of_confused = (np.sort(each[~np.isnan(each)]) for each in (everyone, of_confused))

    def reaching(ordered: Floats, thresholds: Floats) -> list[int]:
        return list(map(int, len(ordered) - np.searchsorted(ordered, thresholds)))

    def tallies(thresholds: Floats) -> list[tuple[int, int]]:
        flagged, hits = reaching(everyone, thresholds), reaching(of_confused, thresholds)
        return list(zip(flagged, hits, strict=True))

    points = [
        CurvePoint(
            threshold=threshold,
            flagged=flagged,
            hits=hits,
            precision=hits / flagged if flagged and confused else None,
            recall=hits / confused if confused else None,
            f1=2 * hits / (flagged + confused) if confused else None,
        )
        for threshold, (flagged, hits) in zip(
            THRESHOLDS, tallies(np.array(THRESHOLDS)), strict=True
        )
    ]
    # The mean of the precision at each confused pair's own score. One without a score adds 0.
    precisions = sum(hits / flagged for flagged, hits in tallies(of_confused))
    average = precisions / confused if confused else None
    return Curve(strategy=strategy, average_precision=average, points=points)
