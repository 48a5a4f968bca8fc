"""Lets this node's data folder learn what was forgotten or revoked from another."""

from functools import partial

from tiebreak.jobs.job import Job, JobContext
from tiebreak.restoring import remember

_EVERY_SECONDS = 30


def jobs(context: JobContext) -> list[Job]:
    run = partial(remember, context.workspace.store, context.settings.home)
    return [Job("remembering", _EVERY_SECONDS, run)]
