"""Reaching Cosmos DB (NoSQL), as the store or as a source to pull from."""

import logging
import re
import threading
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError
from azure.cosmos import ContainerProxy, CosmosClient
from azure.cosmos.exceptions import CosmosHttpResponseError

from formats.errors import BadInput
from store.protocol import StoreUnavailable

Item = dict[str, Any]

_ENDPOINT = re.compile(r"https?://[\w.-]+(:[0-9]{1,5})?/?")
_CAUSES = {
    401: "it refused the key or the Entra ID token",
    403: "access is forbidden; check the role assignment and the account's firewall",
    429: "it is throttling requests; raise its throughput",
}

# At info level the SDK logs every request.
logging.getLogger("azure").setLevel(logging.WARNING)


@dataclass
class Account:
    endpoint: str
    database: str | None
    key: str | None = field(repr=False)

    @classmethod
    def parse(cls, connection_string: str) -> "Account":
        pairs = (part.partition("=") for part in connection_string.split(";"))
        settings = {name.strip().lower(): value.strip() for name, _, value in pairs}
        endpoint, key = settings.get("accountendpoint", ""), settings.get("accountkey")
        try:
            usable = _ENDPOINT.fullmatch(endpoint) and (
                key is None or b64decode(key, validate=True)
            )
        except ValueError:
            usable = None
        if not usable:
            raise BadInput(
                "cannot read the Cosmos DB connection string: expected AccountEndpoint=https://"
                "NAME.documents.azure.com:443/;AccountKey=<base64 key>, or no key for Entra ID"
            )
        return cls(endpoint.removesuffix("/"), settings.get("database") or None, key)

    def connect(self) -> CosmosClient:
        return CosmosClient(
            self.endpoint,
            self._credential,
            # The account's own address always leads to the region that takes writes.
            enable_endpoint_discovery=False,
            retry_connect=1,
            retry_throttle_total=100,  # nine, the default, run out at once among parallel writes
        )

    @cached_property
    def _credential(self) -> str | TokenCredential:
        if self.key is not None:
            return self.key
        try:
            from azure.identity import DefaultAzureCredential
        except ImportError:
            raise BadInput(
                "the Cosmos DB connection string has no AccountKey. Add one, or install "
                "tiebreak[entra] to sign in with Entra ID"
            ) from None
        return DefaultAzureCredential()


class Session:
    """The latest known write in each partition range. A read that names it cannot lag behind it."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, str]] = {}
        self._lock = threading.Lock()

    def include(self, tokens: str | None) -> None:
        """Each is `range:version#sequence number`, and more that does not matter here."""
        with self._lock:
            for token in filter(None, (tokens or "").split(",")):
                range_id, _, progress = token.partition(":")
                seen = int(progress.split("#")[:2][-1]), token
                self._latest[range_id] = max(seen, self._latest.get(range_id, seen))

    @property
    def token(self) -> str | None:
        with self._lock:
            return ",".join(token for _, token in self._latest.values()) or None


def checked_name(name: str) -> str:
    """Of a database or container, which becomes part of a URL."""
    if not re.fullmatch(r"[^/\\?#\t\r\n]+(?<! )", name):
        raise BadInput(f"{name!r} cannot be a name in Cosmos DB, which allows none of / \\ ? #")
    return name


def query(
    container: ContainerProxy, text: str, values: Item | None = None, **options: Any
) -> Iterator[Any]:
    """`values` are the query's @parameters."""
    parameters = [{"name": f"@{name}", "value": value} for name, value in (values or {}).items()]
    options = {"enable_cross_partition_query": True, "max_item_count": 1000} | options
    return iter(container.query_items(text, parameters=parameters, **options))


@contextmanager
def translated_errors(location: str) -> Iterator[None]:
    try:
        yield
    except CosmosHttpResponseError as error:
        # The server's own text can quote an item, or the request that was signed.
        cause = _CAUSES.get(error.status_code or 0, f"it answered with status {error.status_code}")
        raise StoreUnavailable(f"{location} is unavailable: {cause}") from None
    except AzureError as error:
        cause = str(error).partition("\n")[0][:200]
        raise StoreUnavailable(f"{location} is unavailable: {cause}") from None
