"""Applies TIEBREAK_RETENTION_DAYS."""

import logging

from analytics.facts.retention import apply_retention
from formats.times import now_ms
from tiebreak.jobs.job import Job, JobContext

log = logging.getLogger(__name__)

_EVERY_SECONDS = 60  # all but one run a day find nothing due, and cost a few reads


def jobs(context: JobContext) -> list[Job]:
    if (days := context.settings.retention_days) is None:
        return []

    def run() -> None:
        if removed := apply_retention(context.workspace, days, now_ms()):
            log.info("records expired", extra={"records": removed})

    return [Job("retention", _EVERY_SECONDS, run, exclusive=True)]
