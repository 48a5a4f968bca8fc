"""Remembers tallies by day, so that a new record costs its own day and not all history."""

import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from analytics.facts.people import People
from formats.times import parse_bound, to_datetime

if TYPE_CHECKING:
    from analytics.facts.tables import Facts

Tally = Callable[["Facts"], pl.DataFrame]

_TALLIES, _PARTS_OF_DAYS = 24, 200  # that are remembered
_ROWS_AT_ONCE = 600_000


class Day(NamedTuple):
    since: int
    until: int
    rows: int  # in the files that it is read from
    files: tuple[str, ...]
    naming: Hashable  # changes whenever its rows may be given other testers or experiments


@dataclass
class _Kept:
    rows: pl.DataFrame | None = None
    days: dict[date, Day] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class DailyCache:
    """Outlives a refresh. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._people: People | None = None
        self._renamings: Counter[date] = Counter()
        self._tallies: OrderedDict[Hashable, _Kept] = OrderedDict()
        self._parts: OrderedDict[Hashable, _Kept] = OrderedDict()

    def days_of(self, facts: "Facts") -> dict[date, Day]:
        """Those of the plan's time zone that may have a record, in order. Once for each refresh."""
        source, zone = facts.source, facts.plan.time_zone
        if self._people and (renamed := source.people.differences(self._people)):
            theirs = facts.records.filter(pl.coalesce("user", "uploader").is_in(renamed))
            self._renamings.update(theirs.select("day").unique().collect()["day"])
        self._people = source.people
        files, rows = defaultdict(list), Counter[date]()
        for segment in source.segments():
            for day in _dates(segment.first, segment.last, zone):
                files[day].append(segment.file)
                rows[day] += segment.rows
        rules = (zone, frozenset(source.respelled.items()))
        return {
            day: Day(
                *_bounds(day, zone), rows[day], tuple(files[day]), (rules, self._renamings[day])
            )
            for day in sorted(files)
        }

    def rows(self, facts: "Facts", name: Hashable, tally: Tally) -> pl.DataFrame:
        """Of the facts' window. A day that it cuts through is remembered apart."""
        since, until = facts.since or 0, 2**62 if facts.until is None else facts.until
        unsettled = _days_settled_later(facts)
        whole, parts = {}, []
        for date_, day in facts.source.days.items():
            if since <= day.since and day.until <= until and date_ not in unsettled:
                whole[date_] = day
            elif day.since < until and day.until > since:
                part = facts.between(day.since, day.until)
                key = (name, day, part.since, part.until, part.as_of)
                kept = self._recall(self._parts, key, _PARTS_OF_DAYS)
                kept.rows = tally(part) if kept.rows is None else kept.rows
                parts.append(kept.rows)
        kept = self._recall(self._tallies, name, _TALLIES)
        with kept.lock:
            return pl.concat([_whole_days(kept, replace(facts, as_of=None), tally, whole), *parts])

    def _recall(self, recent: OrderedDict[Hashable, _Kept], key: Hashable, most: int) -> _Kept:
        with self._lock:
            recent[key] = kept = recent.pop(key, None) or _Kept()
            if len(recent) > most:
                recent.popitem(last=False)
        return kept


def _whole_days(
    kept: _Kept, facts: "Facts", tally: Tally, days: Mapping[date, Day]
) -> pl.DataFrame:
    stale = {date_: day for date_, day in days.items() if kept.days.get(date_) != day}
    frames = [tally(facts.between(*span)) for span in spans(stale, _ROWS_AT_ONCE)]
    if dropped := kept.days.keys() & stale.keys() | kept.days.keys() - facts.source.days.keys():
        assert kept.rows is not None
        kept.rows = kept.rows.filter(~pl.col("day").is_in(list(dropped)))
    if kept.rows is None:
        kept.rows = pl.concat(frames or [tally(facts.between(0, 0))], rechunk=True)
    elif frames:
        kept.rows = pl.concat([kept.rows, *frames], rechunk=True)
    kept.days = {date_: day for date_, day in kept.days.items() if date_ not in dropped} | stale
    if kept.days.keys() == days.keys():
        return kept.rows
    return kept.rows.filter(pl.col("day").is_in(list(days)))


def spans(days: Mapping[date, Day], rows: int) -> Iterator[tuple[int, int]]:
    """Windows that hold these days and no other, each small enough for memory."""
    span: list[Day] = []
    for day in days.values():
        if span and (span[-1].until != day.since or sum(one.rows for one in span) > rows):
            yield span[0].since, span[-1].until
            span = []
        span.append(day)
    if span:
        yield span[0].since, span[-1].until


def _days_settled_later(facts: "Facts") -> set[date]:
    """Those with a route that had not had its last outcome yet."""
    if facts.as_of is None:
        return set()
    later = replace(facts, as_of=None).routes.filter(pl.col("settled_at") >= facts.as_of)
    return set(later.select("day").unique().collect()["day"])


@lru_cache(16_384)
def _dates(first: int, last: int, zone: str) -> list[date]:
    start, end = (to_datetime(time).astimezone(ZoneInfo(zone)).date() for time in (first, last))
    return [start + timedelta(step) for step in range((end - start).days + 1)]


@lru_cache(16_384)
def _bounds(day: date, zone: str) -> tuple[int, int]:
    return parse_bound(str(day), "day", zone), parse_bound(str(day + timedelta(1)), "day", zone)
