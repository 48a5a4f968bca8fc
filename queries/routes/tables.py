"""The public tables and the named queries."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from analytics.facts.workspace import Workspace
from analytics.public.columns import Tables, find_table, list_tables
from analytics.public.tables import Scope, public_tables, scope_of
from queries.export import MEDIA_TYPES, Format, write_table
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.sql.runner import (
    DEFAULT_ROWS,
    MOST_ROWS,
    NamedQueries,
    Rows,
    fetch,
    find_query,
    list_queries,
    select,
    tables_in,
)

router = APIRouter(tags=["Tables"])

_ScopeOf = Callable[[Collection[str]], Scope]  # from the tables' names

_CHUNK_BYTES = 1 << 20
_DOWNLOAD: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
}


def _scope(workspace: CurrentWorkspace, window: Window, experiment: str | None = None) -> _ScopeOf:
    return lambda names: scope_of(workspace, names, experiment, *window)


CurrentScope = Annotated[_ScopeOf, Depends(_scope)]


@router.get("/v1/tables")
def get_tables() -> Tables:
    """The tables that can be queried and exported, with their columns."""
    return list_tables()


@router.get("/v1/tables/{name}/export", **_DOWNLOAD)
def export_table(
    name: str, workspace: CurrentWorkspace, scope: CurrentScope, format: Format = "csv"
) -> StreamingResponse:
    """A whole table, as a file."""
    names = (find_table(name).name,)
    return download(
        workspace, workspace.ask(public_tables, scope(names), names)[name], name, format
    )


@router.get("/v1/queries")
def get_queries() -> NamedQueries:
    """The named queries, with their SQL."""
    return list_queries()


@router.get("/v1/queries/{name}")
def get_query(
    name: str,
    workspace: CurrentWorkspace,
    scope: CurrentScope,
    limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = DEFAULT_ROWS,
) -> Rows:
    """A named query's rows."""
    sql = find_query(name).sql
    return workspace.ask(fetch, sql, scope(tables_in(sql)), limit)


@router.get("/v1/queries/{name}/export", **_DOWNLOAD)
def export_query(
    name: str, workspace: CurrentWorkspace, scope: CurrentScope, format: Format = "csv"
) -> StreamingResponse:
    """All of a named query's rows, as a file."""
    query = find_query(name)
    rows = workspace.ask(select, query.sql, scope(tables_in(query.sql)))
    return download(workspace, rows, query.name, format)


def download(
    workspace: Workspace, rows: pl.LazyFrame, name: str, format: Format
) -> StreamingResponse:
    # Written out first: a slow client could outlast the facts' files, and a failure is still a
    # status rather than half a table. The data folder has room, where /tmp may be memory.
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile(dir=workspace.derived))
        write_table(rows, format, file)
        when_sent = on_failure.pop_all()

    def chunks() -> Iterator[bytes]:
        with when_sent:
            file.seek(0)
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return StreamingResponse(chunks(), media_type=MEDIA_TYPES[format], headers=headers)
