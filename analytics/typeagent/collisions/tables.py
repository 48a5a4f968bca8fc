"""The rows of the public tables about static scans and probe runs."""

import polars as pl

from analytics.plan.model import Plan
from analytics.typeagent.collisions.probes import Rule
from analytics.typeagent.collisions.scans import tier_list
from analytics.typeagent.collisions.stored import ProbeRun, StaticScan


def scan_pairs(scan: StaticScan | None, plan: Plan) -> pl.LazyFrame:
    rows = [dict(each, time=scan.time) for each in tier_list(scan, plan)] if scan else []
    return pl.LazyFrame(rows, infer_schema_length=None)


def probe_phrases(run: ProbeRun | None) -> pl.LazyFrame:
    if run is None:
        return pl.LazyFrame()
    rows = []
    for phrase in run.rows:
        top = phrase.rows[0] if phrase.rows else None
        rows.append(
            {
                "time": run.time,
                "phrase": phrase.phrase_text,
                "expected_schema": phrase.schema_name,
                "expected_action": phrase.action_name,
                "top_schema": top and top.schema_name,
                "top_action": top and top.action_name,
                "delta_to_next": top and top.delta_to_next,
                "verdict": Rule().verdict(phrase),
            }
        )
    return pl.LazyFrame(rows, infer_schema_length=None)
