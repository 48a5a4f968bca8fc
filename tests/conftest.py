import os
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from uuid import uuid4

import hypothesis
import pytest
import typer.main

from tests.support import local
from tests.support.processes import mongod, need
from tiebreak.jobs import reports
from tiebreak.settings import Settings

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
# Typer would build all commands again for each call.
typer.main.get_command = cache(typer.main.get_command)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty data folder. No test sees the developer's own settings or data."""
    for name in [name for name in os.environ if name.startswith("TIEBREAK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def workspace(home):
    workspace = Settings().open_workspace()
    with closing(workspace.store):
        yield workspace


@pytest.fixture
def cli(monkeypatch, capsys):
    """`cli("summary", "--json")` gives `.code`, `.out`, `.err` and `.json`."""
    return partial(local.run_cli, monkeypatch, capsys)


@pytest.fixture
def api(home, monkeypatch):
    """It writes no weekly reports, which would take longer than the test. `local.service` does."""
    monkeypatch.setattr(reports, "jobs", lambda _: [])
    with local.service(home) as client:
        yield client


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    need(folder.is_dir(), "real producers' output in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def mongo_server(tmp_path_factory):
    with mongod(tmp_path_factory.mktemp("mongod")) as server:
        yield server.url


@pytest.fixture
def mongo_url(mongo_server):
    """Of an empty database on a real server."""
    return f"{mongo_server}/test_{uuid4().hex}"
