"""Collision events: taking them in, and reading their figures."""

import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import pymongo

from benchmarks import data, ours, peers
from benchmarks.measuring import (
    faster,
    median_seconds,
    note,
    p99,
    peak_memory,
    seconds_of,
    slower,
    stopwatch,
)
from formats.times import DAY_MS
from tests.support.processes import mongod, service_process

SENDERS = 4
RUNS = 5
_SINGLE_POSTS, _SINGLE_CLIENTS = 10_000, 50


@dataclass
class Contest:
    folder: Path
    file: Path
    mongo: peers.Documents
    loads: dict[str, peers.Load]  # by how many threads sent
    answer: peers.Answer
    aggregating: float

    @property
    def events(self) -> int:
        return sum(each.events for each in self.answer.values())

    def against_insert_many(self, work: str, seconds: float) -> None:
        for name, load in self.loads.items():
            faster(work, seconds, f"`insert_many`, {name}", load.inserting, 2)


def compare(folder: Path, file: Path) -> None:
    # All the data fits in its cache.
    with mongod(folder / "mongod", cache_gb=4) as server, pymongo.MongoClient(server.url) as client:
        collection = client.bench.events
        with peak_memory(server.pid) as memory:
            loads = {}
            for name, senders in {"1 thread": 1, f"{SENDERS} threads": SENDERS}.items():
                collection.drop()
                loads[name] = peers.load_mongo(collection, data.batches(file), senders)
            answer = peers.ask_mongo(collection)
            aggregating = median_seconds(lambda: peers.ask_mongo(collection), 3)
        client.admin.command("fsync")  # or its checkpoint would run during Tiebreak's turn
        contest = Contest(folder, file, collection, loads, answer, aggregating)
        on_disk = client.bench.command("dbStats")
        _from_a_file(contest, on_disk["storageSize"] + on_disk["indexSize"])
        _over_http(contest, memory.value)


def _from_a_file(contest: Contest, mongo_bytes: float) -> None:
    home, events = contest.folder / "imported", contest.events
    imported, first = ours.run(home, "import", contest.file), ours.run(home, "summary")
    peers.check_agreement(first.output, contest.answer, exact=False)
    with stopwatch() as duck:
        peers.check_agreement(first.output, peers.ask_duckdb(contest.file), exact=True)
    note("Data", f"{events:,} collision events in {imported.output['accepted']:,} records")
    contest.against_insert_many("`import`", imported.seconds)
    work, seconds = "From a file to the first summary", imported.seconds + first.seconds
    for name, load in contest.loads.items():
        faster(work, seconds, f"MongoDB, {name}", sum(load) + contest.aggregating, 2.5)
    slower(work, seconds, "DuckDB", duck.value, 12)
    memory = f"{imported.peak_mb:,.0f} MB to import, {first.peak_mb:,.0f} MB to summarise"
    note("Peak memory, commands", memory)
    store, facts = (
        ours.megabytes(home, name) * 1e6 / events for name in ("*.sqlite3*", "*.parquet")
    )
    note(
        "Bytes on disk for an event and its request",
        f"{store:,.0f} in the store, {facts:,.0f} derived",
        f"MongoDB: {mongo_bytes / events:,.0f}; JSON: {contest.file.stat().st_size / events:,.0f}",
    )
    shutil.rmtree(home)


