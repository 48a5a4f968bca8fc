"""Records for tests of the stores, and traffic for tests of whole deliveries."""

from contextlib import closing

from msgspec.structs import replace

from analytics.figures.summary import summarize
from formats.records import Collection, Record
from tests.support.events import T0, collision, logged, request
from tests.support.local import load
from tiebreak.settings import Settings

EVENTS = Collection.EVENTS


def record(number, **fields):
    body = b'{"number":%d}' % number
    return replace(
        Record(number.to_bytes(22), T0 + number, T0 + number, None, None, body), **fields
    )


def records(*bounds):
    return [record(number) for number in range(*bounds)]


def follow(store, cursor=None, collection=EVENTS):
    """The distinct records after the cursor, sorted, and the next cursor."""
    pages = list(store.follow(collection, cursor))
    found = {each for page in pages for each in page.records}
    return sorted(found), pages[-1].cursor if pages else cursor


def traffic(*bounds):
    """Database documents: for each number, a request and its one collision."""
    documents = []
    for number in range(*bounds):
        at, request_id, tester = number * 10, f"r{number}", f"tester-{number % 3}"
        bare = collision(at + 2, request_id, elapsedMs=number % 97 + 0.25)
        documents += [request(at, request_id, tester), logged(bare, tester)]
    return documents


def clean_figures(home, documents):
    """The experiments, as JSON, after one undisturbed import into an embedded store."""
    workspace = Settings(home=home, store=None).open_workspace()
    with closing(workspace.store):
        load(workspace, documents)
        return workspace.ask(summarize, None, None).model_dump(mode="json")["experiments"]


def served_figures(client):
    """None while the service cannot say."""
    return client.get("/v1/experiments").json().get("experiments")


def counter(client, name, door):
    """One of the service's record counters."""
    series = f'tiebreak_records_{name}_total{{door="{door}"}} '
    lines = client.get("/metrics").text.splitlines()
    return sum(float(line.removeprefix(series)) for line in lines if line.startswith(series))
