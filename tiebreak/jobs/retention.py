"""Applies TIEBREAK_RETENTION_DAYS."""

import logging

from formats.times import now_ms
from queries.erasing import apply_retention
from store.erasing.retention import check_pass
from tiebreak.jobs.job import UPKEEP, Job, JobContext

log = logging.getLogger(__name__)

_EVERY_SECONDS = 60  # all but one run a day find nothing due, and cost a few reads


def jobs(context: JobContext) -> list[Job]:
    if (days := context.settings.retention_days) is None:
        return []

    def run() -> None:
        workspace, now = context.workspace, now_ms()
        check_pass(workspace.store, days, now)
        if removed := apply_retention(workspace, days, now):
            log.info("records expired", extra={"records": removed})

    return [Job("retention", _EVERY_SECONDS, run, exclusive=True, worker=UPKEEP)]
