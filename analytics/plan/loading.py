"""Reads a plan file, and names everything that is wrong with it."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import msgspec

from analytics.metrics.catalog import METRICS, RATES, VETO
from analytics.metrics.model import ManualMetric, MeasuredMetric, Metric, RateMetric, RatioMetric
from analytics.plan.model import (
    BASELINE,
    MARGIN,
    Basis,
    Comparison,
    Criterion,
    Plan,
    PlannedExperiment,
)
from analytics.plan.tables import (
    CriterionTable,
    ExperimentTable,
    Fault,
    PlanTable,
    read_table,
    suggestion,
)
from formats.errors import BadInput, TooLarge
from formats.limits import MIB
from formats.routing import ROUTER, STATIC, TYPEAGENT, UNTAGGED, experiment_of

FORMAT_VERSION = 1
PLAN_BYTES = MIB

_COMPARISONS: dict[str, Comparison] = {
    "over": "over",
    "under": "under",
    "at_least": "at-least",
    "at_most": "at-most",
}
_TEMPLATES = {TYPEAGENT: "built_in.toml", ROUTER: "router.toml"}
_NOT_ZONES = {"localtime", "Factory"}  # files among the system's zones that polars refuses
_VETO = Criterion("veto", VETO, "manual")


def built_in_plan(producer: str = TYPEAGENT) -> str:
    return files("analytics.plan").joinpath(_TEMPLATES[producer]).read_text("utf-8")


def load_plan(path: Path | None) -> Plan:
    """The built-in plan where there is no path."""
    if path is None:
        return parse_plan(built_in_plan(), "the built-in plan")
    try:
        with path.open("rb") as file:
            content = file.read(PLAN_BYTES + 1)
        if len(content) > PLAN_BYTES:
            raise TooLarge(f"{path}: a plan is at most 1 MiB")
        return parse_plan(content.decode("utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise BadInput(f"{path}: the plan is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise BadInput(f"{path}: cannot read the plan: {error.strerror}") from None


def parse_plan(text: str, source: str) -> Plan:
    try:
        top = _top_table(tomllib.loads(text))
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
            experiments.append(_experiment(table, top, criteria, Plan(tuple(experiments))))
    if problems:
        raise BadInput("\n".join(problems))
    return Plan(tuple(experiments), top.time_zone, top.deliberate_pairs)


def _top_table(document: dict[str, Any]) -> PlanTable:
    version = document.get("format")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Fault("format", f"this Tiebreak reads up to {FORMAT_VERSION}; upgrade Tiebreak")
    top = read_table(document, PlanTable)
    if top.time_zone != "UTC" and top.time_zone not in available_timezones() - _NOT_ZONES:
        raise Fault("time_zone", f"{top.time_zone!r} is not an IANA name such as Europe/Paris")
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
    table = read_table(written, CriterionTable)
    metric, keys = METRICS[table.metric], [key for key in _COMPARISONS if key in written]
    if not isinstance(metric, MeasuredMetric):
        if extra := [key for key in written if key not in ("metric", "description")]:
            raise Fault(extra[0], f"{metric.name} takes no limit or sample")
        basis: Basis = "manual" if isinstance(metric, ManualMetric) else "proven"
        return Criterion(name, metric, basis, description=table.description)
    if len(keys) > 1:
        raise Fault(keys[1], f"a criterion has one limit, and this one has `{keys[0]}` already")
    if not keys and table.observed_on is None:
        raise Fault("over", "missing; give over, under, at_least, at_most or observed_on")
    if isinstance(metric, RatioMetric) and table.observed_on is None:
        cause = f"missing; {metric.name} has no interval, so it cannot be proven"
        raise Fault("observed_on", cause)
    comparison = limit = None
    if keys:
        comparison, limit = _COMPARISONS[keys[0]], getattr(table, keys[0])
        _check_limit(keys[0], limit, metric)
    if table.margin is not None:
        if limit != BASELINE or table.observed_on:
            raise Fault("margin", 'only a proven criterion whose limit is "baseline" has one')
        _check_limit("margin", table.margin, metric)
    sample = table.observed_on or (1 if metric.unit == "count" else None)
    return Criterion(
        name,
        metric,
        "observed" if sample else "proven",
        comparison,
        limit,
        sample,
        table.description,
        table.margin or MARGIN,
    )


def _check_limit(key: str, limit: float | str, metric: Metric) -> None:
    if isinstance(limit, str):
        if not isinstance(metric, RateMetric):
            rates = ", ".join(each.name for each in RATES)
            raise Fault(key, f"only {rates} can be compared with the baseline")
    elif metric.unit == "share" and limit > 1:
        advice = f"write {limit:g}% as {limit / 100:g}"
        raise Fault(key, f"{metric.name} is a share from 0 to 1; {advice}")


def _experiment(
    written: dict[str, Any], top: PlanTable, criteria: Mapping[str, Criterion], earlier: Plan
) -> PlannedExperiment:
    table = read_table(written, ExperimentTable)
    _check_id(table.id, earlier)
    success, abort = (_criteria(table, key, top, criteria) for key in ("success", "abort"))
    if not any(each.metric is VETO for each in abort):
        abort += (_VETO,)  # a veto that was recorded must never be ignored
    resolved: dict[str, Any] = {
        "baseline": _baseline(table, top),
        "min_testers": table.min_testers or top.min_testers,
        "min_days": table.min_days or top.min_days,
        "success": success,
        "abort": abort,
    }
    return PlannedExperiment(**msgspec.structs.asdict(table) | resolved)


def _check_id(id_: str, earlier: Plan) -> None:
    if earlier.find(id_):
        raise Fault("id", "an earlier experiment has it, if letter case is ignored")
    if id_.casefold() == UNTAGGED:
        raise Fault("id", "it is the name for events without a tag")
    if experiment_of(id_) != id_:
        raise Fault("id", "no tag can match it: tags lose outer spaces, quotes and a final date")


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
        if table.point == STATIC and metric.per_request:
            raise Fault(key, f"{each.id} reads {metric.name}, which static does not have")
        if isinstance(metric, ManualMetric) and metric.role != key:
            raise Fault(key, f"{each.id} is a {metric.name}, which belongs in the other list")
        if key == "abort" and isinstance(metric, MeasuredMetric) and each.comparison is None:
            raise Fault(key, f"{each.id} has no limit, so it would abort on any {metric.name}")
    return own
