"""Applies TIEBREAK_RETENTION_DAYS."""

import logging
from contextlib import nullcontext

from analytics.facts.retention import apply_retention
from analytics.review.erasing import erasing_labels, is_erasing_labels
from formats.times import now_ms
from store.retention import cutoff_of
from store.tombstones import expired_before
from tiebreak.jobs.job import UPKEEP, Job, JobContext

log = logging.getLogger(__name__)

_EVERY_SECONDS = 60  # all but one run a day find nothing due, and cost a few reads


def jobs(context: JobContext) -> list[Job]:
    if (days := context.settings.retention_days) is None:
        return []

    def run() -> None:
        workspace, now = context.workspace, now_ms()
        cutoff = cutoff_of(days, now)
        is_due = cutoff > expired_before(workspace.store) or is_erasing_labels(workspace.store)
        with erasing_labels(workspace, cutoff) if is_due else nullcontext():
            removed = apply_retention(workspace, days, now)
        if removed:
            log.info("records expired", extra={"records": removed})

    return [Job("retention", _EVERY_SECONDS, run, exclusive=True, worker=UPKEEP)]
