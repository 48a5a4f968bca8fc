"""What else is told of a replayed strategy: its divergence, its caveats and a better order."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from analytics.compare.ordering import Tie, best_order, held_out
from analytics.compare.outcomes import BROKEN, FIXED, Answer, answer_of, answers_of, outcome_of
from analytics.compare.preferences import Preferences, fit, tally_sets
from analytics.compare.results import Suggestion
from analytics.compare.selection import Selection, replayed, with_a_choice, with_agents
from analytics.facts.tables import Facts
from analytics.review.labels import Labels
from analytics.routes import diverged, misrouted
from analytics.stats.rates import Rate, rate
from formats.spelling import did_you_mean
from formats.text_format import counted

_REPLAYED_ON = ("producer", "point", "collided", "candidates", "scores", "candidate_details")
_LEADS = {FIXED: 1, BROKEN: -1}


def divergence_of(facts: Facts, selection: Selection) -> Rate:
    """Of collisions, as in the summary."""
    own = selection.narrow(facts)
    events = with_a_choice(own, own.collisions)
    if selection.strategy:
        rows = events.select(*_REPLAYED_ON, "chosen", "first_match", "phrase").collect()
        events = replayed(own, rows, selection).lazy()
    hits, of = events.select(hits=diverged().sum(), of=diverged().count()).collect().row(0)
    return rate(hits, of, "collisions with both picks")


def caveats_of(facts: Facts, selection: Selection) -> list[str]:
    if selection.strategy is None:
        return []
    own, planned = selection.narrow(facts), facts.plan.find(selection.experiment or "")
    seen = own.collisions.select("producer", "point").unique().collect().rows()
    if not seen and (point := selection.kind or (planned and planned.point)):
        seen = [(facts.producer(None, point).name, point)]
    found = [
        caveat
        for name in sorted({name for name, _ in seen})
        for caveat in facts.producer(name).caveats(
            selection.strategy, [point for producer, point in seen if producer == name]
        )
    ]
    return [*found, *_unknown_agents(own, selection), *_how_fitted(selection.preferences)]


def fitted(
    facts: Facts, selection: Selection, labels: Labels, given: tuple[tuple[str, str], ...] = ()
) -> Selection:
    """With its preferences. `given` are phrases with their actions, which outrank the labels."""
    own = selection.narrow(facts)
    routes = with_a_choice(own, own.routes)
    stored = answers_of(labels.standing).filter(kind="action").select("phrase", "label")
    key = facts.action_key(routes.select("producer").unique().collect()["producer"])
    preferences = fit(tally_sets(routes), dict([*stored.iter_rows(), *given]), key)
    return replace(selection, preferences=preferences)


def _how_fitted(preferences: Preferences | None) -> Iterator[str]:
    if preferences is None:
        return
    if not preferences.chosen:
        yield (
            "No label names a candidate here, so nothing was fitted. To get some, review an "
            "experiment or a replay whose picks differ, or run `tiebreak label`."
        )
        return
    sets, phrases = len(preferences.chosen), len({row[1] for row in preferences.held_out})
    yield (
        f"Fitted to {counted(phrases, 'labelled phrase')}, for {counted(sets, 'set')} of "
        "candidates. Each phrase is scored on what the others prefer."
    )
    if preferences.unfitted:
        requests = counted(preferences.unfitted, "request")
        yield f"There is no preference for {requests}: first-match's pick counts there."


def _unknown_agents(facts: Facts, selection: Selection) -> Iterator[str]:
    if not selection.priority:
        return
    lists = facts.collisions.select("producer", "candidates").unique().collect()
    agents = tuple(with_agents(facts, lists)["agents"].explode().drop_nulls().unique().sort())
    for name in (name for name in selection.priority if agents and name not in agents):
        hint = did_you_mean(name, agents)
        yield f"No candidate is of an agent named {name}, so its place changes nothing.{hint}"


def better_order(
    facts: Facts, selection: Selection, labels: Labels, key: Callable[[str], str]
) -> Suggestion | None:
    """None unless it beats both first-match and the replayed strategy, on the same evidence."""
    if selection.strategy is None:
        return None
    own = selection.narrow(facts)
    routes = with_a_choice(own, own.routes).filter("collided").with_columns(liked=_liked(own))
    rows = routes.select(*_REPLAYED_ON, "chosen", "first_match", "phrase", "liked").collect()
    rows = replayed(own, rows, selection).rename({"chosen": "shown"})
    rows = replayed(
        own, rows.with_columns(chosen="shown"), Selection(strategy="priority")
    ).drop_nulls("first_match")
    is_known = pl.col("phrase").is_in(list(labels.standing)) | pl.col("liked").is_not_null()
    if rows.filter(is_known).is_empty():
        return None
    tie = pl.struct("producer", "candidates", "first_match", "chosen").hash()
    rows = rows.with_columns(tie=tie)
    ties = _ties(own, rows)

    on_screen = 0
    known = rows.filter(is_known).group_by("tie", "phrase", "liked", "shown").len()
    for number, phrase, liked, shown, requests in known.iter_rows():
        is_labelled = phrase in labels.standing
        answer = (
            answer_of(labels.standing[phrase]) if is_labelled else Answer("action", liked, None)
        )
        found = ties[number]
        for pick in {*found.picks.values(), shown} - {None}:
            lead = requests * _LEADS.get(outcome_of(found.first_match, pick, answer, key), 0)
            # Requests without text may well be repeats of each other.
            found.leads[phrase or str(number)][pick] += lead
            on_screen += lead if pick == shown else 0

    phrases = {phrase for found in ties.values() for phrase in found.leads}
    lead = held_out(list(ties.values()), phrases)
    order = best_order(list(ties.values()), phrases)
    is_shown = (selection.strategy, selection.priority) == ("priority", order)
    if is_shown or lead <= max(on_screen, 0):
        return None
    return Suggestion(priority=list(order), held_out=lead, on_screen=on_screen)


def _liked(facts: Facts) -> pl.Expr:
    """The action that the user wanted, as far as a rating or their own pick shows it."""
    candidates, chosen = pl.col("candidates").list.unique(), pl.col("chosen")
    others = candidates.list.set_difference(pl.concat_list(chosen))
    is_own_pick = facts.by_producer(lambda producer: producer.is_users_pick())
    return (
        pl.when(misrouted())
        .then(pl.when(others.list.len() == 1).then(others.list.first()))
        .when((pl.col("rating") == "up") | is_own_pick)
        .then(chosen)
    )


def _ties(facts: Facts, rows: pl.DataFrame) -> dict[int, Tie]:
    alike = rows.group_by("tie").agg(
        pl.first("producer", "candidates", "first_match", "chosen"), routes=pl.len()
    )
    ties = {}
    for row in with_agents(facts, alike).iter_rows(named=True):
        picks = dict(zip(row["agents"][::-1], row["candidates"][::-1], strict=True))
        picks |= {None: row["chosen"]} if row["chosen"] else {}
        ties[row["tie"]] = Tie(picks, row["first_match"], row["routes"])
    return ties
