"""What the mirror costs at ten times the events, and whether Sail gets the summary from it."""

import os
import shutil
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path

from benchmarks import data, ours
from benchmarks.measuring import duration, note, peak_memory, seconds_of, stopwatch
from queries.mirror.updating import update_mirror
from tests.mirror.sail import assert_gives_the_summary, open_views, sail
from tests.support.local import ingest
from tests.support.processes import command, environment
from tiebreak.settings import Settings

RUNS = 3


def compare(folder: Path, home: Path) -> None:
    mirror = folder / "mirror"
    events = sum(one["events"] for one in ours.run(home, "summary").output["experiments"])
    _command(f"The first mirror of {events:,} events", home, mirror)
    note("Its size", f"{ours.megabytes(mirror, '*.parquet'):,.0f} MB")
    _updates(home, mirror)
    _read_with_sail(home, mirror)

    tester = ours.run(home, "testers").output["testers"][0]["tester"]
    ours.run(home, "forget", tester)
    _command("The update after `forget`", home, mirror)
    shutil.rmtree(home)
    shutil.rmtree(mirror)


def _command(work: str, home: Path, mirror: Path) -> None:
    with stopwatch() as seconds:
        process = subprocess.Popen(command("mirror"), env=environment(home, mirror=mirror))
        with peak_memory(process.pid) as peak:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("`tiebreak mirror` failed")
    costs = _costs(seconds.value, usage.ru_utime + usage.ru_stime)
    note(work, f"{costs}, {peak.value:,.0f} MB")


def _costs(seconds: float, cpu_seconds: float) -> str:
    return f"{duration(seconds)}, {duration(cpu_seconds)} of CPU"


def _updates(home: Path, mirror: Path) -> None:
    """In a process that lives on, as the service's does."""
    workspace = Settings(home=home).open_workspace()

    def update(batch: bytes | None = None) -> tuple[float, float]:
        if batch:
            ingest(workspace.store, batch)
            workspace.refresh()  # which a service does with or without a mirror
        before = time.process_time()
        seconds = seconds_of(lambda: update_mirror(workspace, str(mirror)))
        return seconds, time.process_time() - before

    with closing(workspace.store):
        update()
        size = ours.megabytes(mirror, "*.parquet")
        kinds = {"nothing": [None] * RUNS, "1,000 events": data.fresh_batches(RUNS)}
        for new, batches in kinds.items():
            medians = map(statistics.median, zip(*map(update, batches), strict=True))
            note(f"An update with {new} new", _costs(*medians))
    note("What that writes", f"{(ours.megabytes(mirror, '*.parquet') - size) / RUNS:,.0f} MB")


def _read_with_sail(home: Path, mirror: Path) -> None:
    summary = ours.run(home, "summary").output
    with sail() as spark:
        open_views(spark, mirror)
        seconds = seconds_of(lambda: assert_gives_the_summary(spark, summary))
    note("Sail gives the summary's figures, by the named queries", duration(seconds))
