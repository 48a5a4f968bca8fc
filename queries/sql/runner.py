"""Runs SQL over the public tables.

polars' SQL can read any file, so only the command line may pass `select` text of a user's. A name
only ever picks among the files that ship here, and filters narrow the tables, not the SQL.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import msgspec
import polars as pl
from polars.exceptions import PanicException, PolarsError
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.public.columns import TABLES
from analytics.public.tables import Scope, public_tables
from formats.errors import BadInput, NotFound
from formats.result import Result
from queries.export import for_json

DEFAULT_ROWS, MOST_ROWS = 1000, 100_000

_WRITES = ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "TRUNCATE", "UPDATE")
_COMMENT_OR_QUOTED = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*\"""", re.DOTALL)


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


def tables_in(sql: str) -> tuple[str, ...]:
    """All that it may read. Some take time to prepare, which the other queries are spared."""
    words = set(re.findall(r"\w+", sql.lower()))
    return tuple(name for name in TABLES if name in words or "show" in words)


def select(facts: Facts, sql: str, scope: Scope) -> pl.LazyFrame:
    # polars would answer a DELETE with the rows that it left, as if it had removed the others.
    words = re.findall(r"\w+", _COMMENT_OR_QUOTED.sub(" ", sql).upper())
    if words and (words[0] in _WRITES or ("DELETE", "FROM") in pairwise(words)):
        raise BadInput(
            "the SQL is refused: the tables can only be read, with SELECT. "
            "`tiebreak forget` removes a tester's records"
        )
    rows = pl.SQLContext(public_tables(facts, scope, tables_in(sql))).execute(sql, eager=False)
    if not rows.collect_schema():
        raise BadInput("the SQL gives no columns")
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
