"""Keeps the journals of MongoDB and Cosmos DB short."""

from formats.records import Collection
from store.journal import JournaledStore
from tiebreak.jobs.job import Job, JobContext

_EVERY_SECONDS = 60


def jobs(context: JobContext) -> list[Job]:
    store = context.workspace.store
    if not isinstance(store, JournaledStore):
        return []

    def run() -> None:
        for collection in Collection:
            store.prune(collection, context.stopping.is_set)

    return [Job("journal", _EVERY_SECONDS, run, exclusive=True)]
