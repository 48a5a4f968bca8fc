"""`import FILE --experiment NAME`: the files that `compare` reads, stored for a team to review."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from xxhash import xxh3_128

from analytics.compare.label_files import answered
from analytics.facts.workspace import Workspace
from analytics.review.labelling import Vocabulary, store_labels
from formats.cleaning import clean_text
from formats.errors import BadInput
from formats.labels import WORDS
from formats.pick_files import Columns, labels_beside, picks_in, picks_table
from formats.records import Decoded, Rejection
from formats.routing import experiment_of
from formats.tables import Table, read_content
from ingest.intake import Outcome, line_error, take, uploader_name
from ingest.picks import holds_records, records_in, routes_of
from store.imports import note_import
from tiebreak.cli.common import login_name, opened_workspace


def import_picks(paths: Sequence[Path], name: str, tester: str | None, columns: Columns) -> Outcome:
    """A table that cannot be read whole stores nothing, since a lost row would pass for a pick."""
    if experiment_of(clean_text(name)) != name:
        raise BadInput("an experiment's name has no outer spaces or quotes, and no date at its end")
    contents = {str(path): read_content(path) for path in paths}
    records = {source: content for source, content in contents.items() if holds_records(content)}
    tables = [picks_table(contents[one], one, columns) for one in contents if one not in records]
    columns.check_found(tables)
    picks = [picks_in(table, columns) for table in tables]
    batches = [(one, batch) for one in records for batch in _records(records[one], one, name)]

    digest, outcome = xxh3_128(), Outcome()
    for part in (*records.values(), *(rows.write_csv().encode() for rows in picks)):
        digest.update(part)
    with opened_workspace() as workspace:
        time = note_import(workspace.store, name, digest.hexdigest())
        if picks:
            rows = pl.concat(picks, how="vertical_relaxed")
            batches += ((tables[0].source, batch) for batch in routes_of(rows, name, time))
        for source, batch in batches:
            outcome.add(take(workspace.store, batch, uploader_name(tester), source))
        for table, rows in zip(tables, picks, strict=True):
            outcome.add(_store_labels(workspace, table, rows["pick"], columns, tester))
    return outcome


def _records(content: bytes, source: str, experiment: str) -> list[Decoded]:
    try:
        return list(records_in(content, experiment))
    except BadInput as error:
        raise BadInput(f"{source} {error}") from None


def _store_labels(
    workspace: Workspace, table: Table, picks: pl.Series, columns: Columns, tester: str | None
) -> Outcome:
    """Those of its label column, if it has one. The outcome has only their rejections."""
    if (labels := labels_beside(table, columns)) is None:
        return Outcome()
    picked = Vocabulary(filter(None, picks.unique()))
    labels = labels._replace(rows=answered(labels.rows, picked))
    named = labels.rows["action"].filter(~labels.rows["action"].str.to_lowercase().is_in([*WORDS]))
    vocabulary = Vocabulary({*picked.actions, *named.unique()})
    stored = store_labels(workspace, vocabulary, labels.listed(), tester or login_name())
    errors = (Rejection(error.reason, line=error.line) for error in stored.errors)
    return Outcome(
        rejected=stored.rejected, errors=[line_error(error, table.source) for error in errors]
    )
