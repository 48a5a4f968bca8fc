"""Follows the database named by TIEBREAK_PULL_SOURCE."""

from functools import partial

from ingest.pull.puller import Puller, open_source
from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    settings = context.settings
    if settings.pull_source is None:
        return []
    address = settings.pull_source.get_secret_value()
    source = open_source(address, settings.pull_database, settings.pull_collection)
    on_stored = partial(context.records_arrived, "pull")
    workspace = context.workspace
    puller = Puller(workspace.store, source, on_stored, context.stopping)
    return [Job("pull", settings.pull_seconds, puller.catch_up, exclusive=True)]
