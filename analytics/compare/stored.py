"""Stored routes as the sides of a comparison."""

from dataclasses import replace
from functools import partial

import polars as pl

from analytics.compare.pairing import PAIRS, SIDE, Pairing, Side, conformed, pair
from analytics.compare.results import LeftOut
from analytics.compare.selection import Selection, replayed, with_a_choice
from analytics.compare.shadows import unshadowed, with_served
from analytics.compare.votes import count_votes, silent_people
from analytics.facts.tables import Facts
from formats.routing import FIRST_MATCH

Points = tuple[tuple[str, str], ...]  # experiments, each with the one point that is compared

SERVED = "what was served"
_ROWS_AT_ONCE = 300_000

# Routes of different kinds never share a vote, so that one kind can be left out afterwards.
_KINDS = ("experiment", "point", "stated")
_READ = (
    *("id", "producer", "experiment", "point", "day", "time", "request_id", "user", "session"),
    *("voter", "tester", "anonymous", "phrase", "chosen", "first_match", "states_first_match"),
    "shadow",
)
_SHOWN = ("text", "candidates")
_MEASURED = {
    "elapsed_ms": "elapsed_ms",
    "cost": "cost_usd",
    "tokens": "tokens",
}  # and their names there
_REPLAYED_ON = ("scores", "collided", "candidate_details")


def own_pairing(facts: Facts, selection: Selection) -> Pairing:
    """The picks that were made, or would be, against the incumbent's for the same routes."""
    own = selection.narrow(facts)
    tallies = (_tally(_picks(days, selection, shown=True)) for days in own.in_parts(_ROWS_AT_ONCE))
    pairing = _pairing(own, selection, pl.concat(tallies))
    if not selection.kind_is_planned:
        return pairing
    everywhere = replace(selection, kind=None).narrow(facts)
    points = ((selection.experiment, selection.kind),)
    return _with_other_points(pairing, everywhere.daily(_tally_elsewhere, points))


def planned_pairings(runs: Facts, points: Points) -> dict[str, Pairing]:
    """The same for each experiment at its point, from days that are kept. They have no text."""
    tally = runs.daily(_tally_at, points)
    parts = tally.partition_by("experiment", as_dict=True)
    elsewhere, pairings = runs.daily(_tally_elsewhere, points), {}
    for id_, point in points:
        own = _pairing(runs.of(id_), Selection(id_, kind=point), parts.get((id_,), tally.clear()))
        pairings[id_] = _with_other_points(own, elsewhere.filter(experiment=id_))
    return pairings


def pairing_between(
    facts: Facts, old: Selection, new: Selection, new_is_whole: bool = False
) -> Pairing:
    """One experiment's routes against another's routes of the same requests."""
    sides = [side_of(one.narrow(facts), one.new_name) for one in (old, new)]
    return pair(sides[0], replace(sides[1], is_whole=new_is_whole))


def side_of(facts: Facts, name: str) -> Side:
    routes = _with_a_pick(facts)
    rows = routes.select(*_READ, *_SHOWN, "trace_id", "note", pick="chosen", **_MEASURED).collect()
    gaps = tuple(rows.drop_nulls(["trace_id", "note"])["note"].unique().sort())
    key = facts.action_key(rows["producer"].unique())
    return Side(name, conformed(_as_requests(rows), SIDE), is_whole=False, key=key, gaps=gaps)


def _with_a_pick(facts: Facts) -> pl.LazyFrame:
    is_pick = facts.by_producer(lambda producer: producer.is_pick())
    return with_a_choice(facts, facts.routes).filter(is_pick)


def _tally_at(facts: Facts, points: Points) -> pl.DataFrame:
    return _tally(_picks(facts.where(_is_at(points)), Selection(), shown=False))


def _tally_elsewhere(facts: Facts, points: Points) -> pl.DataFrame:
    picks = _picks(facts.where(~_is_at(points)), Selection(), shown=False)
    departing = (pl.col("old") != pl.col("new")).sum()
    return picks.group_by("day", "experiment").agg(routes=pl.len(), departing=departing)


def _is_at(points: Points) -> pl.Expr:
    """Null for an experiment that has none."""
    return pl.col("point") == pl.col("experiment").replace_strict(dict(points), default=None)


def _with_other_points(pairing: Pairing, elsewhere: pl.DataFrame) -> Pairing:
    counts = {
        "other_points": elsewhere["routes"].sum(),
        "differing_at_other_points": elsewhere["departing"].sum(),
    }
    return replace(pairing, left_out=pairing.left_out.model_copy(update=counts))


