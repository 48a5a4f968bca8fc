"""Reads a report that an earlier release stored."""

from typing import Any

from analytics.metrics.catalog import COLLISION_RATE, METRICS
from analytics.producers import BUILT_IN


def upgraded(report: dict[str, Any]) -> dict[str, Any]:
    for verdict in report["verdicts"]:
        verdict["card"].setdefault("producer", BUILT_IN.name)
        if not verdict.get("rates"):  # the first release counted every repeat
            theirs = _rates(verdict["baseline"]["figures"]) if verdict["baseline"] else {}
            verdict["rates"] = [
                {
                    "metric": name,
                    "title": METRICS[name].title,
                    "rate": rate,
                    "baseline": theirs.get(name),
                }
                for name, rate in _rates(verdict["figures"]).items()
            ]
        if not verdict.get("mainMetric"):
            read = (criterion["metric"] for criterion in verdict["criteria"])
            rates = _rates(verdict["figures"])
            verdict["mainMetric"] = next(
                (name for name in read if name in rates), COLLISION_RATE.name
            )
        for tester in verdict["byTester"]:
            if figures := tester.pop("figures", None):
                tester["mainRate"] = (
                    tester.get("mainRate") or _rates(figures)[verdict["mainMetric"]]
                )
                tester |= {"requests": figures["requests"], "events": figures["events"]}
    return report


def _rates(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        "collision-rate": figures["collisionRate"],
        "divergence": figures["divergence"],
        "misroute-rate": figures["misroutes"],
        "resolved-rate": figures["clarify"]["resolved"],
    }
