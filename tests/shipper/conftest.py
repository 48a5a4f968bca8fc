import pytest


@pytest.fixture
def root(tmp_path):
    """Stands for ~/.typeagent."""
    (tmp_path / ".typeagent").mkdir()
    return tmp_path / ".typeagent"


@pytest.fixture
def ship(cli, root, api):
    """`tiebreak ship --once`, to the service unless told otherwise."""
    return lambda *args, to=api.base_url: cli("ship", root, "--to", to, "--once", "--json", *args)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that retries would have slept."""
    slept = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": slept.append}))
    return slept
