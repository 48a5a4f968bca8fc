"""Labels that a comparison is given in files, and that are not stored."""

from collections.abc import Sequence
from itertools import starmap
from pathlib import Path

import polars as pl

from analytics.compare.files import phrases_of
from analytics.compare.outcomes import ANSWERS, answers_of
from analytics.review.labelling import Vocabulary, as_label, without_contradictions
from analytics.review.labels import Labels
from formats.errors import BadInput
from formats.labels import NO_VALUE, LabelRow
from formats.pick_files import (
    LABEL_ROWS,
    Columns,
    LabelFile,
    labels_beside,
    labels_in,
    labels_table,
)
from formats.records import Rejection
from formats.spelling import letters_of
from formats.tables import Table, read_content

_FEWEST_NAMES = 3
_YES_OR_NO = {"0", "1", "true", "false", "yes", "no", "y", "n", "correct", "incorrect", "wrong"}
_SAID_WHERE = pl.format("{} in {}", "label", "source").str.join(", ")


def read_label_files(
    paths: Sequence[Path], beside: Sequence[Table], columns: Columns
) -> list[LabelFile]:
    """The files of labels, and the label columns of files of picks."""
    tables = [labels_table(read_content(path), str(path), columns) for path in paths]
    columns.check_found([*beside, *tables])
    found = [labels_beside(table, columns) for table in beside]
    return [*(labels_in(table, columns) for table in tables), *filter(None, found)]


def answers_in(
    files: Sequence[LabelFile], vocabulary: Vocabulary
) -> tuple[pl.DataFrame, list[str]]:
    """ANSWERS, and a message for each row that is refused."""
    answers, refused = [ANSWERS.to_frame().with_columns(source=pl.lit(""))], []
    for file in files:
        own, rejections = _answers_of_one(file, vocabulary)
        answers.append(own.with_columns(source=pl.lit(file.source)))
        refused += [f"{file.source}:{row.line}: {row.reason}" for row in rejections]
    agreed, contested = _split_contested(pl.concat(answers), "label")
    for phrase, said in contested.group_by("phrase").agg(_SAID_WHERE).sort("phrase").iter_rows():
        refused.append(f"the labels of {phrase!r:.80} contradict each other: {said}")
    _check_names(agreed, vocabulary)
    return agreed.drop("source"), refused


def _check_names(answers: pl.DataFrame, vocabulary: Vocabulary) -> None:
    """Under labels that name actions in another way, any router would seem to break nothing."""
    named = answers.filter(kind="action")["label"].unique().sort()
    is_telling = len(named) >= _FEWEST_NAMES or _YES_OR_NO & set(named.str.to_lowercase())
    if is_telling and vocabulary.actions and vocabulary.actions.isdisjoint(named):
        labels, picks = (", ".join(names[:3]) for names in (named, sorted(vocabulary.actions)))
        raise BadInput(
            f"no label is the name of an action that is picked. The labels have {labels}, and the "
            f"picks have {picks}. Use the same names, or name the column with --label"
        )
    picked = {letters_of(name): name for name in sorted(vocabulary.actions)}
    for name in named:
        if name not in vocabulary.actions and (alike := picked.get(letters_of(name))):
            raise BadInput(
                f"the labels have {name!r:.80} where the picks have {alike!r:.80}. "
                "Use the same names"
            )


def _answers_of_one(
    file: LabelFile, vocabulary: Vocabulary
) -> tuple[pl.DataFrame, list[Rejection]]:
    """Only the few phrases with several labels need their authors weighed."""
    meant = _with_meanings(answered(file.rows, vocabulary), vocabulary)
    agreed, contested = _split_contested(meant, "action")
    rows = starmap(LabelRow, contested.select(LABEL_ROWS.names()).rows())
    last_words, contradictions = without_contradictions(rows)
    labels = Labels().plus(as_label(row, file.source, 0) for row in last_words)
    answers = agreed.rename({"action": "label"}).select(ANSWERS.names())
    rejections = sorted([*file.rejections, *contradictions], key=lambda row: row.line)
    return pl.concat([answers, answers_of(labels.standing)]), rejections


def _split_contested(rows: pl.DataFrame, label: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row of each phrase whose rows agree, and all rows of the others."""
    said = pl.struct("phrase", "kind", pl.col(label).str.to_lowercase()).hash()
    distinct = rows.filter(said.is_first_distinct())
    is_repeated = distinct["phrase"].hash().is_duplicated()
    phrases = distinct["phrase"].filter(is_repeated).implode()
    return distinct.filter(~is_repeated), rows.filter(pl.col("phrase").is_in(phrases))


def answered(rows: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """Of LABEL_ROWS. A word for an empty cell is no answer, unless it is an action's name."""
    blanks = [word for word in NO_VALUE if not vocabulary.spelling(word)]
    is_blank = pl.col("action").str.to_lowercase().is_in(blanks)
    return rows.filter(~is_blank | pl.col("kind").eq_missing("action"))


def _with_meanings(rows: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    typed = rows.select("action", "kind").unique()
    meanings = pl.DataFrame(
        [vocabulary.meaning(*row) for row in typed.iter_rows()],
        {"meant_kind": pl.String, "meant": pl.String},
        orient="row",
    )
    return (
        rows.join(typed.hstack(meanings), on=typed.columns, nulls_equal=True, maintain_order="left")
        .with_columns(
            action="meant",
            kind="meant_kind",
            options=pl.when(pl.col("meant_kind") == "none").then("options"),
            phrase=phrases_of(rows["text"]),
        )
        .drop_nulls("phrase")
    )
