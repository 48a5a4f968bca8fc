import os
from contextlib import ExitStack, closing

import pytest

from tests.support import local
from tiebreak.demo.loading import demo_settings, load_demo, start_afresh


@pytest.fixture(scope="session")
def loaded_demo(tmp_path_factory):
    settings = demo_settings(tmp_path_factory.mktemp("dashboard"), 0)
    start_afresh(settings.home)
    workspace = settings.open_workspace()
    with closing(workspace.store):
        load_demo(workspace, settings, seed=1)
    return settings


@pytest.fixture(scope="module")
def demo(loaded_demo):
    """A client of the served demo. Tests only read from it."""
    own = {"notice": loaded_demo.notice, "retry_policy": loaded_demo.retry_policy}
    with ExitStack() as serving:
        with pytest.MonkeyPatch.context() as patch:  # `home` does this only for each test
            for name in [name for name in os.environ if name.startswith("TIEBREAK_")]:
                patch.delenv(name)
            client = serving.enter_context(
                local.service(loaded_demo.home, refresh_seconds=60, **own)
            )
        yield client
