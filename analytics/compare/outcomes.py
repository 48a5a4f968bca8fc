"""What a label makes of two picks. This is the one place that says what is fixed or broken."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.review.labels import Standing
from formats.labels import NO_VALUE
from formats.routing import NOTHING
from formats.spelling import is_slip

# Small numbers, so that a million are counted in a moment. Those up to WAITING are unlabelled.
UNREVIEWABLE, WAITING, UNCLEAR, NEITHER, BROKEN, FIXED, BOTH_RIGHT = range(7)
Outcomes = NDArray[np.int8]

OutcomeName = Literal["unlabelled", "unclear", "neither", "broken", "fixed", "right"]
NAMES: tuple[OutcomeName, ...] = (
    *("unlabelled", "unlabelled"),
    *("unclear", "neither", "broken", "fixed", "right"),
)


class Answer(NamedTuple):
    """The label that stands for a phrase."""

    kind: str
    label: str  # the action's name, or else the kind
    options: Sequence[str] | None  # those that a `none` rejects. None for any action


ANSWERS = pl.Schema(
    {
        "phrase": pl.String(),
        "kind": pl.String(),
        "label": pl.String(),
        "options": pl.List(pl.String),
    }
)


def answer_of(standing: Standing | None) -> Answer | None:
    """A disputed phrase has none."""
    if standing is None or standing.disputed:
        return None
    return Answer(
        standing.kind, standing.action, standing.options if standing.kind == "none" else None
    )


def answers_of(standing: Mapping[str, Standing]) -> pl.DataFrame:
    rows = [(phrase, *answer) for phrase, own in standing.items() if (answer := answer_of(own))]
    return pl.DataFrame(rows, ANSWERS, orient="row")


def outcome_of(
    old: str,
    new: str,
    answer: Answer | None,
    key: Callable[[str], str],
    known: Container[str] | None = None,
) -> int:
    """`key` is the same for two names of one action. `known` has that of each real action."""
    if answer is None:
        return WAITING
    if answer.kind == "none":
        is_settled = all(_is_rejected(pick, answer.options, key) for pick in (old, new))
        return NEITHER if is_settled else WAITING
    if answer.kind not in ("action", "nothing"):
        return UNCLEAR
    if answer.kind == "nothing":
        old, new = (NOTHING if pick.casefold() in NO_VALUE else pick for pick in (old, new))
    meant = key(answer.label if answer.kind == "action" else NOTHING)
    if meant == key(new):
        return BOTH_RIGHT if meant == key(old) else FIXED
    if meant == key(old):
        return BROKEN
    is_unknown = answer.kind == "action" and known is not None and meant not in known
    # A misspelling of the old pick would hide a broken request.
    return WAITING if is_unknown and is_slip(answer.label, old or "nothing") else NEITHER


def _is_rejected(pick: str, options: Sequence[str] | None, key: Callable[[str], str]) -> bool:
    if options is None:
        return pick != NOTHING
    return key(pick or "nothing") in map(key, options)


def with_outcomes(
    pairs: pl.DataFrame,
    answers: pl.DataFrame,
    key: Callable[[str], str],
    known: Container[str] | None,
) -> pl.DataFrame:
    """Adds each pair's `label` and `outcome`. Pairs that are alike are judged once."""
    rows = pairs.join(answers, on="phrase", how="left", maintain_order="left")
    alike = pl.struct("old", "new", "kind", "label", pl.col("options").list.join("\n")).hash()
    rows = rows.with_columns(alike=pl.when(can_be_reviewed()).then(alike))
    distinct = (
        rows.select("alike", "old", "new", *Answer._fields).drop_nulls("alike").unique("alike")
    )
    outcomes = {
        alike: outcome_of(old, new, Answer(*answer) if answer[0] else None, key, known)
        for alike, old, new, *answer in distinct.iter_rows()
    }
    outcome = pl.col("alike").replace_strict(outcomes, default=UNREVIEWABLE, return_dtype=pl.Int8)
    return rows.select(*pairs.columns, "label", outcome=outcome)


def can_be_reviewed() -> pl.Expr:
    return pl.all_horizontal(pl.col("phrase", "old", "new").is_not_null())


def count(outcomes: Outcomes, *kinds: int) -> int:
    return sum(int(np.count_nonzero(outcomes == kind)) for kind in kinds)
