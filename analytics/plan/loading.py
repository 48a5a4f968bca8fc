"""Reads a plan file, and names everything that is wrong with it."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from zoneinfo import available_timezones

import msgspec

from analytics.metrics.catalog import (
    COST,
    FAILURE_RATE,
    GAIN,
    METRICS,
    MISROUTE_RATE,
    NO_ACTION,
    P99,
    RATES,
    TOKENS,
    VETO,
)
from analytics.metrics.model import ManualMetric, MeasuredMetric, Metric, RateMetric, RatioMetric
from analytics.plan.model import (
    BASELINE,
    Comparison,
    Criterion,
    Plan,
    PlannedExperiment,
)
from analytics.plan.tables import (
    CriterionTable,
    ExperimentTable,
    Fault,
    GainTable,
    PlanTable,
    read_table,
    suggestion,
)
from formats.errors import BadInput, TiebreakError
from formats.routing import UNTAGGED, experiment_of

FORMAT_VERSION = 1

_COMPARISONS: dict[str, Comparison] = {
    "over": "over",
    "under": "under",
    "at_least": "at-least",
    "at_most": "at-most",
}
_WITH_A_BASELINE = (*RATES, P99, COST, TOKENS)
_MEAN_SAMPLE = 30  # on which a cost is observed, unless the plan gives another
_NOT_ZONES = {"localtime", "Factory"}  # files among the system's zones that polars refuses
_VETO = Criterion("veto", VETO, "manual")


class NewerPlan(TiebreakError):
    """It may be right, so nothing replaces it."""


def parse_plan(text: str, source: str, startup_points: Collection[str]) -> Plan:
    try:
        top = _top_table(tomllib.loads(text), source)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{source}: not valid TOML: {error}") from None
    except Fault as fault:
        raise BadInput(f"{source}: {fault}") from None

    problems: list[str] = []

    @contextmanager
    def checking(place: str) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            problems.append(f"{source}: {place}: {fault}")

    criteria: dict[str, Criterion] = {}
    for name, table in top.criteria.items():
        with checking(f"criterion {name}{_users(name, top)}"):
            criteria[name] = _criterion(name, table)
    experiments: list[PlannedExperiment] = []
    for number, table in enumerate(top.experiments, 1):
        with checking(f"experiment {table.get('id') or f'number {number}'}"):
            experiments.append(
                _experiment(table, top, criteria, Plan(tuple(experiments)), startup_points)
            )
    if problems:
        raise BadInput("\n".join(problems))
    return Plan(tuple(experiments), top.time_zone, top.deliberate_pairs, top.experiment_attribute)


def _top_table(document: dict[str, Any], source: str) -> PlanTable:
    version = document.get("format")
    if isinstance(version, int) and version > FORMAT_VERSION:
        cause = f"this Tiebreak reads up to {FORMAT_VERSION}; upgrade Tiebreak"
        raise NewerPlan(f"{source}: {Fault('format', cause)}")
    top = read_table(document, PlanTable)
    if top.time_zone != "UTC":
        zones = {zone.casefold(): zone for zone in available_timezones() - _NOT_ZONES}
        if (zone := zones.get(top.time_zone.strip().casefold())) is None:
            raise Fault("time_zone", f"{top.time_zone!r} is not an IANA name such as Europe/Paris")
        top.time_zone = zone
    return top


def _users(criterion: str, top: PlanTable) -> str:
    ids = [
        str(table.get("id"))
        for table in top.experiments
        for names in (table.get("success"), table.get("abort"))
        if isinstance(names, list) and criterion in names
    ]
    return f" (of {', '.join(ids)})" if ids else ""


def _criterion(name: str, written: object) -> Criterion:
    if not isinstance(written, dict):
        raise Fault(name, 'expected a table, such as { metric = "p99-ms", over = 50 }')
    if written.get("metric") == GAIN.name:
        return _gain(name, read_table(written, GainTable))
    table = read_table(written, CriterionTable)
    metric, keys = METRICS[table.metric], [key for key in _COMPARISONS if key in written]
    if not isinstance(metric, MeasuredMetric):
        if extra := [key for key in written if key not in ("metric", "description")]:
            raise Fault(extra[0], f"{metric.name} takes no limit or sample")
        return Criterion(name, metric, "manual", description=table.description)
    if len(keys) > 1:
        raise Fault(keys[1], f"a criterion has one limit, and this one has `{keys[0]}` already")
    if not keys and table.observed_on is None:
        raise Fault("over", "missing; give over, under, at_least, at_most or observed_on")
    if isinstance(metric, RatioMetric) and metric.unit == "share" and table.observed_on is None:
        cause = f"missing; {metric.name} has no interval, so it cannot be proven"
        raise Fault("observed_on", cause)
    comparison = limit = None
    if keys:
        comparison, limit = _COMPARISONS[keys[0]], getattr(table, keys[0])
        _check_limit(keys[0], limit, metric)
    sample = table.observed_on or {"count": 1, "usd": _MEAN_SAMPLE, "tokens": _MEAN_SAMPLE}.get(
        metric.unit
    )
    return Criterion(
        name,
        metric,
        "observed" if sample else "proven",
        comparison,
        limit,
        sample,
        table.description,
        _margin(table, metric, comparison, limit),
    )


def _gain(name: str, table: GainTable) -> Criterion:
    if table.at_least is not None and abs(table.at_least) >= 0.5:
        advice = f"write {table.at_least:g} points as {table.at_least / 100:g}"
        raise Fault("at_least", f"a gain is a share; {advice}")
    return Criterion(
        name,
        GAIN,
        "proven",
        None if table.at_least is None else "at-least",
        table.at_least,
        description=table.description,
        protect=table.protect,
        sampled=table.sampled,
    )


def _margin(
    table: CriterionTable, metric: MeasuredMetric, comparison: Comparison | None, limit: object
) -> float:
    if table.margin is None:
        # A goal to be quicker or cheaper than the baseline has no slack unless it is given some.
        has_slack = comparison in ("over", "at-least") or isinstance(metric, RateMetric)
        return metric.margin if has_slack else 0
    if limit != BASELINE:
        raise Fault("margin", 'only a criterion whose limit is "baseline" has one')
    if isinstance(metric, RateMetric) and table.observed_on:
        raise Fault("margin", "a rate that is observed has none")
    if isinstance(metric, RateMetric) and not table.margin:
        raise Fault("margin", "no sample can rule out all harm to a rate; give one above 0")
    _check_limit("margin", table.margin, metric)
    return table.margin


def _check_limit(key: str, limit: float | str, metric: Metric) -> None:
    if isinstance(limit, str):
        if metric not in _WITH_A_BASELINE:
            names = ", ".join(each.name for each in _WITH_A_BASELINE)
            raise Fault(key, f"only {names} can be compared with the baseline")
    elif metric.unit == "share" and limit > 1:
        advice = f"write {limit:g}% as {limit / 100:g}"
        raise Fault(key, f"{metric.name} is a share from 0 to 1; {advice}")


def _experiment(
    written: dict[str, Any],
    top: PlanTable,
    criteria: Mapping[str, Criterion],
    earlier: Plan,
    startup_points: Collection[str],
) -> PlannedExperiment:
    table = read_table(written, ExperimentTable)
    _check_id(table.id, earlier, top)
    success, abort = (_criteria(table, key, top, criteria) for key in ("success", "abort"))
    for key, own in (("success", success), ("abort", abort)):
        for each in own if table.point in startup_points else ():
            if each.metric.per_request:
                cause = f"{each.id} reads {each.metric.name}, which {table.point} does not have"
                raise Fault(key, cause)
    if not any(each.metric is VETO for each in abort):
        abort += (_VETO,)  # a veto that was recorded must never be ignored
    resolved: dict[str, Any] = {
        "baseline": _baseline(table, top),
        "min_testers": table.min_testers or top.min_testers,
        "min_days": table.min_days or top.min_days,
        "protect": (*table.protect, *(name for one in success + abort for name in one.protect)),
        "sampled": table.sampled or any(criterion.sampled for criterion in success + abort),
        "success": success,
        "abort": abort,
        "watched": _unguarded(abort) if table.baseline else (),
    }
    return PlannedExperiment(**msgspec.structs.asdict(table) | resolved)


def _unguarded(guardrails: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
    guarded = {guardrail.metric for guardrail in guardrails if guardrail.rises}
    return tuple(
        Criterion(metric.name, metric, "proven", "over", BASELINE, margin=metric.margin)
        for metric in (MISROUTE_RATE, FAILURE_RATE, P99, NO_ACTION)
        if metric not in guarded
    )


def _check_id(id_: str, earlier: Plan, top: PlanTable) -> None:
    if earlier.find(id_):
        raise Fault("id", "an earlier experiment has it, if letter case is ignored")
    if id_.casefold() == UNTAGGED:
        raise Fault("id", "it is the name for events without a tag")
    # A span's attribute is taken as it is, since a date is what tells two models apart.
    if experiment_of(id_) != id_ and not top.experiment_attribute:
        raise Fault(
            "id",
            "no tag can match it: tags lose outer spaces, quotes and a final date. "
            "For traces, set `experiment_attribute`",
        )


def _baseline(table: ExperimentTable, top: PlanTable) -> str | None:
    if table.baseline is None:
        return None
    others = {str(each.get("id")).casefold(): each for each in top.experiments}
    del others[table.id.casefold()]
    if (found := others.get(table.baseline.casefold())) is None:
        raise Fault("baseline", f"{table.baseline!r} is not another experiment of this plan")
    if found.get("point") != table.point:
        cause = f"{table.baseline} measures {found.get('point')}, and this `point` is {table.point}"
        raise Fault("baseline", cause)
    return str(found.get("id"))


def _criteria(
    table: ExperimentTable, key: str, top: PlanTable, criteria: Mapping[str, Criterion]
) -> tuple[Criterion, ...]:
    names = dict.fromkeys(getattr(table, key))
    for name in names:
        if name not in top.criteria:
            raise Fault(
                key, f"no criterion is named {name!r}; {suggestion(name, (*top.criteria,))}"
            )
    own = tuple(criteria[name] for name in names if name in criteria)  # others have been reported
    for each in own:
        if each.limit == BASELINE and table.baseline is None:
            raise Fault("baseline", f"missing, and criterion {each.id} compares with it")
        metric = each.metric
        if isinstance(metric, ManualMetric) and metric.role != key:
            raise Fault(key, f"{each.id} is a {metric.name}, which belongs in the other list")
        if key == "abort" and metric is GAIN and each.limit is not None:
            raise Fault(key, f"{each.id} has `at_least`, which makes a gain a goal")
        if key == "abort" and isinstance(metric, MeasuredMetric) and each.comparison is None:
            raise Fault(key, f"{each.id} has no limit, so it would abort on any {metric.name}")
    return own
