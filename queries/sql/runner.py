"""Runs SQL over the public tables.

polars' SQL can read any file, so only the command line may pass `select` text of a user's. A name
only ever picks among the files that ship here, and filters narrow the tables, not the SQL.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import polars as pl
from polars.exceptions import PanicException, PolarsError
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.public.tables import Scope, public_tables
from formats.errors import BadInput, NotFound
from formats.result import Result
from queries.export import for_json

DEFAULT_ROWS, MOST_ROWS = 1000, 100_000


class NamedQuery(Result):
    name: str
    description: str
    sql: str


class NamedQueries(Result):
    queries: list[NamedQuery]


class Rows(Result):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = Field(description="There are more rows than the limit. An export has all")


@cache
def list_queries() -> NamedQueries:
    queries = []
    for file in files(__package__).iterdir():
        if file.name.endswith(".sql"):
            name, sql = file.name.removesuffix(".sql"), file.read_text(encoding="utf-8")
            description = sql.partition("\n")[0].removeprefix("--").strip()
            queries.append(NamedQuery(name=name, description=description, sql=sql))
    return NamedQueries(queries=sorted(queries, key=lambda each: each.name))


def find_query(name: str) -> NamedQuery:
    queries = {each.name: each for each in list_queries().queries}
    if name not in queries:
        raise NotFound(f"there is no query {name!r:.80}; the queries are {', '.join(queries)}")
    return queries[name]


def select(facts: Facts, sql: str, scope: Scope) -> pl.LazyFrame:
    rows = pl.SQLContext(public_tables(facts, scope)).execute(sql, eager=False)
    if not rows.collect_schema():
        raise BadInput("the SQL gives no columns; the tables can only be read, with SELECT")
    return rows


def fetch(facts: Facts, sql: str, scope: Scope, limit: int) -> Rows:
    found = for_json(select(facts, sql, scope).head(limit + 1)).collect()
    objects = msgspec.json.decode(found.head(limit).write_json())
    rows = [list(each.values()) for each in objects]
    return Rows(columns=found.columns, rows=rows, truncated=len(found) > limit)


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Around a user's own SQL, whose faults may only show once its rows are read."""
    try:
        yield
    except (PolarsError, PanicException, FileNotFoundError) as error:
        cause = str(error).partition("\n\n")[0]  # what follows is polars' query plan
        hint = "`tiebreak tables` lists the tables and their columns"
        raise BadInput(f"the SQL cannot be run: {cause}\n{hint}") from None
