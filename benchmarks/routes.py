"""A router in production: a million routes from 100,000 people, from the file to the verdict."""

import json
import shutil
import statistics
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import msgspec
import pymongo

from benchmarks import data, ours, peers
from benchmarks.measuring import faster, note, peak_memory, slower, stopwatch
from formats.times import DAY_MS, to_iso
from tests.support.processes import mongod, service_process

DAYS, PEOPLE, RUNS = 30, 100_000, 7

_ACTIONS = [f"agent{agent}.action{action}" for agent in range(16) for action in range(4)]
_ARMS = (("control", "first-match"), ("by-score", "score-rank"))


def records(routes: int, days: float, end: int = data.END, seed: int = 1) -> Iterator[bytes]:
    """Simulated routes, each with its outcome. People count their own requests."""
    random, counters = Random(seed), [0] * PEOPLE
    for number in range(routes):
        at = end - int(days * DAY_MS * (routes - number) / routes)
        user, phrase = random.randrange(PEOPLE), int(routes * random.random() ** 3)
        counters[user] += 1
        who = {"requestId": f"{seed}-{counters[user]}", "user": f"user-{user}"}
        (experiment, strategy), count = _ARMS[user % 2], (1, 1, 1, 2, 3)[phrase % 5]
        names = [_ACTIONS[(phrase + 7 * step) % len(_ACTIONS)] for step in range(count)]
        scores = {name: round(random.random(), 4) for name in names}
        route = {
            "experiment": experiment,
            "strategy": strategy,
            "text": f"simulated request number {phrase}",
            "candidates": [{"action": name, "score": score} for name, score in scores.items()],
            "chosen": max(names, key=scores.__getitem__) if user % 2 else names[0],
            "elapsedMs": round(random.lognormvariate(1, 0.4), 3),
        }
        rating = random.choices([None, "up", "wrong-action"], [90, 8, 2])[0]
        outcome = {"success": random.random() > 0.03, "rating": rating}
        for kind, time_, fields in (("route", at, route), ("outcome", at + 900, outcome)):
            yield (
                msgspec.json.encode({"type": kind, "time": to_iso(time_), **who, **fields}) + b"\n"
            )


def compare(folder: Path, routes: int, released: Path) -> None:
    file, tenth, plan = folder / "routes.jsonl", folder / "tenth.jsonl", folder / "plan.toml"
    for path, part in ((file, 1), (tenth, 10)):
        with path.open("wb") as lines:
            lines.writelines(records(routes // part, DAYS / part))
    ours.write_plan(plan)
    note("Data", f"{routes:,} routes of {DAYS} days, each with an outcome")
    _from_a_file(folder, file, plan, released)
    short, _ = _new_routes(folder / "served", tenth, plan, routes // 10)
    long, memory = _new_routes(folder / "served", file, plan, routes)
    work = "1,000 new routes until the verdict has them"
    slower(work, long, "At a tenth of the history", short, 3)
    note("Peak memory, service", f"{memory:,.0f} MB", "", _within(memory, 1500))
    _over_http(folder, file)
    file.unlink()


def _within(megabytes: float, limit: float) -> str:
    return f"{limit / 1000:g} GB: {'met' if megabytes < limit else 'MISSED'}"


def _from_a_file(folder: Path, file: Path, plan: Path, released: Path) -> None:
    def cpu_seconds(**options: Path) -> float:
        steps = (("import", file), ("verdicts",))
        runs = [ours.run(folder / "judged", *step, **options) for step in steps]
        shutil.rmtree(folder / "judged")
        return sum(run.cpu_seconds for run in runs)

    ours.write_plan(old_plan := folder / "released.toml", released)
    mine, theirs = cpu_seconds(plan=plan), cpu_seconds(plan=old_plan, program=released)
    slower("From a file of routes to the first verdict, CPU", mine, "Release 0.1", theirs, 0.5)
    imported, first = (
        ours.run(folder / "summed", *step) for step in (("import", file), ("summary",))
    )
    shutil.rmtree(folder / "summed")
    with stopwatch() as duck:
        peers.check_agreement(first.output, peers.ask_duckdb_of_routes(file), exact=True)
    seconds = imported.seconds + first.seconds
    slower("From a file of routes to the first summary", seconds, "DuckDB", duck.value, 12)


def _new_routes(home: Path, file: Path, plan: Path, routes: int) -> tuple[float, float]:
    """The median seconds, and the peak memory."""
    ours.run(home, "import", file)
    fresh, seconds = records(RUNS * data.BATCH, 0.01, seed=2), []
    with service_process(home, plan=plan) as service, peak_memory(service.process.pid) as memory:
        client = ours.Client(service.base_url.port)

        def judged() -> int:
            verdicts = json.loads(client.call("/v1/verdicts"))["verdicts"]
            return sum(verdict["requests"] for verdict in verdicts)

        for path in ("/", "/experiment?id=by-score", "/metrics"):
            client.call(path)
        ours.wait_until_idle(service.process.pid)
        for run in range(1, RUNS + 1):
            batch = b"".join(islice(fresh, 2 * data.BATCH))
            with stopwatch() as elapsed:
                client.call("/v1/events", batch)
                while judged() < routes + run * data.BATCH:
                    time.sleep(0.02)
            seconds.append(elapsed.value)
            time.sleep(1)
    shutil.rmtree(home)
    return statistics.median(seconds), memory.value


def _over_http(folder: Path, file: Path) -> None:
    with mongod(folder / "mongod", cache_gb=4) as server, pymongo.MongoClient(server.url) as client:
        inserting = peers.load_mongo(client.bench.routes, data.batches(file), 1).inserting
    shutil.rmtree(folder / "mongod")
    for senders, target in ours.INGEST_TARGETS.items():
        seconds = ours.seconds_to_post(folder / "posted", data.batches(file), senders)
        work = f"Routes over HTTP, {senders} sending"
        faster(work, seconds, "`insert_many`, 1 thread", inserting, target)
