"""The long lists of a document, of which a terminal prints the first rows and a page has pages."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from queries.document.model import Block, Section, Sentence, Span, Table, Text

T = TypeVar("T")

Row = dict[str, Text]  # by heading
Tabs = Mapping[str, Sequence[Block]]  # by name. A terminal prints one after another


class Excerpt(NamedTuple):
    rows: Sequence[Any]
    more: Text = None
    download: str | None = None


class Lists:
    """As a terminal has them, without addresses."""

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def address(self, anchor: str, **query: object) -> str | None:
        """Of this document with some parameters changed."""
        return None

    def excerpt(self, name: str, items: Sequence[Any]) -> Excerpt:
        more = f"The first {self.rows:,} of {len(items):,}. For more, add --top N."
        return Excerpt(items[: self.rows], more if len(items) > self.rows else None)

    def count(self, number: int, name: str, **query: object) -> Span:
        """It opens the list of what it counts."""
        href = self.address(name, **query) if number else None
        return Span(f"{number:,}", href=href, count=number)

    def section(
        self,
        name: str,
        title: Text,
        items: Sequence[T],
        row: Callable[[T], Row],
        note: Text = None,
        empty: Text = None,
    ) -> list[Block]:
        """Without items it is left out, unless there is something to say of that."""
        if not items:
            return [Section(title, [Sentence(empty)], note, name, total=0)] if empty else []
        shown = self.excerpt(name, items)
        rows = [list(row(item).values()) for item in shown.rows]
        table = Table(list(row(items[0])), rows, shown.more)
        return [Section(title, [table], note, name, download=shown.download, total=len(items))]
