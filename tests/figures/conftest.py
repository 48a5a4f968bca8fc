import pytest

from analytics.facts import placement


@pytest.fixture
def busy_days(monkeypatch):
    """Each has a partition of its own."""
    monkeypatch.setattr(placement, "SHARED_PART", 0)
