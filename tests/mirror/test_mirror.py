"""The mirror, as DuckDB reads it."""

import socket
import subprocess
from contextlib import closing
from importlib.resources import files

import duckdb
import pytest

from analytics.figures.summary import summarize
from formats.errors import TiebreakError
from formats.times import DAY_MS
from queries.erasing import apply_retention
from queries.mirror.updating import update_mirror
from tests.explore.shapes import action, tie
from tests.review.traffic import NEW, flip, label
from tests.support.events import T0, config, logged, request
from tests.support.local import ingest, load, service
from tests.support.processes import eventually, free_port, program, running
from tiebreak.settings import Settings

MON, TUE, WED = "2026-05-11", "2026-05-12", "2026-05-13"
NOTHING = ([], [], [])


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
    route = {"type": "route", "time": T0, "user": "di", "experiment": "x", "chosen": "b"}
    routes = [route | {"requestId": n, "candidates": ["a", "b"][n:]} for n in (0, 1)]
    return [*said(0, "ada", 7), *said(1, "bo", 5), *said(2, "ada", 4), *unwatched, *routes]


def query(mirror, sql):
    with duckdb.connect() as engine:
        for table in mirror.glob("[a-z]*/"):
            engine.read_parquet(f"{table}/**/*.parquet", hive_partitioning=True).create_view(
                table.name
            )
        return engine.sql(sql).fetchall()


def dates(paths):
    return sorted({path.split("/")[1].removeprefix("date=") for path in paths if "=" in path})


def assert_gives_the_summary(mirror, workspace):
    points = {(e.id, p.kind): p for e in workspace.ask(summarize).experiments for p in e.points}
    latency = "COUNT(*), quantile_disc(elapsed_ms, 0.5), quantile_disc(elapsed_ms, 0.99)"
    assert sorted(
        query(mirror, f"SELECT experiment, kind, {latency} FROM collisions GROUP BY ALL")
    ) == [
        (*key, p.events, p.latency_ms.p50, p.latency_ms.p99)
        for key, p in points.items()
        if p.events
    ]
    picks = "strategy, COUNT(*) FILTER (diverged), COUNT(diverged)"
    assert sorted(
        query(mirror, f"SELECT experiment, kind, {picks} FROM collisions GROUP BY ALL")
    ) == [
        (*key, each.strategy, each.divergence.hits, each.divergence.of)
        for key, point in points.items()
        for each in point.strategies
    ]
    rates = "SELECT experiment, kind, SUM(collided), SUM(requests) FROM daily GROUP BY ALL"
    assert set(query(mirror, rates)) >= {
        (*key, p.collision_rate.hits, p.collision_rate.of) for key, p in points.items()
    }
    assert sorted(query(mirror, "SELECT experiment, COUNT(*) FROM requests GROUP BY ALL")) == [
        (each.id, each.requests) for each in workspace.ask(summarize).experiments if each.requests
    ]


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "mirror"


@pytest.fixture
def update(workspace, mirror):
    load(workspace, three_days())
    assert dates(update_mirror(workspace, str(mirror)).written) == [MON, TUE, WED]
    return lambda: update_mirror(workspace, str(mirror))


def test_only_the_days_that_changed_are_read_and_written(workspace, mirror, update):
    assert_gives_the_summary(mirror, workspace)
    assert update() == NOTHING

    ingest(workspace.store, said(1, "bo", 2, first=50))
    late = update()
    assert (late.days_read, dates(late.written)) == ([TUE], [TUE])
    assert_gives_the_summary(mirror, workspace)

    # Whatever happened to a file, it is mended. Other people's files stay.
    (mirror / f"requests/date={MON}/data.parquet").unlink()
    (mirror / f"pairs/date={MON}/data.parquet").write_text("cut short")
    (draft := mirror / f"pairs/date={MON}/data.parquet#1").write_text("of a killed writer")
    (own := mirror / "pairs" / "notes.txt").write_text("mine")
    assert [path.split("/")[0] for path in update().written] == ["pairs", "requests"]
    assert (draft.exists(), own.exists()) == (False, True)


