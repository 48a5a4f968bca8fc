import threading

from prometheus_client.parser import text_string_to_metric_families

from store.protocol import StoreUnavailable
from tests.support.local import load
from tests.verdicts.traffic import traffic
from tiebreak.jobs import scheduler
from tiebreak.service import experiment_gauges


def scrape(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {
        (each.name.removeprefix("tiebreak_experiment_"), *each.labels.values()): each.value
        for family in families
        for each in family.samples
    }


def test_what_is_unknown_has_no_sample(api):
    load(api.workspace, traffic({"n": 3, "elapsed": [2]}, {"n": 9, "collides": False}))
    gauges = scrape(api)
    assert gauges["rate", "E1.2", "collision-rate"] == 0.25
    assert gauges["latency_p99_seconds", "E1.2"] == 0.002
    assert (gauges["verdict", "E1.2", "hold"], gauges["verdict", "E1.2", "promote"]) == (1, 0)
    assert gauges["verdict", "E2.1", "no-data"] == 1
    assert ("rate", "E2.1", "collision-rate") not in gauges
    assert [key for key in gauges if "misroute-rate" in key] == []  # nobody rated anything


def test_a_store_that_hangs_or_fails_costs_only_these_gauges(api, monkeypatch):
    def hang_and_fail(_):
        given_up.wait()
        raise StoreUnavailable

    given_up, before = threading.Event(), scrape(api)
    monkeypatch.setattr(scheduler, "current_verdicts", hang_and_fail)
    with monkeypatch.context() as patch:
        patch.setattr(experiment_gauges, "_WAIT_SECONDS", 0.01)
        waited = scrape(api)
    given_up.set()
    failed = scrape(api)
    assert waited["verdict", "E1.2", "no-data"] == before["tiebreak_verdicts_available",] == 1
    assert failed["tiebreak_verdicts_available",] == 0
    assert ("verdict", "E1.2", "no-data") not in failed
    assert ("tiebreak_refresh_age_seconds",) in failed
