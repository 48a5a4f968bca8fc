import pytest

from queries.mirror.updating import update_mirror
from tests.mirror.reading import RELEASED, files, three_days
from tests.support.local import load


@pytest.fixture(autouse=True)
def plan(home, monkeypatch):
    """A small one, since every update judges its experiments."""
    monkeypatch.setenv("TIEBREAK_PLAN", str(RELEASED / "plan.toml"))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("TIEBREAK_MIRROR", str(tmp_path / "mirror"))
    return tmp_path / "mirror"


@pytest.fixture
def update(workspace, mirror):
    """Of a mirror that holds three days. It gives the files that it wrote."""

    def update():
        before = files(mirror)
        update_mirror(workspace, str(mirror))
        return files(mirror) - before

    load(workspace, three_days())
    update()
    return update
