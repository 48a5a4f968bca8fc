"""A store together with what is derived from it. The CLI and the service both work through one."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from polars.exceptions import PanicException, PolarsError

from analytics.facts.daily import DailyCache
from analytics.facts.derived import Catalog, DerivedTables
from analytics.facts.producer import Producer
from analytics.facts.refresh import VERSION, refresh, schemas_of
from analytics.facts.tables import Facts, Source
from analytics.plan.model import Plan
from formats.times import now_ms
from store.names import tester_names
from store.opening import derived_folder
from store.protocol import Store

P = ParamSpec("P")
T = TypeVar("T")
Question = tuple[Any, ...]  # the arguments of `Workspace.ask`

_REMEMBERED_ANSWERS = 64
UNREADABLE = (PolarsError, PanicException, OSError)


class _Snapshot:
    """The facts of one refresh, with the answers that they have given."""

    def __init__(self, version: object, facts: Facts, questions: Sequence[Question]) -> None:
        self.version = version
        self.precomputed = {(ask, *args): ask(facts, *args) for ask, *args in questions}
        self._recent = lru_cache(_REMEMBERED_ANSWERS)(lambda ask, *a, **kw: ask(facts, *a, **kw))

    def answer(self, *question: Any, **kwargs: Any) -> Any:
        if not kwargs and question in self.precomputed:
            return self.precomputed[question]
        return self._recent(*question, **kwargs)


class Workspace:
    def __init__(
        self,
        store: Store,
        home: Path,
        plan_source: Callable[[], Plan],
        producers: Sequence[Producer],
    ) -> None:
        self.store = store
        self.home = home
        self.plan_source = plan_source  # asked by each refresh
        self.derived = derived_folder(store, home)
        # Answered by each refresh before its facts are served, so that no reader waits for them.
        self.precomputed: list[Question] = []
        self.deriver: Callable[[Plan, bool], Catalog] = self.derive  # a service uses a worker
        self._producers = producers
        self._plan: Plan | None = None
        self._tables = DerivedTables(self.derived / "events", VERSION, schemas_of(producers))
        self._daily = DailyCache()
        self._snapshot: _Snapshot | None = None
        self.refreshed_at: int | None = None  # when the last finished refresh began
        self.refresh_began_at: int | None = None  # the last, finished or not
        self._refreshing = threading.RLock()

    @property
    def plan(self) -> Plan:
        """That of the last finished refresh. It does not wait for the first."""
        if self._plan is None:
            self._plan = self.plan_source()
        return self._plan

    def derive(self, plan: Plan, rebuild: bool) -> Catalog:
        """The heavy half of a refresh: from the store to the facts on disk."""
        settings = {one.name: value for one in self._producers if (value := one.setting(plan))}
        work = partial(refresh, self._producers)
        return self._tables.update(self.store, work, settings, rebuild=rebuild)

    def refresh(self, *, rebuild: bool = False) -> None:
        try:
            self._refresh(rebuild)
        except UNREADABLE:
            if not self._is_damaged():
                raise
            self._refresh(rebuild=True)

    def _refresh(self, rebuild: bool) -> None:
        with self._refreshing:
            self.refresh_began_at = started = now_ms()
            catalog = self.deriver(plan := self.plan_source(), rebuild)
            names = tester_names(self.store)
            version = (catalog.revision, plan, frozenset(names.items()))
            if self._snapshot is None or self._snapshot.version != version:
                tables = self._tables.open(catalog)
                facts = Facts(Source(tables, self._producers, plan, names, self._daily))
                snapshot = _Snapshot(version, facts, self.precomputed)
                self.refreshed_at = self.refreshed_at or started  # never None beside a snapshot
                self._snapshot, self._plan = snapshot, facts.plan
            self.refreshed_at = started

    @property
    def as_of(self) -> int:
        """Answers include everything that was acknowledged before this time."""
        self._current()
        return cast(int, self.refreshed_at)

    def _is_damaged(self) -> bool:
        with self._refreshing:
            return self._tables.is_damaged()

    def ask(
        self, question: Callable[Concatenate[Facts, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`question(facts, ...)` on the last finished refresh.

        The answer is remembered until the facts change. So the question must be a pure function
        that outlives the call, its arguments hashable, and its answer never modified.
        """
        try:
            return cast(T, self._current().answer(question, *args, **kwargs))
        except UNREADABLE:
            # A file was damaged, or another process replaced it long ago.
            self.refresh(rebuild=self._is_damaged())
            return cast(T, self._current().answer(question, *args, **kwargs))

    def has_answer(self, *question: Any) -> bool:
        """Whether `ask` is sure to return at once."""
        return self._snapshot is not None and question in self._snapshot.precomputed

    def _current(self) -> _Snapshot:
        if self._snapshot is None:
            self.refresh()
        return cast(_Snapshot, self._snapshot)