def _picks(facts: Facts, selection: Selection, *, shown: bool) -> pl.DataFrame:
    """Each route's `old` and `new`, and whether the old is `stated`, and not just listed first."""
    measured = _MEASURED | {"trace_id": "trace_id"} if shown and not selection.strategy else {}
    if selection.strategy is None:
        of_new = {f"new_{name}": column for name, column in measured.items()}
        rows = _with_a_pick(facts).select(*_READ, *(_SHOWN if shown else ()), **of_new).collect()
    else:
        rows = with_a_choice(facts, facts.routes).select(*_READ, *_SHOWN, *_REPLAYED_ON).collect()
        rows = replayed(facts, rows, selection)
    old = pl.coalesce("served", "first_match")
    return _as_requests(with_served(facts, rows, measured)).with_columns(
        old=old,
        new="chosen",
        stated=pl.col("served_in").is_not_null() | pl.col("states_first_match"),
        no_old_pick=old.is_null(),
        # Other than that, a pick that is not known counts against the new side.
        no_new_pick=old.is_not_null() & pl.col("chosen").is_null() & bool(selection.strategy),
    )


def _as_requests(routes: pl.DataFrame) -> pl.DataFrame:
    # A route without text is a vote of its own, so its `user` only tells who never sends any.
    is_silent = pl.col("phrase").is_null() & ~pl.col("anonymous")
    user = pl.when(is_silent).then("tester").otherwise("voter")
    return routes.with_columns(id="request_id", user=user)


def _compared(picks: pl.DataFrame) -> pl.DataFrame:
    own = picks.filter(~pl.col("no_old_pick"), ~pl.col("no_new_pick"))
    return own.select(name for name in (*_KINDS, *PAIRS) if name in own)


def _tally(picks: pl.DataFrame) -> pl.DataFrame:
    """The rows of `count_votes`, and rows that count the `routes` of each kind."""
    counts = picks.group_by("day", *_KINDS, "producer", "shadow", "served_in").agg(
        pl.sum("no_old_pick", "no_new_pick"),
        routes=pl.len(),
        departing=(pl.col("old") != pl.col("new")).sum(),
        first_served=pl.min("served_at"),
    )
    return pl.concat([count_votes(_compared(picks), _KINDS), counts], how="diagonal")


def _pairing(facts: Facts, selection: Selection, tally: pl.DataFrame) -> Pairing:
    counts = tally.drop_nulls("routes")
    twins = counts.drop_nulls("served_in")
    is_kept = _has_an_incumbent(counts)
    kept, others = counts.filter(is_kept), counts.filter(~is_kept)
    if len(twins):  # the served routes are the old side
        others = others.filter(pl.col("shadow") | (pl.col("departing") > 0))
    votes = tally.filter(pl.col("routes").is_null(), is_kept)

    silent = silent_people(votes, partial(_people_with_text, facts))
    producers = [facts.producer(name) for name in counts["producer"].unique()]
    left_out = LeftOut(
        only_old=unshadowed(facts, twins) if len(twins) else 0,
        no_old_pick=int(kept["no_old_pick"].sum()) + int(others["routes"].sum()),
        no_new_pick=kept["no_new_pick"].sum(),
    )

    def read_pairs() -> pl.DataFrame:
        parts = (_picks(days, selection, shown=True) for days in facts.in_parts(_ROWS_AT_ONCE))
        kept = (_compared(picks).filter(is_kept).drop("candidates") for picks in parts)
        return pl.concat(conformed(pairs, PAIRS) for pairs in kept)

    pairing = Pairing(
        old=SERVED if len(twins) else FIRST_MATCH,
        new=selection.new_name,
        votes=votes,
        read_pairs=read_pairs,
        left_out=left_out,
        key=facts.action_key(producer.name for producer in producers),
        only_collisions=any(producer.works_in_steps for producer in producers),
        without_old_pick=(int(counts["no_old_pick"].sum()), int(counts["routes"].sum())),
    )
    return pairing.without(silent)


def _has_an_incumbent(counts: pl.DataFrame) -> pl.Expr:
    """A router that lists its own best candidate first is never compared with itself."""
    if len(shadowed := counts.drop_nulls("served_in")["experiment"]):
        return pl.col("stated") | ~pl.col("experiment").is_in(shadowed.implode())
    return pl.lit(counts["stated"].any() or bool(counts["departing"].sum()))


def _people_with_text(facts: Facts) -> pl.Series:
    return facts.daily(_tally_people_with_text)["tester"].cast(pl.String)


def _tally_people_with_text(facts: Facts) -> pl.DataFrame:
    people = facts.routes.drop_nulls("phrase").select("day", "experiment", "tester").unique()
    return people.cast({"tester": pl.Categorical}).collect()
