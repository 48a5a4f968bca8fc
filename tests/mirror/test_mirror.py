"""Updates of a mirror in a folder."""

import json
import sys
import time
from contextlib import closing
from importlib import resources
from random import Random
from unittest.mock import patch

import duckdb
import pytest
from deltalake import DeltaTable

from analytics.public.columns import TABLES, Column
from formats.times import DAY_MS, now_ms
from queries.mirror import updating, writing
from queries.mirror.updating import update_mirror
from tests.figures.test_any_order import live_through
from tests.mirror.reading import (
    MON,
    TUE,
    WED,
    assert_mirrors,
    contents,
    dates,
    files,
    holds,
    listed,
    read,
    said,
    three_days,
)
from tests.review.traffic import label
from tests.support.events import T0, config, envelope, request
from tests.support.local import ingest, load, service
from tests.support.processes import eventually
from tests.support.routes import outcome, route
from tiebreak.settings import Settings


def test_only_the_days_that_changed_are_read_and_written(workspace, mirror, update):
    assert dates(files(mirror)) == [MON, TUE, WED]
    assert_mirrors(mirror, workspace)
    with patch.object(writing, "Scope", wraps=writing.Scope) as day_read:
        before = contents(mirror)
        update()
        assert (day_read.call_count, contents(mirror)) == (0, before)

        ingest(workspace.store, said(1, "bo", 2, first=50))
        assert (dates(update()), day_read.call_count) == ([TUE], 1)
    assert_mirrors(mirror, workspace)


def test_a_name_changes_its_testers_days(workspace, mirror, update, cli):
    assert cli("testers", "name", "bo", "Bo").code == 0
    assert dates(update()) == [TUE]
    assert set(read(mirror, "requests")["tester"]) == {"ada", "Bo", "di"}


def test_the_order_of_arrival_changes_nothing(workspace, mirror):
    deliveries = live_through(random := Random(1))[0]
    deliveries = random.sample(deliveries, 40)
    for some in (deliveries[:30], deliveries[30:]):
        for record, uploader in some:
            ingest(workspace.store, [record], uploader)
        update_mirror(workspace, str(mirror))
    assert_mirrors(mirror, workspace)


def test_late_records_reach_an_action_of_the_next_day(workspace, mirror):
    done = envelope("action:completed", DAY_MS, schemaName="a", actionName="x", requestId="late")
    for record in (done, request(0, "late"), config(-1, "telemetry experimentId", "E9")):
        ingest(workspace.store, [record])
        update_mirror(workspace, str(mirror))
    assert read(mirror, "actions").select("date", "experiment").cast(str).rows() == [(TUE, "E9")]


def test_a_replaced_file_stays_for_an_hour(workspace, mirror, update):
    before = read(mirror, "requests")
    ingest(workspace.store, said(1, "bo", first=50))
    update()
    for minutes, is_kept in ((59, True), (61, False)):
        with patch.object(updating, "time", wraps=time) as clock:
            clock.time.return_value = time.time() + 60 * minutes
            update()
        assert (len(files(mirror)) > len(listed(mirror))) == is_kept
        if is_kept:
            assert len(read(mirror, "requests", version=0)) == len(before)
            with pytest.raises(duckdb.IOException, match="No files found"):  # nor doubled rows
                duckdb.read_parquet(f"{mirror}/requests/*/*.parquet")
    assert_mirrors(mirror, workspace)


def test_an_update_that_dies_leaves_versions_that_agree(workspace, mirror, update):
    def counts():
        versions = json.loads((mirror / "tiebreak.json").read_text())["versions"]
        events, days = (read(mirror, name, versions[name]) for name in ("collisions", "daily"))
        return len(events), days["events"].sum()

    def dying(url, name, files, commit=updating.commit):
        return sys.exit() if name == "daily" else commit(url, name, files)

    ingest(workspace.store, said(0, "ada", first=50) + said(2, "ada", first=50))
    with patch.object(updating, "commit", dying), pytest.raises(SystemExit):
        update()
    assert (len(read(mirror, "collisions")), counts()) == (19, (17, 17))
    assert not dates(update())
    assert counts() == (19, 19)


def test_an_update_that_is_stopped_shows_nothing_of_itself(workspace, mirror):
    load(workspace, three_days())
    update_mirror(workspace, str(mirror), lambda: True)
    assert dates(files(mirror)) == [WED]
    assert not list(mirror.rglob("_delta_log"))


