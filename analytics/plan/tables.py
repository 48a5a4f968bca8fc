"""The tables of a plan file, as they are written, and what can be wrong with one's keys."""

import re
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from analytics.metrics.catalog import PLANNABLE
from analytics.plan.model import Status
from formats.spelling import nearest

T = TypeVar("T", bound=Struct)

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Count = Annotated[int, Meta(ge=1, le=10**9)]
Limit = Annotated[float, Meta(ge=0, le=10**9)] | Literal["baseline"] | None


class Fault(Exception):
    """What is wrong with one key of a table."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"key `{key}`: {cause}")


class PlanTable(Struct):
    format: Count
    experiments: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    criteria: dict[str, Any] = {}
    time_zone: Name = "UTC"
    deliberate_pairs: tuple[tuple[Name, Name], ...] = ()
    experiment_attribute: Name | None = None
    min_testers: Count = 2
    min_days: Count = 3


class CriterionTable(Struct):
    metric: str
    over: Limit = None
    under: Limit = None
    at_least: Limit = None
    at_most: Limit = None
    observed_on: Count | None = None
    description: Name | None = None
    margin: Annotated[float, Meta(ge=0, le=10**9)] | None = None


class GainTable(Struct):
    metric: str
    at_least: Annotated[float, Meta(ge=-100, le=100)] | None = None
    description: Name | None = None
    protect: tuple[Name, ...] = ()
    sampled: bool = False


class ExperimentTable(Struct):
    id: Name
    point: Name
    strategy: Name
    success: Annotated[tuple[Name, ...], Meta(min_length=1)]
    abort: tuple[Name, ...] = ()
    baseline: Name | None = None
    title: str = ""
    hypothesis: str = ""
    risk: Name | None = None
    status: Status = "planned"
    opt_in: tuple[str, ...] = ()
    rollback: tuple[str, ...] = ()
    min_testers: Count | None = None
    min_days: Count | None = None
    protect: tuple[Name, ...] = ()
    sampled: bool = False


_CHOICES = {"metric": PLANNABLE, "status": get_args(Status)}


def read_table(table: dict[str, Any], type_: type[T]) -> T:
    for key in table:
        if key not in type_.__struct_fields__:
            raise Fault(key, "unknown; " + suggestion(key, type_.__struct_fields__))
    for field in msgspec.structs.fields(type_):
        if field.required and field.name not in table:
            raise Fault(field.name, "missing")
    for key, choices in _CHOICES.items():
        if key in table and table[key] not in choices:
            raise Fault(key, f"{table[key]!r:.60} is not one of {', '.join(choices)}")
    try:
        return msgspec.convert(table, type_)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).rpartition(" - at `$.")
        key = re.split(r"[\[`]", path)[0]
        if type_ is CriterionTable and key in ("over", "under", "at_least", "at_most"):
            cause = f'{table[key]!r:.60} is neither a number from 0 up nor "baseline"'
        raise Fault(key, cause) from None


def suggestion(word: str, known: tuple[str, ...]) -> str:
    if meant := nearest(word, known):
        return f"did you mean `{meant}`?"
    return f"the choices are {', '.join(known) or 'none'}"
