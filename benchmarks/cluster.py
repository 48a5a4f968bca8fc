"""What it costs that every node on one MongoDB store competes for the journal's next number.

The nodes share this machine's cores with the cluster, so four need not be faster than one. Four
nodes with a database each show what sharing costs: the race, and every node reading every record.
"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pymongo

from benchmarks import data
from benchmarks.measuring import row, stopwatch
from benchmarks.ours import Client
from formats.batching import slices
from formats.records import Collection
from store.opening import open_store
from tests.support.clusters import sharded_cluster
from tests.support.processes import service_process

NODES = 4


class Load(NamedTuple):
    name: str
    senders: int  # in all, spread evenly over the nodes
    bodies: list[bytes]


class Result(NamedTuple):
    records_a_second: float
    appends: int
    lost: int  # appends that found their number taken


def compare(folder: Path, events: int) -> None:
    seconds = min(6.0, events / 10_000)
    lines = list(islice(data.lines(events), int(40_000 * seconds)))
    single, batched = lines[: len(lines) // 6], lines[len(lines) // 6 :]
    loads = [
        Load("single posts", 48, single),
        Load(f"batches of {data.BATCH:,}", 8, list(map(b"".join, slices(batched, data.BATCH)))),
    ]
    with sharded_cluster(folder / "cluster") as url:

        def run(*databases: str) -> list[Result]:
            with _nodes(folder / databases[0], url, databases) as nodes:
                results = [_measure(url, set(databases), nodes, load, seconds) for load in loads]
            for database in set(databases):
                _check_journal(f"{url}/{database}", folder)
            return results

        one, shared = run("one"), run(*["shared"] * NODES)
        apart = run(*(f"own{number}" for number in range(NODES)))

    for load, ours, *others in zip(loads, shared, one, apart, strict=True):
        work = f"{NODES} nodes on two shards, {load.name} from {load.senders} senders"
        for peer, theirs in zip(("1 node", "A database each"), others, strict=True):
            ratio = ours.records_a_second / theirs.records_a_second
            row(work, _describe(ours), f"{peer}: {_describe(theirs)}", f"{ratio:.2f}x the rate", "")


def _describe(result: Result) -> str:
    return (
        f"{result.records_a_second:,.0f} records/s; "
        f"{result.lost:,} of {result.appends:,} appends lost the race"
    )


@contextmanager
def _nodes(folder: Path, url: str, databases: Sequence[str]) -> Iterator[list[Client]]:
    with ExitStack() as stack, ThreadPoolExecutor(len(databases)) as pool:
        services = [
            service_process(folder / str(number), store=f"{url}/{name}", refresh_seconds=3600)
            for number, name in enumerate(databases)
        ]
        nodes = [Client(each.base_url.port) for each in pool.map(stack.enter_context, services)]
        for node in nodes:
            node.call("/readyz")  # which makes the collections
        yield nodes


def _measure(
    url: str, databases: set[str], nodes: list[Client], load: Load, seconds: float
) -> Result:
    fifth = len(load.bodies) // 5
    _post(nodes, load._replace(bodies=load.bodies[:fifth]), seconds / 2)  # starts the workers
    before = _counts(url, databases)
    with stopwatch() as took:
        sent = _post(nodes, load._replace(bodies=load.bodies[fifth:]), seconds)
    stored, appends, entries = (b - a for a, b in zip(before, _counts(url, databases), strict=True))
    if stored != sent:
        raise SystemExit(f"{sent:,} records were acknowledged, and {stored:,} stored")
    return Result(sent / took.value, appends, appends - entries)


def _post(nodes: list[Client], load: Load, seconds: float) -> int:
    """For so many seconds, or until the bodies run out. Says how many records went."""
    bodies, deadline = iter(load.bodies), time.monotonic() + seconds

    def send(sender: int) -> int:
        records = 0
        while time.monotonic() < deadline and (body := next(bodies, None)):
            nodes[sender % len(nodes)].call("/v1/events", body)
            records += body.count(b"\n")
        return records

    with ThreadPoolExecutor(load.senders) as pool:
        return sum(pool.map(send, range(load.senders)))


def _counts(url: str, databases: set[str]) -> tuple[int, int, int]:
    """Records, writes to the journal as the server counts them, and entries that they made."""
    records = writes = entries = 0
    client: pymongo.MongoClient[dict[str, Any]]
    with pymongo.MongoClient(url) as client:
        for name in databases:
            journal = client[name].events_journal
            shards = journal.aggregate([{"$collStats": {"latencyStats": {}}}])
            records += client[name].events.count_documents({})
            writes += sum(shard["latencyStats"]["writes"]["ops"] for shard in shards)
            entries += journal.count_documents({})  # none is old enough to be pruned
    return records, writes, entries


def _check_journal(address: str, folder: Path) -> None:
    with closing(open_store(address, folder)) as store:
        followed = sum(len(page.records) for page in store.follow(Collection.EVENTS))
        if followed != (stored := store.count(Collection.EVENTS)):
            raise SystemExit(f"{stored:,} records are stored, and a reader gets {followed:,}")