def test_whatever_happened_to_a_file_it_is_mended(workspace, mirror, update):
    min(files(mirror / "requests")).unlink()
    min(files(mirror / "pairs")).write_text("cut short")
    DeltaTable(mirror / "collisions").delete("tester = 'bo'")
    (draft := mirror / "pairs" / "a.parquet#1").write_text("of a killed writer")
    (own := mirror / "pairs" / "notes.txt").write_text("mine")
    update()
    assert (draft.exists(), own.exists()) == (False, True)
    assert_mirrors(mirror, workspace)


def test_a_later_release_can_add_a_column(workspace, mirror, update, monkeypatch):
    columns = [*TABLES["requests"].columns, Column(name="text", type="text", description="")]
    monkeypatch.setattr(
        TABLES["requests"], "__dict__", vars(TABLES["requests"]) | {"columns": columns}
    )
    update()
    assert "wake me at six" in read(mirror, "requests")["text"]


def test_a_log_keeps_a_day_of_versions(workspace, mirror, update):
    briefly = {"delta.logRetentionDuration": "interval 0 seconds", "delta.checkpointInterval": "1"}
    table = DeltaTable(mirror / "requests")
    assert table.metadata().configuration["delta.logRetentionDuration"] == "interval 1 days"
    table.alter.set_table_properties(briefly)
    ingest(workspace.store, said(1, "bo", first=50))
    update()
    assert not (mirror / "requests" / "_delta_log" / f"{0:020}.json").exists()
    assert_mirrors(mirror, workspace)


def test_forget_reaches_every_file(workspace, mirror, update, cli):
    label(workspace, "bo's words", "a.x")
    ingest(workspace.store, said(1, "bo", first=50) + said(1, "cy"))
    update()
    DeltaTable(mirror / "collisions").create_checkpoint()
    assert all(holds(mirror / table, "bo's words") for table in ("collisions", "labels"))

    assert cli("forget", "bo").code == cli("mirror").code == 0
    assert not holds(mirror, "bo's words")
    assert not holds(mirror, '"bo"')
    assert_mirrors(mirror, workspace)


def test_retention_reaches_every_file(home, workspace, mirror, update):
    ingest(workspace.store, said(0, "ada", first=50))
    update()
    since_tuesday = (now_ms() - T0) / DAY_MS - 1
    with service(home, retention_days=since_tuesday, mirror_seconds=0.5):
        eventually(lambda: not any(MON in uri for uri in DeltaTable(mirror / "routes").file_uris()))
    assert dates(files(mirror)) == [TUE, WED]
    assert not holds(mirror, "wake me at six")
    assert_mirrors(mirror, workspace)


def test_a_second_node_writes_nothing_again(tmp_path, mirror, mongo_url):
    one, other = (Settings(home=tmp_path / name, store=mongo_url).open_workspace() for name in "ab")
    with closing(one.store), closing(other.store):
        records = three_days()
        for some in (records[20:], records[:20]):  # so their facts are laid out differently
            load(one, some)
        for writer, idler in ((one, other), (other, one)):
            ingest(one.store, said(1, "bo", first=50 if writer is one else 60))
            update_mirror(writer, str(mirror))
            written = contents(mirror)
            update_mirror(idler, str(mirror))
            assert contents(mirror) == written
        assert_mirrors(mirror, one)


def test_days_are_those_of_the_plan_and_a_wrong_clock_costs_nothing(tmp_path, mirror):
    plan = tmp_path / "plan.toml"
    template = resources.files("analytics.plan").joinpath("router.toml").read_text("utf-8")
    plan.write_text(template.replace('"UTC"', '"Pacific/Kiritimati"'), "utf-8")
    workspace = Settings(plan=plan).open_workspace()
    with closing(workspace.store):
        load(workspace, [route(), outcome(time="2999-01-01T00:00:00Z", success=True)])
        update_mirror(workspace, str(mirror))
    assert dates(files(mirror)) == [TUE]


def test_a_folders_name_is_only_a_name(workspace, tmp_path):
    load(workspace, [route()])
    update_mirror(workspace, str(mirror := tmp_path / "place" / "Zoë's #1 50%"))
    assert list(mirror.parent.iterdir()) == [mirror]
    assert (mirror / "routes" / "_delta_log").is_dir()


@pytest.mark.parametrize(
    "place", ["s3:/bucket", '"s3://bucket"', "file:///srv", "s4://bucket", "a%20b", ""]
)
def test_a_mistyped_place_does_not_become_a_folder(cli, monkeypatch, tmp_path, place):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIEBREAK_MIRROR", place)
    run = cli("mirror")
    assert (run.code, run.err.startswith("error: TIEBREAK_MIRROR ")) == (1, True)
    assert {path.name for path in tmp_path.iterdir()} <= {"home"}
