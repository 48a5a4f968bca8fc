"""One page of a table's rows, and the same rows as CSV."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from queries.export import csv_text

FEW_ROWS, PAGE_ROWS, CSV_ROWS = 10, 25, 10_000


@dataclass(frozen=True)
class Table:
    name: str
    rows: Sequence[Any]
    total: int
    size: int
    offset: int

    @property
    def number(self) -> int:
        return self.offset // self.size + 1

    @property
    def pages(self) -> int:
        return -(-self.total // self.size)


def as_csv(table: Table) -> str:
    """The columns have the API's names, with dots for what it nests."""
    rows = [dict(_cells(to_jsonable_python(row, by_alias=True))) for row in table.rows]
    names = dict.fromkeys(name for row in rows for name in row)
    # An object that is null in one row must not get a column beside those of its fields.
    objects = {name.rpartition(".")[0] for name in names}
    headings = [name for name in names if name not in objects]
    return csv_text(headings, ([row.get(name) for name in headings] for row in rows))


def _cells(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + name, value