def _over_http(contest: Contest, mongo_mb: float) -> None:
    bodies = list(data.batches(contest.file))
    alone = ours.seconds_to_post(contest.folder / "served", bodies, 1)
    peer = contest.loads["1 thread"].inserting
    faster(
        "Ingest over HTTP, 1 sender", alone, "`insert_many`, 1 thread", peer, ours.INGEST_TARGETS[1]
    )
    with (
        service_process(contest.folder / "served", refresh_seconds=5) as service,
        peak_memory(service.process.pid) as memory,
    ):
        client = ours.Client(service.base_url.port)
        client.summary()
        with client.reading() as busy, stopwatch() as ingest:
            client.post_all(bodies, SENDERS)
        contest.against_insert_many(f"Ingest over HTTP, {SENDERS} senders", ingest.value)
        client.wait_for_events(contest.events)
        peers.check_agreement(client.summary(), contest.answer, exact=False)
        ours.wait_until_idle(service.process.pid)
        with client.reading() as idle:
            time.sleep(20)
        slower("p99 of `GET /v1/experiments` during ingest", p99(busy), "Idle", p99(idle), 10)
        faster(
            "`GET /v1/experiments`", statistics.median(idle), "MongoDB", contest.aggregating, 100
        )
        _new_windows(contest, client)
        _new_events(contest, client)
        _single_posts(contest, client)
    note("Peak memory, service", f"{memory.value:,.0f} MB", f"mongod: {mongo_mb:,.0f} MB")


def _new_windows(contest: Contest, client: ours.Client) -> None:
    mine, theirs = [], []
    for run in range(RUNS):
        since, until = data.START + DAY_MS + run, data.END - DAY_MS  # 19 of the 21 days
        with stopwatch() as here:
            summary = client.summary(f"?since={since}&until={until}")
        with stopwatch() as there:
            answer = peers.ask_mongo(contest.mongo, since, until)
        peers.check_agreement(summary, answer, exact=False)
        mine.append(here.value)
        theirs.append(there.value)
    work = "The same, with a window not asked before"
    faster(work, statistics.median(mine), "MongoDB", statistics.median(theirs), 5)


def _new_events(contest: Contest, client: ours.Client) -> None:
    seconds, batches = [], data.fresh_batches(RUNS)
    for number, batch in enumerate(batches, 1):
        seconds.append(client.seconds_until_seen(batch, contest.events + number * data.BATCH))
        time.sleep(1)
    (added := contest.folder / "added.jsonl").write_bytes(b"".join(batches))
    peers.check_agreement(client.summary(), peers.ask_duckdb(contest.file, added), exact=True)
    rereading = median_seconds(lambda: peers.ask_duckdb(contest.file, added), 3)
    work, median = "1,000 new events until the summary has them", statistics.median(seconds)
    faster(work, median, "MongoDB", contest.aggregating, 10)
    faster(work, median, "DuckDB", rereading, 1)


def _single_posts(contest: Contest, client: ours.Client) -> None:
    lines = list(islice(data.lines(1_000_000, data.END, seed=3), _SINGLE_POSTS))
    mine = seconds_of(lambda: client.post_all(lines, _SINGLE_CLIENTS))
    durable = contest.mongo.with_options(write_concern=pymongo.WriteConcern(j=True))
    with ThreadPoolExecutor(_SINGLE_CLIENTS) as pool:
        theirs = seconds_of(
            lambda: list(pool.map(durable.insert_one, map(msgspec.json.decode, lines)))
        )
    work = f"{_SINGLE_POSTS:,} single-event posts from {_SINGLE_CLIENTS} clients"
    slower(work, mine, "`insert_one`, journaled", theirs, 2)


def scale(folder: Path, file: Path, times: int = 10) -> Path:
    """Gives the data folder that holds the larger number."""
    home = folder / "scaled"

    def first_summary(source: Path) -> tuple[float, float, int]:
        shutil.rmtree(home, ignore_errors=True)
        runs = [ours.run(home, *args) for args in (("import", source), ("summary",))]
        events = sum(each["events"] for each in runs[1].output["experiments"])
        return sum(each.seconds for each in runs), max(each.peak_mb for each in runs), events

    small, _, events = first_summary(file)
    large, memory, more = first_summary(data.multiply(file, folder / "multiplied.jsonl", times))
    (folder / "multiplied.jsonl").unlink()
    if more != times * events:
        raise SystemExit(f"expected {times * events:,} events, and the summary has {more:,}")
    slower(f"{more:,} events, from a file to the first summary", large, "A tenth", small, 11)
    note(
        "Peak memory of that",
        f"{memory:,.0f} MB",
        "",
        f"1.5 GB: {'met' if memory < 1500 else 'MISSED'}",
    )
    return home
