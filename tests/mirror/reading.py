"""Records to mirror, and what a reader or an auditor then finds in the folder."""

from pathlib import Path

import polars as pl
from deltalake import DeltaTable
from polars.testing import assert_frame_equal

from analytics.public.columns import TABLES
from analytics.public.tables import public_tables, scope_of
from formats.times import DAY_MS
from tests.explore.shapes import action, tie
from tests.support.events import config, logged, request
from tests.support.routes import outcome, route

RELEASED = Path(__file__).parents[1] / "store" / "released-2"
MON, TUE, WED = "2026-05-11", "2026-05-12", "2026-05-13"


def said(day, tester, count=1, first=0):
    """Requests of which all but the last collide, and every third diverges."""
    records = []
    for n in range(first, first + count + 1):
        at = day * DAY_MS + n * 1000
        picked = {"chosen": action("b.x")} if n % 3 == 0 else {}
        records.append(request(at, f"r{at}", tester))
        if n < first + count:
            event = tie(
                at, "a.x", "b.x", elapsedMs=n * n / 4, request=f"{tester}'s words", **picked
            )
            records.append(logged(event, tester))
    return records


def three_days():
    unwatched = [config(2 * DAY_MS + 90_000, "telemetry emit", "off"), request(2 * DAY_MS + 10**5)]
    routed = [
        route(user="di"),
        route(1, 2, "di", candidates=None),
        outcome(user="di", success=True),
    ]
    return [*said(0, "ada", 7), *said(1, "bo", 5), *said(2, "ada", 4), *unwatched, *routed]


def read(mirror, table, version=None):
    return pl.read_delta(mirror / table, version=version)


def files(mirror):
    """The tables' Parquet files, whether or not a log still lists them."""
    return {path for path in mirror.rglob("*.parquet") if path.parent.name != "_delta_log"}


def listed(mirror):
    return {path for table in TABLES for path in DeltaTable(mirror / table).file_uris()}


def dates(paths):
    return sorted({path.parent.name.removeprefix("date=") for path in paths if "=" in str(path)})


def contents(mirror):
    return {path: hash(path.read_bytes()) for path in mirror.rglob("*") if path.is_file()}


def holds(mirror, text):
    """Whether any file has it, logs and checkpoints included."""
    return any(
        text in pl.read_parquet(content).write_json()
        if content.startswith(b"PAR1")
        else text.encode() in content
        for content in map(Path.read_bytes, contents(mirror))
    )


def assert_mirrors(mirror, workspace):
    """Every row and column that `tiebreak sql` sees."""
    workspace.refresh()
    scope = scope_of(workspace, TABLES)
    for name, rows in workspace.ask(public_tables, scope).items():
        found = read(mirror, name).drop("date", strict=False)
        expected = rows.cast({pl.Datetime: pl.Datetime("us", "UTC")}).collect()
        assert_frame_equal(found, expected, check_row_order=False)
