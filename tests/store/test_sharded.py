"""Two services with data folders of their own, on one sharded cluster."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pymongo

from store.leases import lease
from tests.support.clusters import sharded_cluster
from tests.support.events import jsonl
from tests.support.journals import prune
from tests.support.processes import eventually, service_process
from tests.support.records import EVENTS, clean_figures, counter, follow, served_figures, traffic


def post(node, numbers):
    answers = [node.post("/v1/events", content=jsonl(traffic(n, n + 20))) for n in numbers]
    return sum(answer.raise_for_status().json()["accepted"] for answer in answers)


def jobs_run(node):
    return {job["name"] for job in node.get("/v1/jobs").json()["jobs"]}


def test_two_services_serve_the_same_figures_and_pull_once(tmp_path, opened):
    with ExitStack() as stack:
        url = stack.enter_context(sharded_cluster(tmp_path))
        client = stack.enter_context(pymongo.MongoClient(url))
        client.telemetrydb.dispatcherlogs.insert_many(traffic(200, 2000))
        settings = {"store": f"{url}/shared", "pull_source": url, "pull_seconds": 0.5}
        settings |= {"ingest_workers": 0, "refresh_seconds": 1}  # the cluster needs the cores

        with lease(opened(settings["store"]), "pull"):  # as a third service would
            homes = [tmp_path / "first", tmp_path / "second"]
            nodes = [stack.enter_context(service_process(home, **settings)) for home in homes]
            with ThreadPoolExecutor(2) as pool:  # both get the same events, at the same time
                assert sum(pool.map(post, nodes, [range(0, 200, 20)] * 2)) == 400
            posted = clean_figures(tmp_path / "posted", traffic(200))
            eventually(lambda: list(map(served_figures, nodes)) == [posted, posted])
            assert not any("pull" in jobs_run(node) for node in nodes)

        everything = clean_figures(tmp_path / "everything", traffic(2000))
        eventually(lambda: list(map(served_figures, nodes)) == [everything, everything])
        eventually(lambda: all("pull" in jobs_run(node) for node in nodes))
        assert sum(counter(node, "accepted", "pull") for node in nodes) == 3600
        assert sum(counter(node, "duplicate", "pull") for node in nodes) == 0

        nodes[0].process.terminate()
        nodes[0].process.wait()
        client.telemetrydb.dispatcherlogs.insert_many(traffic(2000, 2001))
        eventually(lambda: served_figures(nodes[1])[0]["events"] == 2001)

        assert client.config.collections.find_one("shared.events")["key"] == {"_id": "hashed"}
        shards = client.shared.events.aggregate([{"$collStats": {"count": {}}}])
        counts = [shard["count"] for shard in shards]
        assert (len(counts), sum(counts)) == (2, 4002)
        assert min(counts) > 1500

        prune(store := opened(settings["store"]), keeping=1)
        assert client.shared.events_journal.count_documents({}) == 1
        assert follow(store)[0] == sorted(store.scan(EVENTS))