def test_names_forget_and_retention_reach_the_mirror(workspace, mirror, update, cli):
    assert cli("testers", "name", "bo", "Bo").code == 0
    assert dates(update().written) == [TUE]
    assert query(mirror, f"SELECT DISTINCT tester FROM requests WHERE date = '{TUE}'") == [("Bo",)]

    assert cli("forget", "di").code == cli("forget", "Bo").code == 0
    forgotten = update()
    assert (dates(forgotten.written), dates(forgotten.removed)) == ([MON], [MON, TUE])
    assert query(mirror, "SELECT DISTINCT request FROM collisions") == [("ada's words",)]

    apply_retention(workspace, 1, T0 + 3 * DAY_MS)
    update()
    assert {each.name for each in mirror.glob("*/date=*")} == {f"date={WED}"}
    assert_gives_the_summary(mirror, workspace)


def test_a_second_node_writes_nothing_again(tmp_path, mirror, mongo_url):
    one, other = (Settings(home=tmp_path / each, store=mongo_url).open_workspace() for each in "ab")
    with closing(one.store), closing(other.store):
        records = three_days()
        for some in (
            records[20:],
            records[:20],
        ):  # so the two nodes' facts are laid out differently
            load(one, some)
        update_mirror(one, str(mirror))
        assert update_mirror(other, str(mirror)) == ([WED, TUE, MON], [], [])

        ingest(one.store, said(1, "bo", first=50))
        assert dates(update_mirror(other, str(mirror)).written) == [TUE]
        assert update_mirror(one, str(mirror)) == ([TUE], [], [])


def test_days_are_those_of_the_plan_and_a_wrong_clock_costs_nothing(tmp_path, mirror):
    plan = tmp_path / "plan.toml"
    template = files("analytics.plan").joinpath("router.toml").read_text("utf-8")
    plan.write_text(template.replace('"UTC"', '"Pacific/Kiritimati"'), "utf-8")
    route = {"type": "route", "time": T0, "requestId": 1, "candidates": ["a", "b"]}
    outcome = {"type": "outcome", "time": "2999-01-01T00:00:00Z", "requestId": 1, "success": True}
    workspace = Settings(plan=plan).open_workspace()
    with closing(workspace.store):
        load(workspace, [route, outcome])
        update = update_mirror(workspace, str(mirror))
    assert dates(update.written) == [TUE]


def test_the_service_keeps_it_in_an_object_store(home, tmp_path, monkeypatch):
    (bucket := tmp_path / "s3" / "bucket").mkdir(parents=True)
    port, mirror = free_port(), bucket / "team"
    settings = {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret", "ALLOW_HTTP": "true"}
    for name, value in (settings | {"ENDPOINT_URL": f"http://127.0.0.1:{port}"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = [program("rclone"), "serve", "s3", "--auth-key", "key,secret", bucket.parent]
    server += ["--addr", f"127.0.0.1:{port}", "--cache-dir", tmp_path / "cache", "--config", ""]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(server, stderr=subprocess.DEVNULL), closing(Settings().open_store()) as store:
        eventually(listening)
        ingest(store, [*three_days(), flip(5, "pause it")])
        with service(home, mirror="s3://bucket/team", refresh_seconds=60) as api:
            eventually((mirror / "_manifest.json").exists)
            workspace = api.workspace
            assert_gives_the_summary(mirror, workspace)
            assert update_mirror(workspace, "s3://bucket/team") == NOTHING

            label(workspace, "pause it", NEW)
            assert "labels/data.parquet" in update_mirror(workspace, "s3://bucket/team").written
            assert query(mirror, "SELECT phrase, action FROM labels") == [("pause it", NEW)]

            apply_retention(workspace, 1, T0 + 2 * DAY_MS)
            assert dates(update_mirror(workspace, "s3://bucket/team").removed) == [MON]
            assert_gives_the_summary(mirror, workspace)

            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
            with pytest.raises(TiebreakError, match="TIEBREAK_MIRROR cannot be written"):
                update_mirror(workspace, "s3://bucket/team")
