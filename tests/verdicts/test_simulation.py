"""A few runs cannot hold a 5% bound. They catch a rule that misses it widely."""

import pytest
from scipy.stats import binom

from tests.verdicts.simulation import ROWS, share_of_runs

RUNS = 12


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.truth_text}: {row.event_text}")
def test_a_few_runs_are_likely_under_the_required_rate(row):
    happened = round(share_of_runs(row, RUNS) * RUNS)
    assert binom.ppf(0.02, RUNS, row.at_least) <= happened <= binom.ppf(0.98, RUNS, row.at_most)
