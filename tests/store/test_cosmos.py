"""What is particular to Cosmos DB, through the real SDK."""

import itertools
import json
import sys
import time
from urllib.parse import unquote
from uuid import uuid4

import azure.identity
import pytest
from azure.core.credentials import AccessToken

from formats.errors import BadInput
from formats.limits import MIB
from store.cosmos_client import Session
from store.protocol import StoreUnavailable
from tests.support.cosmos import KEY, connection_string, gateway
from tests.support.processes import free_port
from tests.support.records import EVENTS, follow, record, records
from tests.support.tls import self_signed


@pytest.fixture
def azure_like(cosmos_endpoint):
    with gateway(cosmos_endpoint) as server:
        server.address = connection_string(server.endpoint, uuid4().hex)
        yield server


def refuse_writes(server, status, numbers):
    counter = itertools.count(1)
    server.refuse = lambda request: request.is_write and next(counter) in numbers and status


def test_throttling_at_record_25_of_100_stores_exactly_100(opened, azure_like):
    store = opened(azure_like.address)
    store.ping()
    azure_like.requests.clear()
    refuse_writes(azure_like, 429, range(25, 125))
    assert store.insert(EVENTS, records(100)) == 100
    assert sum(request.is_write for request in azure_like.requests) == 100 + 100 + 1
    assert follow(store)[0] == records(100)


def test_a_batch_that_fails_halfway_is_completed_by_sending_it_again(opened, azure_like):
    store = opened(azure_like.address)
    store.ping()
    refuse_writes(azure_like, 500, [5])
    with pytest.raises(StoreUnavailable, match="status 500"):
        store.insert(EVENTS, records(20))
    store.insert(EVENTS, records(20))
    assert (follow(store)[0], store.count(EVENTS)) == (records(20), 20)


def test_a_replica_that_is_behind_hides_no_record_from_another_node(opened, azure_like):
    opened(azure_like.address).insert(EVENTS, records(3))
    azure_like.lagging = EVENTS
    reader = opened(azure_like.address)
    assert list(reader.scan(EVENTS)) == []
    assert follow(reader)[0] == records(3)


def test_a_session_keeps_the_latest_token_of_each_range():
    session = Session()
    for tokens in ("0:-1#9", None, "1:2#40#3=7,0:-1#10", "1:2#5#3=6"):
        session.include(tokens)
    assert session.token == "0:-1#10,1:2#40#3=7"


@pytest.mark.parametrize("size", [MIB // 4, MIB])
def test_no_record_makes_an_item_of_over_two_megabytes(opened, azure_like, size):
    body = json.dumps("\x7f" * (size - 2), ensure_ascii=False).encode()  # six bytes each, escaped
    opened(azure_like.address).insert(EVENTS, [record(1, body=body)])
    assert size < max(len(request.body) for request in azure_like.requests) < 2_000_000


# The SDK sends a token only over TLS, and does not verify a certificate on loopback.
@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_without_a_key_it_signs_in_with_entra_id(opened, cosmos_endpoint, tmp_path, monkeypatch):
    class SignedIn:
        def get_token(self, *scopes, **_):
            return AccessToken("made-up-token", int(time.time()) + 3600)

    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", SignedIn)
    with gateway(cosmos_endpoint, self_signed(tmp_path / "tls.pem")) as server:
        store = opened(f"AccountEndpoint={server.endpoint};Database={uuid4().hex}")
        assert store.insert(EVENTS, records(2)) == 2
    signatures = {unquote(request.headers["authorization"]) for request in server.requests}
    assert signatures == {"type=aad&ver=1.0&sig=made-up-token"}


def test_without_a_key_or_the_extra_it_says_what_to_install(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    with pytest.raises(BadInput, match=r"install tiebreak\[entra\]"):
        opened(f"AccountEndpoint=https://127.0.0.1:{free_port()}/").ping()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("AccountEndpoint={closed};AccountKey={key}", "{closed}/tiebreak is unavailable"),
        (" accountkey = {key} ; accountendpoint = {open} ", "refused the key"),
        ("AccountEndpoint={open};AccountKey={key}!", "cannot read the Cosmos DB connection"),
        ("AccountEndpoint={open};AccountKey={key};Database=../x", "cannot be a name"),
        ("AccountEndpoint={open}/AccountKey={key}", "cannot read the Cosmos DB connection"),
    ],
)
def test_errors_name_the_cause_and_never_the_key(
    cli, azure_like, monkeypatch, caplog, address, message
):
    azure_like.refuse = lambda _: 401
    parts = {"closed": f"http://127.0.0.1:{free_port()}", "open": azure_like.endpoint, "key": KEY}
    monkeypatch.setenv("TIEBREAK_STORE", address.format(**parts))
    run = cli("summary")
    assert run.code == 1
    assert message.format(**parts) in run.err
    assert KEY not in run.err + caplog.text


def test_an_account_whose_reads_may_lag_is_refused(opened, cosmos_endpoint):
    with gateway(cosmos_endpoint) as server:
        server.consistency = "Eventual"
        with pytest.raises(BadInput, match="set it to Session or stronger"):
            opened(connection_string(server.endpoint, uuid4().hex)).ping()
