"""Commits Parquet files to a table's Delta log."""

import polars as pl
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from analytics.public.columns import TABLES, TYPES
from formats.times import now_ms
from queries.mirror.writing import TIMESTAMP, WHOLE

_PATIENCE = {"retry_timeout": "20s"}
# A commit would fail with its clean-up, so that is done apart.
_PROPERTIES = {
    "delta.enableExpiredLogCleanup": "false",
    "delta.logRetentionDuration": "interval 1 days",
}


def commit(mirror_url: str, name: str, files: list[AddAction]) -> DeltaTable:
    """Makes these the table's files, in one step. If they already are, it writes nothing."""
    url, partition_by = f"{mirror_url}/{name}", [] if name in WHOLE else ["date"]
    types = TYPES | {"timestamp": TIMESTAMP}
    columns = {column.name: types[column.type] for column in TABLES[name].columns}
    schema = Schema.from_arrow(pl.Schema(columns | dict.fromkeys(partition_by, pl.Date())))
    try:
        table = DeltaTable(url, storage_options=_PATIENCE)
    except TableNotFoundError:
        create_table_with_add_actions(
            url, schema, files, "error", partition_by, configuration=_PROPERTIES
        )
        return DeltaTable(url, storage_options=_PATIENCE)
    known = {field.name for field in table.schema().fields}
    if new_columns := [field for field in schema.fields if field.name not in known]:
        table.alter.add_columns(new_columns)
    held = set(table.get_add_actions()["path"].to_pylist())
    added = [file for file in files if file.path not in held]
    removed = [RemoveAction(path, True, now_ms()) for path in held - {file.path for file in files}]
    if added or removed:
        # On top of a commit that it has not seen, it could double a day's rows.
        alone = CommitProperties(max_commit_retries=0)
        actions: list[AddAction | RemoveAction] = [*added, *removed]
        table.create_write_transaction(
            actions, "append", table.schema(), partition_by, commit_properties=alone
        )
        table.update_incremental()
    return table
