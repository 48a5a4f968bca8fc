"""The best action for each exact set of candidates, by the labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from analytics.figures.rows import vote
from analytics.routes import Columns

Candidates = tuple[str, ...]  # distinct, and sorted

_candidates = pl.col("candidates").list.unique().list.sort()
_first_match = pl.coalesce("first_match", pl.col("candidates").list.first())
_CHOSEN: Columns = {"set": pl.List(pl.String), "fitted": pl.String}
_HELD_OUT: Columns = {"set": pl.List(pl.String), "phrase": pl.String, "by_others": pl.String}


@dataclass(frozen=True)
class Preferences:
    chosen: tuple[tuple[Candidates, str], ...] = ()
    # For each labelled phrase, what its set's other phrases choose. None where it has no others.
    held_out: tuple[tuple[Candidates, str, str | None], ...] = ()
    unfitted: int = 0  # colliding requests whose set has no preference

    def picks(self, routes: pl.DataFrame) -> pl.Series:
        """No phrase gets a pick that was fitted to it. Without a preference, nothing changes."""
        if not self.chosen:  # or it would be "no worse" for having done nothing
            return pl.repeat(None, len(routes), dtype=pl.String, eager=True)
        chosen = pl.DataFrame(self.chosen, _CHOSEN, orient="row")
        held_out = pl.DataFrame(self.held_out, _HELD_OUT, orient="row")
        rows = (
            routes.select("phrase", first_match=_first_match, set=_candidates)
            .join(chosen, on="set", how="left", maintain_order="left")
            .join(
                held_out.with_columns(is_held_out=True),
                on=["set", "phrase"],
                how="left",
                maintain_order="left",
            )
        )
        preferred = pl.when("is_held_out").then("by_others").otherwise("fitted")
        return rows.select(pl.coalesce(preferred, "first_match")).to_series()


def tally_sets(routes: pl.LazyFrame) -> pl.DataFrame:
    """What `fit` needs of the routes."""
    rows = routes.with_columns(set=_candidates, vote=vote()).filter(pl.col("set").list.len() > 1)
    return (
        rows.group_by("set", "phrase", first_match=_first_match)
        .agg(votes=pl.n_unique("vote"), requests=pl.len())
        .collect()
    )


def fit(sets: pl.DataFrame, meant: Mapping[str, str], key: Callable[[str], str]) -> Preferences:
    """`meant` has the action of each labelled phrase."""
    support = defaultdict[Candidates, dict[str, Counter[str]]](lambda: defaultdict(Counter))
    incumbency = defaultdict[Candidates, Counter[str]](Counter)
    requests = Counter[Candidates]()
    for names, phrase, first_match, votes, own_requests in sets.iter_rows():
        candidates = tuple(names)
        incumbency[candidates][first_match] += votes
        requests[candidates] += own_requests
        for action in candidates if phrase in meant else ():
            if key(action) == key(meant[phrase]):
                support[candidates][phrase][action] += votes

    chosen, held_out = [], []
    for candidates, by_phrase in sorted(support.items()):
        total = sum(by_phrase.values(), Counter[str]())
        chosen.append((candidates, _best(total, incumbency[candidates])))
        for phrase, own in sorted(by_phrase.items()):
            others = total - own
            pick = _best(others, incumbency[candidates]) if others else None
            held_out.append((candidates, phrase, pick))
    unfitted = sum(count for candidates, count in requests.items() if candidates not in support)
    return Preferences(tuple(chosen), tuple(held_out), unfitted)


def _best(votes: Counter[str], incumbency: Counter[str]) -> str:
    """A tie goes to the action that is taken most often today."""
    return min(votes, key=lambda action: (-votes[action], -incumbency[action], action))
