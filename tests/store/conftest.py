from contextlib import ExitStack, closing

import pytest

from store.opening import open_store
from tests.support.cosmos import cosmos_server


@pytest.fixture(scope="session")
def cosmos_endpoint():
    with cosmos_server() as endpoint:
        yield endpoint


@pytest.fixture
def opened(home):
    """Opens the store at an address, until the test ends."""
    with ExitStack() as stack:
        yield lambda address: stack.enter_context(closing(open_store(address, home)))
