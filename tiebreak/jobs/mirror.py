"""Keeps the Parquet mirror at TIEBREAK_MIRROR up to date."""

import logging

from tiebreak.jobs.job import UPKEEP, Job, JobContext

log = logging.getLogger(__name__)


def jobs(context: JobContext) -> list[Job]:
    if (location := context.settings.mirror) is None:
        return []

    def run() -> None:
        from queries.mirror.updating import update_mirror

        _, written, removed = update_mirror(context.workspace, location, context.stopping.is_set)
        if written or removed:
            log.info("mirror updated", extra={"written": len(written), "removed": len(removed)})

    return [Job("mirror", context.settings.mirror_seconds, run, exclusive=True, worker=UPKEEP)]
