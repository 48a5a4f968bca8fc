import os
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import sync_playwright

from tests.dashboard.browsing import watched
from tests.support import local
from tests.support.processes import program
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


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser):
    with ExitStack() as pages:
        yield lambda api, **options: pages.enter_context(watched(browser, api, **options))
