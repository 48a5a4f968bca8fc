"""The start of a few runs of each scenario. docs/statistics.md has the figures of many."""

import pytest

from tests.compare import simulation

RUNS, LABELS = 12, 60


def test_a_router_that_is_no_better_is_seldom_called_so_and_the_interval_holds():
    runs = [
        simulation.errors(scenario, seed, LABELS)
        for scenario in simulation.SCENARIOS
        for seed in range(RUNS)
    ]
    said_better, missed = map(sum, zip(*runs, strict=True))
    assert max(said_better, missed) <= 0.05 * len(runs)


@pytest.mark.interop
def test_a_few_dozen_labels_find_a_real_routers_lost_action(shared_data):
    to_verdict, to_stop, harmed = simulation.labels_to_settle(
        shared_data / "compare", "lost-card", ""
    )
    assert to_verdict <= to_stop < 150
    assert harmed == ["report_lost_card"]
