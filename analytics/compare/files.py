"""Files as the sides of a comparison, and as its labels."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat, starmap
from pathlib import Path
from typing import NamedTuple

import polars as pl

from analytics.compare.outcomes import ANSWERS, answers_of
from analytics.compare.pairing import SIDE, Pairing, Side, conformed, pair, side_by_side
from analytics.review.labelling import Vocabulary, as_label, without_contradictions
from analytics.review.labels import Labels
from formats.errors import BadInput
from formats.labels import NONE, LabelRow
from formats.phrases import phrase_of
from formats.pick_files import (
    LABEL_ROWS,
    Columns,
    LabelFile,
    labels_beside,
    labels_in,
    labels_table,
    picks_in,
    picks_table,
)
from formats.records import Rejection
from formats.tables import Table, read_content

_SAID_WHERE = pl.format("{} in {}", "label", "source").str.join(", ")


class File(NamedTuple):
    side: Side
    table: Table | None = None  # where it is one, and so may have labels


def read_side(path: Path, name: str, columns: Columns) -> File:
    """The one place where a file becomes a side."""
    table = picks_table(read_content(path), str(path), columns)
    return File(_side(name, picks_in(table, columns)), table)


def pair_files(paths: Sequence[Path], columns: Columns) -> tuple[list[Pairing], list[Table]]:
    """The first against each of the others, or the columns of a single one. Also their tables."""
    if len(paths) == 1:
        return _pair_columns(paths[0], columns)
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    with ThreadPoolExecutor(2) as readers:
        old, *others = files = list(readers.map(read_side, paths, names, repeat(columns)))
    tables = [file.table for file in files if file.table]
    pairings = [pair(old.side, new.side) for new in others]
    for pairing, new in zip(pairings, others, strict=True):
        _check_paired(pairing, old.side, new.side)
    return pairings, tables


def _pair_columns(path: Path, columns: Columns) -> tuple[list[Pairing], list[Table]]:
    table = picks_table(read_content(path), str(path), columns)
    if not (columns.old and columns.new):
        raise table.refusal("is one file, so it needs a column for each side", "--old and --new")
    Columns(old=columns.old, new=columns.new).check_found([table])
    old, *others = (
        _side(name, picks_in(table, columns, name)) for name in (columns.old, *columns.new)
    )
    pairings = [
        Pairing(old.name, new.name, side_by_side(old.requests, new.requests)) for new in others
    ]
    _check_paired(pairings[0], Side(str(path), old.requests), old)
    return pairings, [table]


def _side(name: str, rows: pl.DataFrame) -> Side:
    return Side(name, conformed(rows.with_columns(phrase=phrases_of(rows["text"])), SIDE))


def _check_paired(pairing: Pairing, old: Side, new: Side) -> None:
    for side in (old, new):
        if side.requests.is_empty():
            raise BadInput(f"{side.name} holds no requests, so there is nothing to compare")
    if pairing.pairs.is_empty():
        first = [f"{side.name} has {_first_request(side)}" for side in (old, new)]
        raise BadInput(
            f"no request of {old.name} is in {new.name}. Rows pair by their text, which --text "
            f"names, and ids only tell repeats apart: {first[0]}, and {first[1]}"
        )


def _first_request(side: Side) -> str:
    text, id_ = side.requests.select("text", "id").row(0)
    return f"{text!r:.60}" if text else f"no text and the id {id_!r:.60}"


def phrases_of(texts: pl.Series) -> pl.Series:
    """`phrase_of` each, and null where that is empty. Plain ASCII needs no Python."""
    phrases = texts.str.to_lowercase().str.strip_chars_start(" ").str.strip_chars_end(".?! ")
    others = texts.str.contains("[^ -~]|  ").arg_true()
    if len(others):
        phrases.scatter(others, pl.Series(map(phrase_of, texts[others].to_list()), dtype=pl.String))
    return pl.select(pl.when(phrases != "").then(phrases)).to_series()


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
    return agreed.drop("source"), refused


def _answers_of_one(
    file: LabelFile, vocabulary: Vocabulary
) -> tuple[pl.DataFrame, list[Rejection]]:
    """Only the few phrases with several labels need their authors weighed."""
    agreed, contested = _split_contested(_with_meanings(file.rows, vocabulary), "action")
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
            options=pl.when(pl.col("meant_kind") == NONE).then("options"),
            phrase=phrases_of(rows["text"]),
        )
        .drop_nulls("phrase")
    )
