"""Brings the facts up to date with the store. A day that gets a record is derived again."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import polars as pl

from analytics.facts.derived import Tables, Update
from analytics.facts.joining import store_days
from analytics.facts.producer import RECORD, Derived, Producer
from analytics.routes import OUTCOMES, ROUTES, as_outcomes, as_routes
from formats.batching import one_ahead
from formats.times import DAY_MS

VERSION = 10

_ROWS_IN_MEMORY = 200_000
_TAGS = pl.Schema({"experiment": pl.String})
_FILED = {"home": pl.Int32, "generation": pl.UInt32}


def schemas_of(producers: Sequence[Producer]) -> dict[str, pl.Schema]:
    """Each producer's rows are in a table of its name."""
    schemas = {"routes": ROUTES, "outcomes": OUTCOMES, "tags": _TAGS}
    for producer in producers:
        schemas |= {producer.name: _schema(producer), **producer.notes}
    return schemas


def _schema(producer: Producer) -> pl.Schema:
    return pl.Schema({**RECORD, **producer.columns, **_FILED})


def refresh(producers: Sequence[Producer], update: Update) -> None:
    changed: defaultdict[Producer, set[int]] = defaultdict(set)
    for producer, rows in one_ahead(_new_rows(producers, update)):
        update.append(producer.name, rows)
        changed[producer].update(rows["home"].unique())
    days = _days_after_expiry(producers, update) if update.expired else set()
    for producer, own in changed.items():
        days |= own | _days_with_new_keys(producer, update, own)
        for day in own:
            update.compact(producer.name, day)
    if days or update.expired:
        _derive(producers, update, days)
        _derive(producers, update, {day for one in producers for day in one.stale_days(update)})


def _new_rows(
    producers: Sequence[Producer], update: Update
) -> Iterator[tuple[Producer, pl.DataFrame]]:
    frames: defaultdict[Producer, list[pl.DataFrame]] = defaultdict(list)

    def filed() -> Iterator[tuple[Producer, pl.DataFrame]]:
        while frames:
            producer, own = frames.popitem()
            schema = _schema(producer)
            rows = pl.concat([schema.to_frame(), *own], how="diagonal").with_columns(
                home=(pl.col("time") // DAY_MS).cast(pl.Int32),
                generation=pl.lit(update.catalog.generation, pl.UInt32),
            )
            yield producer, rows.filter(pl.col("home") >= update.first_day)

    for collection in dict.fromkeys(producer.collection for producer in producers):
        readers = [producer for producer in producers if producer.collection is collection]
        for unread in update.new_records(collection):
            for producer in readers:
                if unread:
                    rows, unread = producer.read(unread, update)
                    frames[producer] += [rows] if len(rows) else []
            if sum(len(rows) for own in frames.values() for rows in own) >= _ROWS_IN_MEMORY // 2:
                yield from filed()
    yield from filed()


def _around(days: Iterable[int], reach: int) -> set[int]:
    return {day + step for day in days for step in range(-reach, reach + 1)}


def _days_with_new_keys(producer: Producer, update: Update, days: set[int]) -> set[int]:
    """Other days, whose rows must be seen together with the new ones."""
    stored = {segment.day for segment in update.segments(producer.name)}
    if not (others := (_around(days, producer.reach_days) - days) & stored):
        return set()
    near = update.on_days(producer.name, days & _around(others, producer.reach_days))
    new = near.filter(generation=update.catalog.generation).select("key")
    sharing = update.on_days(producer.name, others).join(new, on="key", how="semi")
    return set(sharing.select("home").unique().collect()["home"])


def _days_after_expiry(producers: Sequence[Producer], update: Update) -> set[int]:
    """Those whose rows went with a day that has expired, or whose outcomes did."""
    first, reach = update.first_day, max(producer.reach_days for producer in producers)
    orphans = update.scan("outcomes").filter(pl.col("routed_home") < first)
    return {*range(first, first + reach), *orphans.select("home").unique().collect()["home"]}


def _derive(producers: Sequence[Producer], update: Update, days: set[int]) -> None:
    for group in _groups(producers, update, days):
        store_days(update, group, *_derived(producers, update, group))


def _derived(producers: Sequence[Producer], update: Update, days: set[int]) -> Derived:
    routes, outcomes = [ROUTES.to_frame()], [OUTCOMES.to_frame()]
    for producer in producers:
        if any(segment.day in days for segment in update.segments(producer.name)):
            derived = producer.derive(rows_at_home(producer, update, days), days, update)
            routes.append(as_routes(derived.routes, producer.name))
            outcomes.append(as_outcomes(derived.outcomes))
    _note_tags(update, all_routes := pl.concat(routes))
    return Derived(all_routes, pl.concat(outcomes))


def _groups(producers: Sequence[Producer], update: Update, days: set[int]) -> Iterator[set[int]]:
    """The oldest first. Quiet days are worked on together, since each query has a fixed cost."""
    rows: Counter[int] = Counter()
    for producer in producers:
        for segment in update.segments(producer.name):
            rows[segment.day] += segment.rows
    group: set[int] = set()
    for day in sorted(days & rows.keys()):
        if group and sum(rows[one] for one in (*group, day)) > _ROWS_IN_MEMORY:
            yield group
            group = set()
        group.add(day)
    if group:
        yield group


def rows_at_home(producer: Producer, tables: Tables, days: Collection[int]) -> pl.DataFrame:
    """The rows whose `home` is one of the days, once those with one key have been gathered."""
    own = tables.on_days(producer.name, days)
    if not (reach := producer.reach_days):
        return own.collect()
    key, home = pl.col("key"), pl.col("home")
    near = tables.on_days(producer.name, _around(days, reach) - set(days))
    # The keys alone settle where each row goes, so a busy day is in memory only once.
    keys = own.select(key, home).unique().collect()
    theirs = near.filter(key.is_in(keys["key"].implode())).collect()
    seen = pl.concat([keys, theirs.select(key, home).unique()]).filter(key.is_duplicated())
    rows = pl.concat([own, theirs.lazy()])
    if not seen.is_empty():
        moves = (
            seen.join(seen.rename({"home": "first"}), on="key")
            .filter(pl.col("first").is_between(home - reach, home))
            .group_by(key, home)
            .agg(pl.min("first"))
        )
        rows = (
            rows.join(moves.lazy(), on=["key", "home"], how="left", maintain_order="left")
            .with_columns(home=pl.coalesce("first", home))
            .drop("first")
            .filter(home.is_in(list(days)))
        )
    # An id that is used again much later is another request's.
    return rows.with_columns(key=key ^ home.hash()).collect()


def _note_tags(update: Update, routes: pl.DataFrame) -> None:
    seen = pl.concat([routes["experiment"].unique(), routes["picked_in"].unique()]).unique()
    known = update.scan("tags").collect()["experiment"]
    if not (new := seen.filter(~seen.is_in(known.implode()))).is_empty():
        update.put("tags", pl.concat([known, new]).to_frame())
