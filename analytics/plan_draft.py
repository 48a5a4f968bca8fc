"""Drafts a plan for the experiments that the data has, with the criteria that it can settle."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.metrics import catalog
from analytics.plan.model import Plan
from analytics.plan_files import built_in_plan
from formats.errors import BadInput
from formats.routing import FIRST_MATCH, UNTAGGED, experiment_of

_MOST_SEEN, _MOST_DRAFTED = 1000, 20  # tags are free text

_USUAL_BASELINES = {"control", "baseline", "before", "old", "current", "stable", "production"}
_KEEP_DATES = 'experiment_attribute = "tiebreak.experiment" # so that an id may end in a date\n'
_SIGN_OFF = {"metric": "sign-off", "description": "Sign-off that it is fit to serve"}

# How many of an experiment's routes have each of these.
_FIELDS = {
    "shadows": pl.col("shadow"),
    "departing": pl.col("diverged"),
    "old_picks": pl.col("shadow") | pl.col("states_first_match") | pl.col("diverged"),
    "texts": pl.col("phrase").is_not_null(),
    "users": pl.col("user").is_not_null(),
    "ratings": catalog.rated(),
    "ends": catalog.FAILURE_RATE.counts,
    "delays": catalog.P99.counts,
}
# The guardrails against a baseline, with the field that each reads.
_ON_OUTCOMES = {
    "more-misroutes": ("ratings", catalog.MISROUTE_RATE),
    "more-failures": ("ends", catalog.FAILURE_RATE),
}
_ON_ROUTES = {"slower": ("delays", catalog.P99)}


class Seen(NamedTuple):
    """An experiment at its busiest point."""

    id: str
    point: str
    strategy: str
    first_day: int
    routes: int
    having: Mapping[str, int]  # by the names of `_FIELDS`

    @property
    def is_shadow(self) -> bool:
        return self.having["shadows"] == self.routes

    @property
    def signs_of_a_baseline(self) -> tuple[bool, bool]:
        is_named_so = self.id.casefold() in _USUAL_BASELINES
        return is_named_so, self.strategy == FIRST_MATCH and not self.having["departing"]


class Drafted(NamedTuple):
    seen: Seen
    baseline: str | None
    success: list[str]
    abort: list[str]
    notes: list[str]  # they become comments, so they hold no user's text


def _tally_fields(facts: Facts) -> pl.DataFrame:
    routers = [producer.name for producer in facts.source.producers if not producer.works_in_steps]
    return (
        facts.routes.filter(pl.col("producer").is_in(routers))
        .group_by("day", "experiment", "point", "strategy")
        .agg(routes=pl.len(), **{name: has.sum() for name, has in _FIELDS.items()})
        .collect()
    )


def experiments_seen(facts: Facts) -> list[Seen]:
    """Those of routers that a plan could name, the busiest first."""
    tag = pl.col("experiment").str.to_lowercase()
    experiments = (
        facts.daily(_tally_fields)
        .filter(tag != UNTAGGED)
        .with_columns(uses=pl.sum("routes").over("experiment", "point", "strategy"))
        .group_by("point", tag=tag)
        .agg(
            pl.col("experiment", "strategy").sort_by("uses", "experiment", "strategy").last(),
            pl.sum("routes", *_FIELDS),
            first_day=pl.min("day").to_physical(),
        )
        .sort("routes", "tag", "point", descending=[True, False, False])
        .unique("tag", keep="first", maintain_order=True)
    )
    rows = experiments.head(_MOST_SEEN).select(
        "experiment", "point", "strategy", "first_day", "routes", pl.struct(*_FIELDS)
    )
    return [Seen(*row) for row in rows.iter_rows()]


def draft(seen: Sequence[Seen], plan: Plan, baseline: str | None = None) -> list[Drafted]:
    """Those that the plan lacks. `baseline` names the router that serves today."""
    new = [one for one in seen if not plan.find(one.id)][:_MOST_DRAFTED]
    named = [one for one in new if one.id.casefold() == (baseline or "").casefold()]
    if baseline and not named:
        raise BadInput(f"the data has no experiment {baseline!r:.80} to add as a baseline")
    compared = {planned.baseline for planned in plan.experiments}
    unguarded = {planned.id for planned in plan.experiments if not planned.is_guarded}
    drafted = []
    for point in dict.fromkeys(one.point for one in new):
        here = [one for one in seen if one.point == point]
        settled = [one for one in here if one in named] or [
            one for one in here if one.id in compared
        ]
        eligible = [one for one in here if one in new or one.id in unguarded]
        incumbent, is_sure = (settled[0], True) if settled else _guess_baseline(eligible)
        if incumbent and incumbent in new:
            drafted.append(_as_baseline(incumbent, is_sure))
        drafted += [_against(incumbent, one) for one in here if one in new and one != incumbent]
    return drafted


def _guess_baseline(arms: Sequence[Seen]) -> tuple[Seen | None, bool]:
    """And whether that is more than a guess."""
    served = [one for one in arms if not one.is_shadow]
    if not served:
        return None, False
    served.sort(key=lambda one: (one.signs_of_a_baseline, -one.first_day, one.routes), reverse=True)
    best, *others = served
    if others:
        return best, best.signs_of_a_baseline > others[0].signs_of_a_baseline
    if any(best.signs_of_a_baseline) or len(arms) > 1:
        return best, True
    return None if best.having["departing"] else best, False


def _as_baseline(own: Seen, is_sure: bool) -> Drafted:
    if is_sure:
        return Drafted(own, None, ["measured"], [], ["The baseline: the router that serves today."])
    guess = "Taken for the baseline, as the oldest. That is a guess, so it needs a sign-off."
    return Drafted(own, None, ["measured", "signed-off"], [], [guess])


def _against(baseline: Seen | None, own: Seen) -> Drafted:
    arms = [own, baseline] if baseline else [own]

    def is_recorded(field: str) -> bool:
        """In either arm: one that has gone silent must be held, not excused."""
        return any(arm.having[field] for arm in arms)

    success, abort, notes = ["measured"], [], []
    if not own.having["old_picks"]:
        notes.append("No gain: its routes have no old pick, in `firstMatch` or beside a shadow.")
    elif not is_recorded("texts"):
        notes.append("No gain: its routes have no `text` to review.")
    else:
        success, abort = ["better"], ["worse"]

    guardrails = _ON_ROUTES if own.is_shadow else _ON_OUTCOMES | _ON_ROUTES
    if own.is_shadow:
        notes.append("No guardrail on outcomes: it is a shadow, so nothing comes of its picks.")
    if baseline is None:
        notes.append("No baseline: give the routes of today's router an `experiment` of their own.")
        guardrails = {}
    for name, (field, metric) in guardrails.items():
        if is_recorded(field):
            abort.append(name)
        else:
            notes.append(f"No `{name}`: that takes {metric.needs}.")

    picks_go_unjudged = set(abort) <= set(_ON_ROUTES)
    serves_unwatched = baseline is None and not own.is_shadow
    if picks_go_unjudged or serves_unwatched:
        success.append("signed-off")
        notes.append("So the data cannot show that it is safe, and it needs a sign-off.")
    return Drafted(own, baseline and baseline.id, success, abort, notes)


def new_plan(facts: Facts, baseline: str | None = None) -> str:
    """The example, where the data has no experiment."""
    drafted = draft(experiments_seen(facts), Plan(()), baseline)
    return with_experiments(heading(facts.plan), drafted) if drafted else built_in_plan("router")


def heading(plan: Plan) -> str:
    """The example without its experiments. It reads the data as the plan does."""
    text = built_in_plan("router").partition("[[experiments]]")[0]
    settings = {"time_zone": plan.time_zone, "experiment_attribute": plan.experiment_attribute}
    own = "\n".join(_lines({key: value for key, value in settings.items() if value}))
    lines = text.splitlines()
    return "\n".join(own if line.startswith("time_zone") else line for line in lines)


def with_experiments(text: str, drafted: Sequence[Drafted]) -> str:
    """Appends them, with the criteria that the plan lacks."""
    plan = tomllib.loads(text)
    usual = tomllib.loads(built_in_plan("router"))["criteria"] | {"signed-off": _SIGN_OFF}
    own, tables, names = plan.get("criteria", {}), [], {}
    for name in dict.fromkeys(name for one in drafted for name in one.success + one.abort):
        names[name] = name
        while names[name] in own and not _alike(own[names[name]], usual[name]):
            names[name] += "-2"
        if names[name] not in own:
            tables.append([f"[criteria.{names[name]}]", *_lines(usual[name])])
    for seen, baseline, success, abort, notes in drafted:
        keys = {"id": seen.id, "point": seen.point, "strategy": seen.strategy, "baseline": baseline}
        lists = {"success": [*map(names.get, success)], "abort": [*map(names.get, abort)]}
        given = {key: value for key, value in (keys | lists).items() if value}
        tables.append([*(f"# {note}" for note in notes), "[[experiments]]", *_lines(given)])
    has_dates = any(experiment_of(one.seen.id) != one.seen.id for one in drafted)
    if has_dates and "experiment_attribute" not in plan:
        text = _KEEP_DATES + text
    return "\n\n".join([text.rstrip(), *map("\n".join, tables)]) + "\n"


def _alike(own: Mapping[str, Any], usual: Mapping[str, Any]) -> bool:
    """A team's own margin or description does not make it another criterion."""
    return all(own.get(key) == usual.get(key) for key in ("metric", "over", "at_least"))


def _lines(table: Mapping[str, object]) -> Iterator[str]:
    for key, value in table.items():
        # JSON's strings and lists are TOML's too, but for this one character.
        written = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        yield f"{key} = {written}"
