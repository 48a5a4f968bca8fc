"""The `labels` and `verdicts` tables."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from analytics.review.labels import Labels
from analytics.verdicts.results import Verdict

VerdictRow = tuple[tuple[str, Any], ...]  # no dict, since answers are remembered by their scope


def label_rows(labels: Labels) -> pl.LazyFrame:
    rows = [
        {
            "time": standing.opinions[-1].time,
            "phrase": phrase,
            "text": standing.opinions[0].text,
            "action": standing.action,
            "kind": standing.kind,
            "disputed": standing.disputed,
            "author": standing.opinions[-1].author,
            "authors": len(standing.opinions),
        }
        for phrase, standing in labels.standing.items()
    ]
    return pl.LazyFrame(rows, infer_schema_length=None)


def verdict_rows(verdicts: Iterable[VerdictRow], experiment: str | None) -> pl.LazyFrame:
    rows = [row for row in map(dict, verdicts) if experiment in (None, row["experiment"])]
    return pl.LazyFrame(rows, infer_schema_length=None)


def verdict_row(verdict: Verdict) -> VerdictRow:
    gain = verdict.gain
    guardrails = ["waived" if each.waived else each.guardrail for each in verdict.criteria]
    row = {
        "experiment": verdict.id,
        "kind": verdict.card.point,
        "strategy": verdict.card.strategy,
        "baseline": verdict.baseline and verdict.baseline.id,
        **verdict.model_dump(
            include={"verdict", "reason", "status", "run_started_at", "testers", "days"},
            by_alias=False,
        ),
        "requests": verdict.requests,
        "events": verdict.collisions,
        **{f"guardrails_{each}": guardrails.count(each) for each in ("tripped", "open", "waived")},
        "gain": gain.verdict,
        "gain_change": gain.change.value,
        "gain_low": gain.change.low,
        "gain_high": gain.change.high,
        "phrases_fixed": gain.phrases.fixed,
        "phrases_broken": gain.phrases.broken,
    }
    return tuple(row.items())
