"""Reads a report that an earlier release stored."""

from typing import Any

from analytics.metrics.catalog import COLLISION_RATE, METRICS
from analytics.producers import BUILT_IN

# The second release said whether a gain was better, and nothing of its size.
_UNSIZED_GAIN: dict[str, Any] = {
    "change": dict.fromkeys(("value", "low", "high")),
    **{key: [] for key in ("harmed", "open", "obstacles")},
    **dict.fromkeys(("until", "about")),
    **dict.fromkeys(("margin", "unclear"), 0),
    **dict.fromkeys(("onlyCollisions", "canStop"), True),
    "reachesGoal": False,
}


def upgraded(report: dict[str, Any]) -> dict[str, Any]:
    for verdict in report["verdicts"]:
        verdict["card"].setdefault("producer", BUILT_IN.name)
        if gain := verdict.get("gain"):
            verdict["gain"] = _UNSIZED_GAIN | gain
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
