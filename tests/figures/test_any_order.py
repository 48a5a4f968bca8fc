"""Figures depend on the set of events alone, and equal a plain reading of their definitions."""

import math
import tempfile
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from random import Random
from unittest.mock import patch

import pytest

from analytics.facts import refresh
from analytics.figures.events import list_events
from analytics.figures.filters import EventFilter
from analytics.figures.measures import measure
from analytics.figures.summary import summarize
from formats.times import HOUR_MS
from store import sqlite
from tests.support.events import LOCAL, PLAYER, collision, config, logged, otel, request
from tests.support.local import ingest
from tiebreak.settings import Settings

KINDS = ("grammarMatch", "llmSelect")


def live_through(random):
    """Three testers' days. The truth is tallied as it happens, with no attribution to get wrong."""
    deliveries, truth, latencies = [], Counter(), {}
    for tester in ("t1", "t2", "t3"):
        at, tag, off, documents = random.randrange(HOUR_MS), None, set(), []
        for step in range(25):
            at += random.choice([2000, 5 * HOUR_MS])
            if tag is None or random.random() < 0.12:
                tag = random.choice("ABC")
                documents.append(config(at, "telemetry experimentId", tag, tester))
            elif random.random() < 0.12:
                off ^= {kind := random.choice(KINDS)}
                documents.append(
                    config(at, f"{kind} detect {'off' if kind in off else 'on'}", "", tester)
                )
            else:
                documents.append(request(at, request_id := f"{tester}-{step}", tester))
                truth[tag, "requests"] += 1
                for kind in (kind for kind in KINDS if kind not in off):
                    truth[tag, kind, "of"] += 1
                    rounds = random.choice([0, 0, 1, 2])
                    truth[tag, kind, "hits"] += rounds > 0
                    for _ in range(rounds):
                        at += random.choice([1, 13 * HOUR_MS])  # a card answered the next day
                        chosen, elapsed = random.choice([PLAYER, LOCAL]), random.random()
                        bare = collision(
                            at, request_id, tag, kind=kind, chosen=chosen, elapsedMs=elapsed
                        )
                        truth[tag, kind, "diverged"] += chosen is LOCAL
                        latencies.setdefault((tag, kind), []).append(elapsed)
                        channels = [(bare, f"{tester}'s laptop"), (logged(bare, tester), None)]
                        deliveries += random.sample(channels, random.randint(1, 2))
                        deliveries += [(otel(logged(bare, tester)), "collector")] * random.randint(
                            0, 1
                        )
        deliveries += [(each, None) for each in documents]
        deliveries += [(otel(each), "collector") for each in documents if random.random() < 0.5]
    return deliveries, truth, latencies


def figures_after(batches):
    with tempfile.TemporaryDirectory() as home:
        workspace = Settings(home=Path(home)).open_workspace()
        with closing(workspace.store):
            for batch in batches:
                for uploader in dict.fromkeys(uploader for _, uploader in batch):
                    ingest(
                        workspace.store, [each for each, by in batch if by == uploader], uploader
                    )
                workspace.refresh()
            return (
                workspace.ask(summarize),
                workspace.ask(measure, "tester"),
                workspace.ask(list_events, EventFilter(), None, 1000),
                workspace.ask(all_routes),
            )


def all_routes(facts):
    return facts.routes.sort("request_id", "point", "id").collect().rows()


@pytest.mark.parametrize("seed", range(6))
def test_order_batching_and_repeats_change_no_figure(seed):
    random = Random(seed)
    deliveries, truth, latencies = live_through(random)
    at_once = figures_after([deliveries])

    shuffled = deliveries + random.choices(deliveries, k=30)
    random.shuffle(shuffled)
    cuts = [0, *sorted(random.sample(range(len(shuffled)), 3)), len(shuffled)]
    with (  # so that a refresh takes several rounds, as with far more events
        patch.object(refresh, "_ROWS_IN_MEMORY", 30),
        patch.object(sqlite, "_PAGE_RECORDS", 1),
    ):
        assert figures_after([shuffled[a:b] for a, b in pairwise(cuts)]) == at_once

    experiments = at_once[0].experiments
    assert sum(each.events for each in experiments) == sum(map(len, latencies.values()))
    for experiment in experiments:
        assert experiment.requests == truth[experiment.id, "requests"]
        for point in experiment.points:
            key, rate = (experiment.id, point.kind), point.collision_rate
            assert (rate.hits, rate.of) == (truth[*key, "hits"], truth[*key, "of"])
            assert point.strategies[0].divergence.hits == truth[*key, "diverged"]
            ranked = sorted(latencies[key])
            assert point.latency_ms.p50 == ranked[math.ceil(len(ranked) / 2) - 1]
