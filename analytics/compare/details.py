"""All that a comparison shows: its gain, and what to fix."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from analytics.compare import wording
from analytics.compare.comparison import Comparison
from analytics.compare.gain import Judgement, change_of
from analytics.compare.outcomes import BOTH_RIGHT, BROKEN, FIXED, NEITHER, WAITING, answers_of
from analytics.compare.results import (
    Compared,
    Comparisons,
    Expense,
    ModelsView,
    Move,
    OldAndNew,
    SharedMistake,
    pick_name,
)
from analytics.compare.size import size_of
from analytics.review.labels import Labels, Standing
from analytics.stats.rates import PLACES, rate
from formats.spelling import is_slip
from formats.text_format import counted

_LISTED = 200
_SLIPS_NAMED = 5
_BEST_FIRST = ("better", "no-worse", "undecided", "worse")

_outcome = pl.col("outcome")


def best_first(results: Iterable[Compared]) -> Comparisons:
    return Comparisons(comparisons=sorted(results, key=_rank))


def _rank(result: Compared) -> tuple[int, float]:
    return _BEST_FIRST.index(result.gain.verdict), -(result.gain.change.value or 0)


def in_detail(judgement: Judgement, labels: Labels) -> Compared:
    comparison = judgement.comparison
    pairing, pairs = comparison.pairing, comparison.pairing.read_pairs()
    differing = comparison.differing.with_columns(outcome=judgement.labelled.outcomes)
    has_labels = bool(labels.standing) or not comparison.given.is_empty()
    picks = pairs.select("text", "phrase", "old", "new")
    answered = comparison.answered(picks if has_labels else picks.clear(), labels.standing)
    moves = _moves(differing)
    tied = [phrase for phrase, label in labels.standing.items() if label.disputed]
    disputed = differing.filter(_outcome == WAITING, pl.col("phrase").is_in(tied))["phrase"]
    result = Compared(
        old=pairing.old,
        new=pairing.new,
        gain=judgement.gain,
        accuracy=_accuracy(answered),
        actions=judgement.actions,
        moves=[Move(**row) for row in moves.head(_LISTED).iter_rows(named=True)],
        move_count=len(moves),
        both_wrong=_both_wrong(answered),
        expenses=list(_expenses(pairs)),
        models=[
            view
            for model, guesses in labels.of_models.items()
            if (view := _models_view(judgement, labels, model, guesses))
        ],
        lacking=pairs["lacking"].sum(),
        disputed=disputed.n_unique(),
        left_out=pairing.left_out,
        notes=[],
    )
    result.notes += [*_notes(result), *pairing.gaps]
    return result


def _moves(differing: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    return (
        differing.group_by("old", "new")
        .agg(
            requests=pl.len(),
            fixed=(_outcome == FIXED).sum(),
            broken=(_outcome == BROKEN).sum(),
            unlabelled=(_outcome <= WAITING).sum(),
            example=pl.coalesce(text.filter(_outcome == BROKEN).first(), text.drop_nulls().first()),
        )
        .sort("broken", "requests", "old", "new", descending=[True, True, False, False])
        .with_columns(pick_name(pl.col("old", "new")))
    )


def _accuracy(answered: pl.DataFrame) -> OldAndNew | None:
    outcomes = answered["outcome"]
    if outcomes.is_empty() or (outcomes <= WAITING).any():
        return None
    old, new = (outcomes.is_in([BOTH_RIGHT, own]).sum() / len(outcomes) for own in (BROKEN, FIXED))
    return OldAndNew(old=round(old, PLACES), new=round(new, PLACES))


def _both_wrong(answered: pl.DataFrame) -> list[SharedMistake]:
    mistakes = (
        answered.filter(_outcome == NEITHER)
        .group_by("label", "old", "new")
        .agg(requests=pl.len(), example=pl.min("text"))
        .sort("requests", "label", "old", "new", descending=[True, False, False, False])
        .with_columns(pick_name(pl.col("old", "new")))
    )
    return [SharedMistake(**row) for row in mistakes.head(_LISTED).iter_rows(named=True)]


def _expenses(pairs: pl.DataFrame) -> Iterator[Expense]:
    measures = {
        "p50-ms": ("elapsed_ms", pl.all().quantile(0.5, "equiprobable")),
        "p99-ms": ("elapsed_ms", pl.all().quantile(0.99, "equiprobable")),
        "cost": ("cost", pl.all().mean()),
        "tokens": ("tokens", pl.all().mean()),
    }
    for measure, (column, summary) in measures.items():
        both = pairs.select(old=f"old_{column}", new=f"new_{column}").drop_nulls()
        if len(both):
            yield Expense(
                measure=measure, requests=len(both), **both.select(summary).row(0, named=True)
            )


def _models_view(
    judgement: Judgement, labels: Labels, model: str, guesses: Mapping[str, Standing]
) -> ModelsView | None:
    comparison, labelled = judgement.comparison, judgement.labelled
    picks = comparison.differing.select("phrase", "old", "new")
    guessed = comparison.answered(picks, guesses)["outcome"].to_numpy()
    outcomes = labelled.outcomes.copy()
    outcomes[outcomes == WAITING] = guessed[outcomes == WAITING]
    size = size_of(comparison, labelled._replace(outcomes=outcomes), judgement.rules)

    own = answers_of(guesses).join(picks, on="phrase", how="semi")
    if own.is_empty():
        return None
    people = pl.concat([comparison.given, answers_of(labels.standing)])
    agree = _agreements(own, people.unique("phrase", keep="first"), comparison)
    agreement = rate(sum(agree), len(agree), "labels that people gave to the same phrases")
    return ModelsView(
        model=model, verdict=size.verdict, change=change_of(size), agreement=agreement
    )


def _agreements(some: pl.DataFrame, others: pl.DataFrame, comparison: Comparison) -> list[bool]:
    """For each phrase that both have an answer for, whether it is the same."""
    both = some.join(others, on="phrase").select("kind", "label", "kind_right", "label_right")
    key = comparison.pairing.key
    return [
        kind == other_kind and key(label) == key(other_label)
        for kind, label, other_kind, other_label in both.iter_rows()
    ]


def _notes(result: Compared) -> Iterator[str]:
    if result.lacking:
        lacking = counted(result.lacking, "request")
        yield f"{result.new} lacks {lacking}, for which it counts as doing nothing."
    if result.gain.requests.compared:
        yield from wording.left_out_notes(result.left_out, result.old, result.new)
    else:
        yield wording.what_would_compare(result.left_out, result.old, result.new)
    if result.disputed:
        phrases = counted(result.disputed, "phrase")
        yield f"Reviewers disagree on {phrases}, which another's answer would settle."


def label_notes(comparisons: Sequence[Comparison], labels: Labels) -> Iterator[str]:
    """What may be amiss in a file of labels, or in the stored labels of the differing phrases."""
    first = comparisons[0]
    given, key = first.given, first.pairing.key
    if given.is_empty() and not labels.standing:
        return
    stored = answers_of(
        {said: own for said, own in labels.standing.items() if said in first.place_of}
    )
    used = pl.concat([given, stored.join(given, on="phrase", how="anti")])
    named = used.filter(kind="action")["label"]
    known = {key(name) for comparison in comparisons for name in comparison.actions}
    unknown = named.filter(named.is_in([name for name in named.unique() if key(name) not in known]))
    if len(unknown):
        yield (
            f"No side ever picks the action of {counted(len(unknown), 'label')}, such as "
            f"{unknown.mode().sort()[0]}. Write `nothing` where no action should be taken."
        )
        yield from _slips(first, used.filter(pl.col("label").is_in(unknown.implode())))
    if given.is_empty():
        return
    if vague := len(given.filter(pl.col("kind") == "none", pl.col("options").is_null())):
        yield (
            f"`none`, in {counted(vague, 'label')}, says only that the picked actions are wrong. "
            f"Write `nothing` where no action should be taken."
        )
    if overruled := _agreements(given, answers_of(labels.standing), comparisons[0]).count(False):
        yield f"The file's labels are used in place of {counted(overruled, 'stored label')}."


def _slips(comparison: Comparison, unknown: pl.DataFrame) -> Iterator[str]:
    """Of answers whose actions no side picks."""
    picks = comparison.differing.select("phrase", "old").drop_nulls().join(unknown, on="phrase")
    pairs = picks.select("label", pick_name(pl.col("old"))).unique().sort("label", "old").rows()
    for label, old in [pair for pair in pairs if is_slip(*pair)][:_SLIPS_NAMED]:
        yield (
            f"{label} may be a slip for {old}, so it is no label where that was picked. "
            "Correct it, or write `none` if another action is meant."
        )
