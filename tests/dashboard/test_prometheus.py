"""The rules and the Grafana dashboard in deploy/, on a real Prometheus that scrapes the demo."""

import json
import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support import local
from tests.support.events import collision, jsonl
from tests.support.processes import eventually, free_port, program, running
from tests.support.records import counter

DEPLOY = Path(__file__).parents[2] / "deploy"
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]


@contextmanager
def scraping(api, folder):
    """Gives the data of an API path."""
    port = free_port()
    shipped = (DEPLOY / "prometheus/prometheus.yml").read_text()
    config = shipped.replace(":8000", f":{api.base_url.port}").replace("30s", "1s")
    (folder / "prometheus.yml").write_text(f"global: {{evaluation_interval: 1s}}\n{config}")
    (folder / "rules.yml").write_bytes((DEPLOY / "prometheus/rules.yml").read_bytes())
    command = [program("prometheus"), "--web.listen-address", f"127.0.0.1:{port}"]
    with (
        running(command, cwd=folder, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False) as client,
    ):

        def get(path, **params):
            return client.get(path, params=params).raise_for_status().json()["data"]

        def scraped_twice():
            assert process.poll() is None
            with suppress(httpx.HTTPError):
                return get("query", query="rate(tiebreak_experiment_requests[5m])")["result"]

        api.get("/v1/verdicts")
        eventually(scraped_twice)
        yield get


@pytest.fixture(scope="module")
def prometheus(demo, tmp_path_factory):
    with scraping(demo, tmp_path_factory.mktemp("prometheus")) as get:
        yield get


def values(prometheus, query):
    found = prometheus("query", query=query)["result"]
    return {each["metric"].get("experiment"): float(each["value"][1]) for each in found}


def test_every_query_of_the_dashboard_has_data(prometheus):
    queries = [target["expr"] for panel in PANELS for target in panel.get("targets", ())]
    assert len(queries) > 10
    assert [each for each in queries if not values(prometheus, each)] == []


def test_the_dashboard_shows_the_services_own_verdicts_and_rates(prometheus, demo):
    verdicts = demo.get("/v1/verdicts").json()["verdicts"]
    panels = {each["title"]: each for each in PANELS}

    def shown(title):
        return values(prometheus, panels[title]["targets"][0]["expr"])

    words = panels["Verdict"]["fieldConfig"]["defaults"]["mappings"][0]["options"]
    assert {id_: words[f"{value:.0f}"]["text"] for id_, value in shown("Verdict").items()} == {
        each["id"]: each["verdict"].capitalize().replace("-", " ") for each in verdicts
    }
    rates = {each["id"]: each["rates"][0]["withRepeats"] for each in verdicts}
    assert shown("Collision rate") == {id_: rate for id_, rate in rates.items() if rate is not None}
    slowest = {each["id"]: each["amounts"][1]["value"] for each in verdicts}
    seconds = {id_: ms / 1000 for id_, ms in slowest.items() if ms is not None}
    assert shown("p99 per request") == pytest.approx(seconds)


def test_every_rule_runs_on_series_that_exist_and_an_abort_fires(prometheus, demo):
    def rules():
        return [rule for group in prometheus("rules")["groups"] for rule in group["rules"]]

    eventually(lambda: all(each["health"] == "ok" for each in rules()))
    for rule in rules():
        for series in re.findall(r"\b(?:tiebreak_\w+|up)(?:\{[^}]*\})?", rule["query"]):
            assert values(prometheus, series), (rule["name"], series)

    def firing():
        alerts = (each for each in prometheus("alerts")["alerts"] if each["state"] == "firing")
        return {(each["labels"]["alertname"], each["labels"].get("experiment")) for each in alerts}

    verdicts = demo.get("/v1/verdicts").json()["verdicts"]
    aborts = [e["id"] for e in verdicts if e["verdict"] == "abort" and e["status"] != "aborted"]
    assert eventually(firing) == {("TiebreakExperimentShouldAbort", each) for each in aborts}


def test_rejections_before_the_first_scrape_and_a_seldom_job_raise_alerts(
    home, tmp_path, mongo_url
):
    (watched := tmp_path / "collision-events.jsonl").write_bytes(
        jsonl(collision(at, elapsedMs=-1) for at in range(20))
    )
    nothing_to_pull = {"pull_source": mongo_url, "pull_seconds": 900}
    with local.service(home, watch=watched, **nothing_to_pull) as api:
        eventually(lambda: counter(api, "rejected", "watch") == 20)
        eventually(lambda: 'failures_total{job_name="pull"} 1' in api.get("/metrics").text)
        with scraping(api, tmp_path) as prometheus:

            def raised():
                labels = [alert["labels"] for alert in prometheus("alerts")["alerts"]]
                return {(own["alertname"], own.get("door", own.get("job_name"))) for own in labels}

            expected = {("TiebreakRejectsRecords", "watch"), ("TiebreakJobIsFailing", "pull")}
            eventually(lambda: raised() == expected)
