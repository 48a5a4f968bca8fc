"""A document's lists and tabs on a page, where each has an address."""

from collections.abc import Sequence
from typing import Any

from queries.dashboard.page import Page
from queries.document.html import as_html
from queries.document.model import Block, Span
from queries.links import url
from queries.lists import Excerpt, Lists, Tabs

_ROWS = 10


class PagedLists(Lists):
    def __init__(self, page: Page, *narrowing: str) -> None:
        """`narrowing` are the parameters that hold for one list only."""
        super().__init__(_ROWS)
        self._page = page
        self._scope = page.filters("tab", *narrowing)

    def address(self, anchor: str, **query: object) -> str:
        return f"{url(self._page.path, self._scope, query)}#{anchor}"

    def excerpt(self, name: str, items: Sequence[Any]) -> Excerpt:
        table = self._page.table(name, items, self.rows)

        def turn(label: str, number: int) -> tuple[str, Span]:
            address = self._page.here(**{f"{name}-page": number})
            return " · ", Span(label, href=f"{address}#{name}")

        first, last = table.offset + 1, table.offset + len(table.rows)
        pager = (
            f"{first:,}\N{EN DASH}{last:,}" if table.rows else "Past the last",
            f" of {table.total:,}",
            turn("Previous", min(table.number - 1, table.pages)) if table.number > 1 else None,
            turn("Next", table.number + 1) if table.number < table.pages else None,
        )
        is_whole = len(table.rows) == table.total
        return Excerpt(table.rows, None if is_whole else pager, self._page.here(csv=name))

    def tabbed(self, answer: Sequence[Block], tabs: Tabs) -> dict[str, object]:
        """For the template: the answer, the tabs' links, and the blocks of the one that is open."""
        names = {label.lower().replace(" ", "-"): label for label in tabs}
        asked = self._page.query.get("tab", "")  # it may have gone, with the rows that it had
        chosen = asked if asked in names else next(iter(names))
        return {
            "answer": as_html(answer),
            "tabs": [
                (self.address("tabs", tab=name), names[name], name == chosen) for name in names
            ],
            "details": as_html(tabs[names[chosen]]),
        }
