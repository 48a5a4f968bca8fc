import pytest

from analytics.metrics.catalog import RATES
from analytics.metrics.scope import scope_of
from tests.support.events import LOCAL, PLAYER
from tests.support.local import load
from tests.verdicts.traffic import traffic

LIST = {"schemaName": "list", "actionName": "add"}
EXPECTED = {
    "collision-rate": {"localPlayer / player": (4, 4), "list / player": (3, 3), None: (0, 5)},
    "divergence": {"localPlayer / player": (4, 4), "list / player": (0, 2)},
    "misroute-rate": {"localPlayer / player": (0, 4), "list / player": (2, 3)},
    "failure-rate": {"localPlayer / player": (4, 4), "list / player": (0, 3)},
    "resolved-rate": {"list / player": (1, 1)},
}


@pytest.mark.parametrize("metric", RATES, ids=lambda metric: metric.name)
def test_every_rate_can_be_split_by_tester_pair_and_phrase(workspace, metric):
    rows = (
        {"n": 4, "diverged": True, "success": False, "candidates": [PLAYER, LOCAL]},
        {"n": 2, "feedback": ["wrong-agent"], "candidates": [PLAYER, LIST]},
        {"n": 1, "asked": ["list"], "resolved": True, "strategy": "user-clarify"},
        {"n": 5, "collides": False},
    )
    load(workspace, traffic(*rows, experiment="E2.1"))
    scope = workspace.ask(
        lambda facts: scope_of(facts, {"E2.1": "grammarMatch"}, {"E2.1": "score-rank"}, "UTC")
    )
    pairs, testers, phrases = (
        metric.tally(scope, [by]).collect() for by in ("pair", "tester", "phrase")
    )

    assert {pair: (hits, of) for _, pair, hits, of in pairs.rows()} == EXPECTED[metric.name]
    assert len({(each["hits"].sum(), each["of"].sum()) for each in (pairs, testers, phrases)}) == 1
