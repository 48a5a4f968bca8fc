"""What is set side by side, and by which rules. The CLI, the API and the pages all ask this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import polars as pl

from analytics.compare.comparison import Comparison
from analytics.compare.details import best_first, in_detail, label_notes
from analytics.compare.gain import Judgement
from analytics.compare.planned import rules_of
from analytics.compare.queue import Review
from analytics.compare.replays import better_order, caveats_of, divergence_of, fitted
from analytics.compare.results import Compared, Comparisons, Rules
from analytics.compare.selection import Selection, experiments_to_compare, has_routes_at
from analytics.compare.stored import own_pairing, pairing_between
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.names import names_seen
from analytics.plan.model import PlannedExperiment
from analytics.review.labels import Labels, read_labels
from analytics.review.recent import ask_recent
from analytics.verdicts.decisions import run_of
from formats.errors import BadInput
from formats.times import to_datetime
from store.decisions import read_decisions
from store.imports import imported
from store.protocol import Store

Goal = Literal["better", "no-worse"]


@dataclass(frozen=True)
class Overrides:
    """Of the plan's rules, or of the usual ones."""

    margin: float | None = None  # in points
    goal: Goal | None = None
    protect: tuple[str, ...] = ()
    sampled: bool = False

    def applied_to(self, rules: Rules) -> Rules:
        margin = rules.margin if self.margin is None else self.margin / 100
        is_no_worse = self.goal == "no-worse" or (self.goal is None and rules.at_least < 0)
        at_least = -margin if is_no_worse else max(rules.at_least, 0)
        protected = (name.strip() for names in self.protect for name in names.split(","))
        protect = tuple(dict.fromkeys(filter(None, (*rules.protect, *protected))))
        return replace(
            rules,
            margin=margin,
            at_least=at_least,
            protect=protect,
            sampled=rules.sampled or self.sampled,
        )


@dataclass(frozen=True)
class Question:
    """About stored routes."""

    selection: Selection = field(default_factory=Selection)
    others: tuple[str, ...] = ()  # experiments to hold against the selection's
    overrides: Overrides = Overrides()


class Contender(NamedTuple):
    comparison: Comparison
    rules: Rules
    selection: Selection | None = None  # where it is one experiment's own picks, or a replay


@dataclass(frozen=True)
class Sides:
    workspace: Workspace
    contenders: Sequence[Contender]
    of_files: Sequence[Store] = ()  # stores that hold files of records for the while

    def labels(self) -> Labels:
        return read_labels(self.workspace)

    def review(self) -> Review:
        labels = self.labels()
        judgements = [_judged(contender, labels) for contender in self.contenders]
        return Review(judgements, labels, self.of_files or [self.workspace.store])

    def compared(self) -> Comparisons:
        labels = self.labels()
        result = best_first(self._in_detail(contender, labels) for contender in self.contenders)
        comparisons = [contender.comparison for contender in self.contenders]
        result.comparisons[0].notes += label_notes(comparisons, labels)
        return result

    def _in_detail(self, contender: Contender, labels: Labels) -> Compared:
        result, selection = in_detail(_judged(contender, labels), labels), contender.selection
        if selection is not None:
            ask, key = self.workspace.ask, contender.comparison.pairing.key
            result.kind = selection.kind
            result.since = None if selection.since is None else to_datetime(selection.since)
            result.divergence = ask(divergence_of, selection)
            if contender.comparison.given.is_empty():  # the search knows only stored labels
                result.suggestion = ask(better_order, selection, labels, key)
            result.notes += ask(caveats_of, selection)
        return result


def against_one(comparisons: Sequence[Comparison], overrides: Overrides) -> list[Contender]:
    """Several new sides with the same old one."""
    rules = overrides.applied_to(Rules(new_sides=len(comparisons)))
    return [Contender(comparison, rules) for comparison in comparisons]


def stored_sides(
    workspace: Workspace, question: Question, *, recent: bool = False, most: int | None = 12
) -> Sides:
    """Where no experiment is named, it takes the `most` latest in which picks differ.

    With `recent`, a large store may be taken as it was a minute ago.
    """
    ask = (lambda *asked: ask_recent(workspace, *asked)) if recent else workspace.ask

    def as_planned(own: Selection, planned: PlannedExperiment) -> Selection:
        """As its verdict has it."""
        started = run_of(planned, read_decisions(workspace.store)).started_at
        point = planned.point if ask(has_routes_at, planned.id, planned.point) else None
        since = started if own.since is None else own.since
        own = replace(own, experiment=planned.id, since=since)
        return own if own.kind or not point else replace(own, kind=point, kind_is_planned=True)

    question = with_defaults(workspace, question)
    selection = question.selection
    if question.others:
        if selection.strategy or not selection.experiment:
            raise BadInput("name the old experiment and the new ones, or one and a strategy")
        files = {workspace.plan.spelling(name) for name in imported(workspace.store)}
        names = map(workspace.plan.spelling, question.others)
        comparisons = [ask(_between, selection, name, name in files) for name in names]
        return Sides(workspace, against_one(comparisons, question.overrides))
    selections = [selection]
    if not (selection.experiment or selection.strategy):
        differing = ask(experiments_to_compare)[:most]
        selections = [replace(selection, experiment=name) for name in differing] or selections
    contenders = []
    for own in selections:
        planned = None if own.strategy else workspace.plan.find(own.experiment or "")
        own = as_planned(own, planned) if planned else own
        if own.strategy == "preferences":
            own = ask(fitted, own, read_labels(workspace))
        comparison, baseline = ask(_own, own), None
        if planned and planned.baseline and comparison.pairing.without_old_pick[0]:
            baseline = ask(_own, as_planned(Selection(), workspace.plan.require(planned.baseline)))
        rules = question.overrides.applied_to(rules_of(planned, baseline) if planned else Rules())
        contenders.append(Contender(comparison, rules, own))
    return Sides(workspace, contenders)


def with_defaults(workspace: Workspace, question: Question) -> Question:
    """Where nothing is named and no route has two picks, it is about the last two files."""
    selection = question.selection
    is_open = not (selection.experiment or selection.strategy or question.others)
    if not is_open or workspace.ask(experiments_to_compare):
        return question
    known = {name.casefold() for name in workspace.ask(names_seen, "experiment")}
    match [name for name in imported(workspace.store) if name.casefold() in known]:
        case [*_, old, new]:
            return replace(question, selection=replace(selection, experiment=old), others=(new,))
    return question


def with_given(sides: Sides, given: pl.DataFrame) -> Sides:
    """With the answers of files of labels."""
    contenders, ask = [], sides.workspace.ask
    for comparison, rules, selection in sides.contenders:
        if selection and selection.preferences:
            actions = tuple(given.filter(kind="action").select("phrase", "label").iter_rows())
            selection = ask(fitted, selection, sides.labels(), actions)
            comparison = ask(_own, selection)
        contenders.append(Contender(Comparison(comparison.pairing, given), rules, selection))
    return replace(sides, contenders=contenders)


def _judged(contender: Contender, labels: Labels) -> Judgement:
    return Judgement(contender.comparison, contender.comparison.labelled(labels), contender.rules)


def _own(facts: Facts, selection: Selection) -> Comparison:
    return Comparison(own_pairing(facts, selection))


def _between(facts: Facts, old: Selection, new: str, is_whole: bool) -> Comparison:
    return Comparison(pairing_between(facts, old, replace(old, experiment=new), is_whole))
