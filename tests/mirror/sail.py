"""Sail, an engine for clusters that speaks Spark SQL and has a Delta reader of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

from analytics.public.columns import TABLES
from queries.sql.runner import find_query
from tests.support.processes import free_port, running

SUMMARY_QUERIES = (
    "experiments",
    "collision-rate",
    "events-by-point",
    "latency-by-point",
    "divergence",
)


@contextmanager
def sail():
    """A driver and its workers, on loopback."""
    port = free_port()
    server = [sys.executable, "-m", "pysail", "spark", "server", "--ip", "127.0.0.1"]
    cluster = {"SAIL_MODE": "local-cluster", "SAIL_CLUSTER__WORKER_INITIAL_COUNT": "2"}
    with (
        running([*server, "--port", port], env=os.environ | cluster, stderr=subprocess.DEVNULL),
        # Without a prompt, PySpark takes a worker of pytest-xdist for its own doctests, and exits.
        mock.patch.object(sys, "ps1", "", create=True),
    ):
        from pyspark.sql.connect.session import SparkSession  # takes seconds

        spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
        try:
            yield spark
        finally:
            spark.stop()


def open_views(spark, mirror, names=TABLES):
    for name in names:
        spark.read.format("delta").load(str(mirror / name)).createOrReplaceTempView(name)


def assert_gives_the_summary(spark, summary):
    """By the named queries, as they ship. `summary` is the command's JSON."""
    totals, rates, events, latencies, picks = (
        set(map(tuple, spark.sql(find_query(name).sql).collect())) for name in SUMMARY_QUERIES
    )
    experiments = summary["experiments"]
    assert totals == {(e["id"], e["events"], e["requests"], e["testers"]) for e in experiments}
    points = {(e["id"], point["kind"]): point for e in experiments for point in e["points"]}
    # The SQL also lists the points at which nothing collided.
    assert {row[:4] for row in rates if row[:2] in points or row[3]} == {
        (*key, rate["of"], rate["hits"])
        for key, point in points.items()
        if (rate := point["collisionRate"])["of"]
    }
    assert {row[:5] for row in latencies} == {
        (*key, latency["count"], latency["p50"], latency["p99"])
        for key, point in points.items()
        if (latency := point["latencyMs"])["count"]
    }
    strategies = {
        (*key, one["strategy"]): one for key, point in points.items() for one in point["strategies"]
    }
    assert {row[:4] for row in events} == {(*key, one["events"]) for key, one in strategies.items()}
    assert {row[:5] for row in picks} == {
        (*key, divergence["of"], divergence["hits"])
        for key, one in strategies.items()
        if (divergence := one["divergence"])["of"]
    }
