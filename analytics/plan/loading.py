"""Reads a plan."""

from pathlib import Path

from analytics.plan.model import Plan, PlannedExperiment


def load_plan(path: Path | None) -> Plan:
    """The built-in plan where there is no path."""
    points = ("static", "grammarMatch", "llmSelect", "fuzzy")
    experiments = [
        PlannedExperiment(f"E1.{n}", point, "warn" if point == "static" else "first-match")
        for n, point in enumerate(points, 1)
    ]
    for n, strategy in enumerate(("score-rank", "priority", "user-clarify")):
        experiments.append(PlannedExperiment(f"E2.{2 * n + 1}", "grammarMatch", strategy, "E1.2"))
        experiments.append(PlannedExperiment(f"E2.{2 * n + 2}", "llmSelect", strategy, "E1.3"))
    return Plan(tuple(experiments))
