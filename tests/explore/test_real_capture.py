"""Against what TypeAgent itself picked, scanned and tallied."""

import json
from collections import Counter
from itertools import combinations

import pytest

pytestmark = pytest.mark.interop


@pytest.fixture
def capture(shared_data):
    return shared_data / "typeagent"


@pytest.fixture
def imported(cli, capture):
    assert cli("import", capture / "testers", capture / "dispatcherlogs.mongo.jsonl").code == 0


def test_replayed_strategies(imported, cli):
    def compare(*args):
        return cli("compare", *args, "--json").json["comparisons"][0]

    order = ("--priority", "localPlayer,desktop,player,list")
    for args, hits in ((("score-rank",), 0), (("priority", *order), 5)):
        divergence = compare("E1.2", "--strategy", *args)["divergence"]
        assert (divergence["hits"], divergence["of"]) == (hits, 17)
    replayed = 0
    for experiment, strategy in (("E2.1", "score-rank"), ("E2.3", "priority")):
        result = compare(experiment, "--strategy", strategy)
        assert result["moves"] == compare(experiment)["moves"]
        replayed += result["divergence"]["of"]
    assert replayed == 21


def test_pairs(imported, cli, capture):
    for name, held in (("collisions-baseline.json", 0), ("collisions-baseline-inshell.json", 6)):
        cli("import", capture / name)
        result = cli("pairs", "--kind", "grammarMatch", "--json").json
        assert (result["runtime"], result["inBaseline"], result["runtimeOnly"]) == (6, held, 0)
    files = capture.glob("testers/*/sessions/*/*.jsonl")
    events = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
    schemas = [sorted({each["schemaName"] for each in event["candidates"]}) for event in events]
    expected = Counter(pair for each in schemas for pair in combinations(each, 2))
    listed = cli("pairs", "--json").json["pairs"]
    assert {(p["schemaA"], p["schemaB"]): p["events"] for p in listed if p["events"]} == expected
    queried = Counter()
    for _, a, b, _, count, *_ in cli("query", "schema-pairs", "--json").json["rows"]:
        queried[a, b] += count
    assert queried == expected


@pytest.mark.parametrize(
    ("name", "flags", "counts"),
    [
        ("probe-results.json", [], [11, 17, 32, 0]),
        ("probe-results-reclassified.json", ["--lenient"], [12, 18, 30, 0]),
    ],
)
def test_probes(cli, capture, name, flags, counts):
    verdicts = ("CLEAN", "TIGHT", "MISROUTE", "ERROR")
    assert cli("import", capture / name, "--json").json["accepted"] == 60
    ours = cli("probes", *flags, "--json").json
    assert [ours["counts"][each.lower()] for each in verdicts] == counts
    theirs = json.loads((capture / name).read_bytes())["summary"]
    names = {"Style": "{style}", "Model": "{model}", "Action": "{schemaName}.{actionName}"}
    for by, label in names.items():
        assert {row["name"]: [row[v.lower()] for v in verdicts] for row in ours[f"by{by}"]} == {
            label.format(**row): [row[v] for v in verdicts] for row in theirs[f"per{by}"]
        }
