"""A Cosmos DB container as a source, followed through its change feed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from azure.cosmos import ContainerProxy
from azure.cosmos.exceptions import CosmosResourceNotFoundError

from formats.errors import NotFound
from ingest.pull.source import DEFAULT_DATABASE, Changes, Document, to_json
from store.cosmos_client import Account, Item, checked_name, query, translated_errors
from store.protocol import CursorLost

_PAGE_DOCUMENTS = 1000
# These differ between a query and the feed, and between copies of a container.
_SYSTEM_FIELDS = {"_rid", "_self", "_etag", "_attachments", "_ts", "_lsn"}


class _ItemId(NamedTuple):
    id: str  # unique only within its partition
    rid: str

    def __str__(self) -> str:
        return self.id


class CosmosSource:
    _container: ContainerProxy

    def __init__(self, connection_string: str, database: str | None, container: str) -> None:
        self._account = Account.parse(connection_string)
        self._database = checked_name(database or self._account.database or DEFAULT_DATABASE)
        self._name = checked_name(container)
        self.location = f"{self._account.endpoint}/{self._database}/{container}"

    @contextmanager
    def connected(self) -> Iterator[None]:
        # A client of its own: the SDK keeps the feed's token where other threads would corrupt it.
        with translated_errors(self.location), self._account.connect() as client:
            database = client.get_database_client(self._database)
            self._container = database.get_container_client(self._name)
            try:
                self._container.read()
            except CosmosResourceNotFoundError:
                raise NotFound(f"{self.location} does not exist yet") from None
            yield

    def ids(self) -> Iterator[Any]:
        found = query(self._container, "SELECT c.id, c._rid FROM c", max_item_count=10_000)
        return (_ItemId(item["id"], item["_rid"]) for item in found)

    def fetch(self, ids: Sequence[Any]) -> list[Document]:
        text = "SELECT * FROM c WHERE ARRAY_CONTAINS(@ids, c.id)"
        found = query(self._container, text, {"ids": [each.id for each in ids]})
        wanted = set(ids)
        return [document for document in map(_document, found) if document.id in wanted]

    def cursor_now(self) -> str:
        # Not from a point in time: the SDK cannot resume from the token that this gives.
        list(self._container.query_items_change_feed(start_time="Now"))
        # A pager that has met no change has no token, but the client does.
        return str(self._container.client_connection.last_response_headers["etag"])

    def changes(self, cursor: str) -> Iterator[Changes]:
        feed = self._container.query_items_change_feed(
            continuation=cursor, max_item_count=_PAGE_DOCUMENTS
        )
        try:
            pages: Any = feed.by_page()
            for page in pages:
                yield Changes(list(map(_document, page)), pages.continuation_token)
        except ValueError:  # the token is of an earlier container with this name
            raise CursorLost from None


def _document(item: Item) -> Document:
    own = {name: value for name, value in item.items() if name not in _SYSTEM_FIELDS}
    return Document(_ItemId(item["id"], item["_rid"]), to_json(own))
