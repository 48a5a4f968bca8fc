"""Real MongoDB replica sets and sharded clusters on loopback."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pymongo

from tests.support.processes import eventually, free_port, mongod, program, running


def _direct(url):
    return pymongo.MongoClient(url, directConnection=True, heartbeatFrequencyMS=500)


def _is_primary(member):
    if member.poll() is not None:
        return False
    with _direct(member.url) as client:
        return client.admin.command("hello")["isWritablePrimary"]


class ReplicaSet:
    def __init__(self, name, members):
        self.members = members
        self.hosts = ",".join(f"127.0.0.1:{member.port}" for member in members)
        self._name = name

    def url(self, database=""):
        return f"mongodb://{self.hosts}/{database}?replicaSet={self._name}"

    def primary(self):
        return eventually(lambda: next(filter(_is_primary, self.members), None))


def _together(stack, managers):
    with ThreadPoolExecutor(len(managers)) as pool:
        return list(pool.map(stack.enter_context, managers))


@contextmanager
def replica_set(folder, size=1, *args, name="set"):
    with ExitStack() as stack:
        options = ("--replSet", name, "--oplogSize", 64, *args)
        members = _together(stack, [mongod(folder / f"{name}{n}", *options) for n in range(size)])
        for member in members:
            stack.callback(member.kill)  # asked politely, a member lingers for 15 seconds
        hosts = [{"_id": n, "host": f"127.0.0.1:{each.port}"} for n, each in enumerate(members)]
        timing = {"electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 200}
        config = {"_id": name, "members": hosts, "settings": timing}
        with _direct(members[0].url) as client:
            client.admin.command("replSetInitiate", config)
        started = ReplicaSet(name, members)
        started.primary()
        yield started


@contextmanager
def sharded_cluster(folder):
    """Of two shards. Gives the URL of its `mongos`."""
    roles = {"config": "--configsvr", "left": "--shardsvr", "right": "--shardsvr"}
    with ExitStack() as stack:
        sets = _together(stack, [replica_set(folder, 1, roles[name], name=name) for name in roles])
        config, *shards = (f"{name}/{each.hosts}" for name, each in zip(roles, sets, strict=True))
        port = free_port()
        options = ["--configdb", config, "--port", port, "--bind_ip", "127.0.0.1", "--nounixsocket"]
        router = running([program("mongos"), *options], stdout=subprocess.DEVNULL)
        stack.callback(stack.enter_context(router).kill)
        url = f"mongodb://127.0.0.1:{port}"
        with _direct(url) as client:
            for shard in shards:
                client.admin.command("addShard", shard)
        yield url
