"""Brings a stored report's JSON from format 1, as the first two releases wrote it, to format 2.

It only adds keys, so nothing that was stored is lost. It must not depend on today's models.
"""

from functools import reduce
from typing import Any

Json = dict[str, Any]

# By metric: the title, and the path in a verdict's `figures`.
_RATES = {
    "collision-rate": ("collision rate", "collisionRate"),
    "divergence": ("divergence", "divergence"),
    "misroute-rate": ("misroutes", "misroutes"),
    "resolved-rate": ("resolution within two rounds", "clarify.resolved"),
}
_AMOUNTS = {
    "p50-ms": ("p50", "ms", "requestLatencyMs.p50"),
    "p99-ms": ("p99", "ms", "requestLatencyMs.p99"),
    "overhead": ("overhead", "share", "overhead.value"),
}
# The first release had no gain. The second said whether it was better, and nothing of its size.
_GAIN: Json = {
    "verdict": "undecided",
    "phrases": dict.fromkeys(("differing", "labelled", "fixed", "broken"), 0),
    "requests": dict.fromkeys(("compared", "differing", "unlabelled", "fixed", "broken"), 0),
    "change": dict.fromkeys(("value", "low", "high")),
    **{key: [] for key in ("harmed", "open", "obstacles")},
    **dict.fromkeys(("until", "about", "needs")),
    **dict.fromkeys(("margin", "unclear", "unreviewable"), 0),
    **dict.fromkeys(("onlyCollisions", "canStop"), True),
    "reachesGoal": False,
    "sentence": "This report is from before picks were reviewed.",
}


def to_format_2(report: Json) -> Json:
    for verdict in report["verdicts"]:
        _migrate_figures(verdict)
        _migrate_words(verdict)
        verdict["gain"] = _GAIN | (verdict.get("gain") or {})
        _add(verdict["card"], producer="typeagent", started=None, ended=None, result=None)
        for decision in verdict["decisions"]:
            _add(decision, criterion=None, since=None, resumes=False)
    report["moves"] = report.get("moves") or []
    return report


def _migrate_figures(verdict: Json) -> None:
    own, baseline = verdict["figures"], verdict["baseline"]
    theirs = baseline and baseline["figures"]
    if baseline:
        baseline["requests"] = theirs["requests"]
    if not verdict.get("rates"):  # the first release counted every repeat
        verdict["rates"] = [
            {"metric": name, "title": title, "rate": _at(own, path), "baseline": _at(theirs, path)}
            for name, (title, path) in _RATES.items()
        ]
    for rate in verdict["rates"]:
        _, path = _RATES.get(rate["metric"], (None, None))
        _add(rate, repeats=0, rated=None, withRepeats=path and _at(own, path)["value"])
    amounts = [
        {"metric": name, "title": title, "unit": unit}
        | {"value": _at(own, path), "baseline": _at(theirs, path)}
        for name, (title, unit, path) in _AMOUNTS.items()
    ]
    _add(verdict, requests=own["requests"], collisions=own["events"], amounts=amounts)
    read = (one["metric"] for one in verdict["criteria"] if one["metric"] in _RATES)
    verdict["mainMetric"] = verdict.get("mainMetric") or next(read, "collision-rate")
    for tester in verdict["byTester"]:
        figures = tester["figures"]
        _add(tester, requests=figures["requests"], events=figures["events"])
        if not tester.get("mainRate"):
            tester["mainRate"] = _at(figures, _RATES[verdict["mainMetric"]][1])


def _migrate_words(verdict: Json) -> None:
    for criterion in verdict["criteria"]:
        criterion["finding"] = criterion["detail"]
        if criterion["role"] == "abort" and criterion["state"] == "not-met":
            criterion["clear"] = True
    for missing in verdict["missing"]:
        message = missing["message"]
        why = message if message.startswith("p99") else message[:1].upper() + message[1:]
        _add(missing, cause=missing["kind"], why=f"{why}.", step="")
        missing["remedy"] = missing.get("remedy") or "data"


def _add(holder: Json, **values: object) -> None:
    holder.update(values | holder)


def _at(figures: Json | None, path: str) -> Any:
    return figures and reduce(lambda inner, key: inner[key], path.split("."), figures)
