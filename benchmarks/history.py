"""What a refresh and a day of retention cost after three weeks, and after twenty times as long."""

import shutil
import statistics
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks import data, ours
from benchmarks.measuring import duration, note, seconds_of, slower
from formats.times import DAY_MS
from queries.erasing import apply_retention
from tests.support.processes import service_process
from tiebreak.demo.rollout import DAYS
from tiebreak.settings import Settings

TIMES = 20
RUNS = 9


class Costs(NamedTuple):
    known_uploader: float
    new_uploader: float
    retention: float
    reports: float


def compare(folder: Path, events: int) -> None:
    """The longer history has about so many events, and both have as many a day."""
    short, long = (_costs(folder / "history", events // TIMES, times) for times in (1, TIMES))
    after, peer = f"after {TIMES * DAYS} days", f"After {DAYS}"
    work = f"1,000 new events until the summary has them, {after}"
    slower(work, long.known_uploader, peer, short.known_uploader, 1.25)
    slower("The same, from a new uploader", long.new_uploader, peer, short.new_uploader, 1.25)
    slower(f"A day of retention and its refresh, {after}", long.retention, peer, short.retention)
    note(f"The weekly reports of {TIMES * DAYS} imported days", duration(long.reports))


def _costs(home: Path, events: int, times: int) -> Costs:
    start = data.END - times * DAYS * DAY_MS
    home.mkdir()
    with (file := home / "events.jsonl").open("wb") as lines:
        for part in range(times):
            lines.writelines(data.lines(events, start + part * DAYS * DAY_MS, seed=10 + part))
    ours.run(home, "import", file, "--tester", "collector")
    count = sum(each["events"] for each in ours.run(home, "summary").output["experiments"])
    known, new = [], []
    with service_process(home, refresh_seconds=3600) as service:
        client = ours.Client(service.base_url.port)
        reports = seconds_of(lambda: ours.wait_until_idle(service.process.pid))
        for number, batch in enumerate(data.fresh_batches(2 * RUNS)):
            uploader, seconds = (f"new-{number}", new) if number % 2 else ("collector", known)
            count += data.BATCH
            seconds.append(client.seconds_until_seen(batch, count, f"?tester={uploader}"))
            time.sleep(0.5)
    retention = _retention(home, start)
    shutil.rmtree(home)
    return Costs(statistics.median(known), statistics.median(new), retention, reports)


def _retention(home: Path, start: int) -> float:
    workspace = Settings(home=home).open_workspace()

    def expire(day: int) -> None:
        if not apply_retention(workspace, 1, start + (day + 1) * DAY_MS):
            raise SystemExit("retention removed nothing")
        workspace.refresh()

    with closing(workspace.store):
        workspace.refresh()
        return statistics.median(seconds_of(lambda day=day: expire(day)) for day in range(1, 6))
