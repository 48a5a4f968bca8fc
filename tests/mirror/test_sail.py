"""The mirror, as an engine for clusters reads it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from analytics.public.columns import TABLES
from queries.sql.runner import list_queries
from tests.explore.shapes import tie
from tests.mirror.reading import said
from tests.mirror.sail import SUMMARY_QUERIES, assert_gives_the_summary, open_views, sail
from tests.support.local import ingest
from tests.support.routes import route

BY_DAY = "SELECT COUNT(request) FROM collisions WHERE tester <> 'di' GROUP BY date ORDER BY date"


@pytest.fixture(scope="module")
def spark():
    with sail() as session:
        yield session


def test_the_named_queries_give_the_summary(spark, workspace, mirror, update, cli):
    nobodys = [tie(5, "a.x", "b.x", sessionId=session) for session in ("theirs", "ada's", None)]
    beside_the_assistant = route(9, 9, session="ada's", experiment="E1.2", elapsedMs=3)
    assert not ingest(workspace.store, [*nobodys, beside_the_assistant]).errors
    update()
    open_views(spark, mirror)
    assert_gives_the_summary(spark, cli("summary", "--json").json)
    for query in list_queries().queries:
        if query.name not in SUMMARY_QUERIES:
            own = cli("query", query.name, "--json").json["rows"]
            assert [list(row)[:3] for row in spark.sql(query.sql).collect()] == [r[:3] for r in own]
    for name, table in TABLES.items():
        assert spark.table(name).columns[: len(table.columns)] == [c.name for c in table.columns]
    assert spark.table("labels").collect() == []


@pytest.mark.interop
def test_they_give_the_summary_of_typeagents_own_output(spark, shared_data, mirror, cli):
    capture = shared_data / "typeagent"
    cli("import", capture / "dispatcherlogs.mongo.jsonl", capture / "testers")
    assert cli("mirror").code == 0
    open_views(spark, mirror, ["collisions", "requests", "daily"])
    expected = json.loads((capture / "expected-summary-all.json").read_text())
    assert_gives_the_summary(spark, expected)


def test_it_always_sees_a_whole_table(spark, workspace, mirror, update):
    def grow(rounds):
        for more in range(rounds):
            for day in range(3):
                ingest(workspace.store, said(day, "cy", first=100 + 2 * more))
            update()

    def count(sql):
        return tuple(row[0] for row in spark.sql(sql).collect())

    open_views(spark, mirror, ["collisions"])
    spark.table("collisions").createOrReplaceTempView("held")
    seen = {count(BY_DAY)}
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(grow, 2)
        while not writer.done():
            open_views(spark, mirror, ["collisions"])
            seen |= {count(BY_DAY), count(BY_DAY.replace("collisions", "held"))}
        writer.result()
    open_views(spark, mirror, ["collisions"])
    assert count(BY_DAY) == (9, 7, 6)
    assert seen <= {(7 + more, 5 + more, 4 + more) for more in range(3)}


def test_a_view_from_before_an_erasure_fails_and_never_counts_less(spark, mirror, update, cli):
    from pyspark.errors import PySparkException

    open_views(spark, mirror, ["collisions"])
    assert cli("forget", "bo").code == cli("mirror").code == 0
    with pytest.raises(PySparkException):
        spark.sql(BY_DAY).collect()
    open_views(spark, mirror, ["collisions"])
    assert [row[0] for row in spark.sql(BY_DAY).collect()] == [7, 4]
