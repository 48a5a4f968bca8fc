"""One page being answered: its address, its tables, and its rendering as HTML or CSV."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from analytics.facts.workspace import Workspace
from analytics.figures.names import Field, names_seen
from analytics.typeagent.presence import shows_typeagent
from formats.errors import BadInput, NotFound
from formats.times import now_ms, parse_bound, to_datetime
from queries.dashboard.menu import ALWAYS, OVERVIEW
from queries.dashboard.routing import page_router as page_router
from queries.dashboard.tables import CSV_ROWS, PAGE_ROWS, Table, as_csv
from queries.dashboard.templating import templates
from queries.document.model import Block, Section, Sentence, Span, Text, joined
from queries.export import MEDIA_TYPES
from queries.links import url

_SUGGESTIONS = 200


class Page:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.query = request.query_params
        # `query` lacks the fields that have a mistake. A form shows them as they were typed.
        self.typed = getattr(request.state, "typed", self.query)
        self.mistakes: dict[str, str] = getattr(request.state, "mistakes", {})
        self.path: str = request.scope["path"]
        plan = request.app.state.scheduler.plan.last_good  # an error's page needs no store
        self.zone = ZoneInfo(plan.time_zone if plan else "UTC")
        self._tables: dict[str, Table] = {}

    @property
    def window(self) -> dict[str, str]:
        """The time range as it was typed, to carry along in links."""
        return {name: self.query[name] for name in ("since", "until") if name in self.query}

    @property
    def past(self) -> datetime | None:
        """The last moment of the time range, if that has gone by."""
        until = self.query.get("until")
        end = parse_bound(until, "until", self.zone.key) if until else None
        return to_datetime(end - 1) if end and end <= now_ms() else None

    @property
    def public_url(self) -> str:
        address: str = self.request.app.state.settings.public_url or str(self.request.base_url)
        return address.rstrip("/")

    def choice(self, name: str, choices: Collection[str]) -> str:
        """Of a tab. The first is the default."""
        chosen = self.query.get(name, next(iter(choices)))
        if chosen not in choices:
            raise NotFound(f"{name} is {chosen!r:.40}; this page has {', '.join(choices)}")
        return chosen

    def here(self, **changes: object) -> str:
        """This address with some parameters changed. None removes one."""
        return url(self.path, {name: self.query.getlist(name) for name in self.query}, **changes)

    def filters(self, *without: str) -> dict[str, list[str]]:
        """The parameters that still hold when those named change, unlike a place in a list."""
        kept = (name for name in self.query if name not in (*without, "cursor"))
        return {name: self.query.getlist(name) for name in kept if not name.endswith("-page")}

    def on_day(self, day: str, query: Mapping[str, str]) -> dict[str, str]:
        """The query, narrowed to the part of its time range that lies in the day."""
        bounds = {"since": day, "until": str(date.fromisoformat(day) + timedelta(1))}
        time = partial(parse_bound, field="time", time_zone=self.zone.key)
        for name, inner in (("since", max), ("until", min)):
            bounds[name] = inner(bounds[name], query.get(name) or bounds[name], key=time)
        return {**query, **bounds}

    def suggestions(self, field: Field) -> Sequence[str]:
        workspace: Workspace = self.request.app.state.workspace
        return workspace.ask(names_seen, field)[:_SUGGESTIONS]

    @cached_property
    def shows_typeagent(self) -> bool:
        return shows_typeagent(self.request.app.state.workspace)

    def last_days(self, days: int) -> date:
        """The first of them."""
        return datetime.now(self.zone).date() - timedelta(days - 1)

    def span(self, name: str, size: int = PAGE_ROWS) -> tuple[int, int]:
        """The limit and the offset of the rows that the address asks for."""
        if self.query.get("csv") == name:
            return CSV_ROWS, 0
        number = self.query.get(f"{name}-page", "1")
        if not re.fullmatch("[1-9][0-9]{0,8}", number):
            raise BadInput(f"{name}-page is {number!r:.40}; expected a page number, from 1")
        return size, (int(number) - 1) * size

    def table(self, name: str, rows: Sequence[Any], size: int = PAGE_ROWS) -> Table:
        """Pages through all of a table's rows."""
        limit, offset = self.span(name, size)
        return self.fetched(name, rows[offset : offset + limit], len(rows), size)

    def fetched(self, name: str, rows: Sequence[Any], total: int, size: int = PAGE_ROWS) -> Table:
        """A table whose rows were read with `span`."""
        self._tables[name] = Table(name, rows, total, *self.span(name, size))
        return self._tables[name]

    def pager(self, table: Table) -> Text:
        """For the foot of a document's table."""
        if table.pages == 1 and table.rows:
            return None
        shown = f"{table.offset + 1:,}\N{EN DASH}{table.offset + len(table.rows):,}"
        steps = {"Previous": min(table.number - 1, table.pages), "Next": table.number + 1}
        links = (
            Span(label, href=f"{self.here(**{f'{table.name}-page': number})}#{table.name}")
            for label, number in steps.items()
            if 1 <= number <= table.pages
        )
        place = f"{shown if table.rows else 'Past the last'} of {table.total:,}"
        return joined([place, *links], " \N{MIDDLE DOT} ")

    def csv(self, table: Table) -> str | None:
        return self.here(csv=table.name) if table.total else None

    def section(self, table: Table, title: str, drawn: Block, empty: str) -> Section:
        blocks = [drawn if table.total else Sentence(empty)]
        return Section(title, blocks, anchor=table.name, download=self.csv(table))

    def render(self, template: str, **context: object) -> Response:
        """The page or, with `csv=NAME` in the address, that table of it."""
        if (name := self.query.get("csv")) is None:
            return self.html(template, **context)
        if name not in self._tables:
            raise NotFound(f"this page has no table {name!r:.40}")
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        return Response(as_csv(self._tables[name]), media_type=MEDIA_TYPES["csv"], headers=headers)

    def html(self, template: str, **context: object) -> Response:
        state, app = self.request.state, self.request.app.state
        page = templates.get_template(f"{template}.html").render(
            page=self,
            tables=self._tables,
            menu=getattr(state, "menu", (OVERVIEW, *ALWAYS)),
            notice=app.settings.notice,
            plan_problem=app.scheduler.plan.problem,
            refreshed_at=app.workspace.refreshed_at,
            token_name=getattr(state, "token_name", None),
            can_administer=getattr(state, "can_administer", False),
            can_review=getattr(state, "can_review", False),
            **context,
        )
        return HTMLResponse(page)


CurrentPage = Annotated[Page, Depends(Page)]
