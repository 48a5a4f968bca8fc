"""The databases that TypeAgent logs to, each with a way to log as it does."""

from itertools import count
from uuid import uuid4

import pymongo
import pytest
from azure.cosmos import CosmosClient, PartitionKey
from bson import ObjectId

from tests.support.clusters import replica_set
from tests.support.cosmos import KEY, connection_string, cosmos_server, gateway


class MongoLog:
    def __init__(self, url, client):
        self.address = url
        self.collection = client.get_default_database().dispatcherlogs
        self._old_ids = (ObjectId(f"{n:024x}") for n in count(1))

    def write(self, documents, late=False):
        """Late documents have ids that were made long ago."""
        ids = self._old_ids if late else iter(ObjectId, None)
        self.collection.insert_many([{"_id": next(ids)} | each for each in documents])

    def drop(self):
        self.collection.drop()


class CosmosLog:
    def __init__(self, front, client):
        self.gateway = front
        self._database = client.create_database(uuid4().hex)
        self.address = connection_string(front.endpoint, self._database.id)

    def write(self, documents, late=False):
        key = PartitionKey("/eventName")
        container = self._database.create_container_if_not_exists("dispatcherlogs", key)
        for document in documents:
            container.create_item(document, enable_automatic_id_generation=True)

    def drop(self):
        self._database.delete_container("dispatcherlogs")


@pytest.fixture(scope="session")
def one_member_set(tmp_path_factory):
    with replica_set(tmp_path_factory.mktemp("set")) as started:
        yield started


@pytest.fixture(scope="session")
def cosmos_endpoint():
    with cosmos_server() as endpoint:
        yield endpoint


@pytest.fixture
def standalone(mongo_url):
    with pymongo.MongoClient(mongo_url) as client:
        yield MongoLog(mongo_url, client)


@pytest.fixture
def replicated(one_member_set):
    url = one_member_set.url(uuid4().hex)
    with pymongo.MongoClient(url) as client:
        yield MongoLog(url, client)


@pytest.fixture
def cosmos(cosmos_endpoint):
    client = CosmosClient(cosmos_endpoint, KEY, enable_endpoint_discovery=False)
    with client, gateway(cosmos_endpoint) as front:
        yield CosmosLog(front, client)


@pytest.fixture(params=["standalone", "replicated", "cosmos"])
def log(request):
    return request.getfixturevalue(request.param)
