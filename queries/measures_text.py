"""Measures as one table of text."""

from collections.abc import Callable

from analytics.figures.measures import Group, Groups, Ratio
from analytics.metrics.wording import Unit, quantity
from analytics.stats.rates import Rate
from queries.figures import UNKNOWN, milliseconds, percent


def _share(rate: Rate | None) -> str:
    return percent(rate.value if rate else None)


def _misroutes(group: Group) -> str:
    """Unrated is unknown, however many requests there were."""
    return _share(group.misroutes) if group.rated else UNKNOWN


def _mean(ratio: Ratio | None, unit: Unit) -> str:
    return UNKNOWN if ratio is None or ratio.value is None else quantity(ratio.value, unit)


_COLUMNS: dict[str, Callable[[Group], str]] = {
    "Requests": lambda group: f"{group.requests:,}",
    "Collide": lambda group: _share(group.collision_rate),
    "Diverge": lambda group: _share(group.divergence),
    "Misrouted": _misroutes,
    "Rated": lambda group: f"{group.rated:,}" if group.rated else UNKNOWN,
    "Failed": lambda group: _share(group.failures),
    "p50": lambda group: milliseconds(group.request_latency_ms.p50),
    "p99": lambda group: milliseconds(group.request_latency_ms.p99),
    "Overhead": lambda group: _mean(group.overhead, "share"),
    "Cost": lambda group: _mean(group.cost, "usd"),
    "Tokens": lambda group: _mean(group.tokens, "tokens"),
    "Resolved": lambda group: _share(group.clarify.resolved),
    "Loops": lambda group: f"{group.clarify.loops:,}" if group.clarify.requests else UNKNOWN,
}


def measures_table(result: Groups) -> tuple[list[str], list[tuple[str, ...]]]:
    """Its headings and rows. A measure that no row has is left out."""
    groups = result.groups
    keys = {"Experiment": [group.experiment for group in groups]}
    if result.by != "point":
        keys[result.by.capitalize()] = [group.group for group in groups]
    keys["Point"] = [group.point or UNKNOWN for group in groups]
    figures = {f">{name}": list(map(text_of, groups)) for name, text_of in _COLUMNS.items()}
    columns = keys | {name: cells for name, cells in figures.items() if set(cells) != {UNKNOWN}}
    return list(columns), list(zip(*columns.values(), strict=True))


def what_is_needed(result: Groups) -> list[str]:
    needs = dict.fromkeys(group.collision_rate.needs for group in result.groups if group.point)
    return [f"A collision rate that is not shown needs {text}." for text in needs if text]
