import pytest

from tests.verdicts.simulation import ROWS, share_of_runs


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.truth_text}: {row.event_text}")
def test_someone_who_looks_every_day_is_rarely_misled(row):
    assert row.at_least <= share_of_runs(row, row.quick_runs) <= row.at_most
