"""Keeps the mirror at TIEBREAK_MIRROR up to date."""

from tiebreak.jobs.job import UPKEEP, Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    if (location := context.settings.mirror) is None:
        return []

    def run() -> None:
        from queries.mirror.updating import update_mirror

        update_mirror(context.workspace, location, context.stopping.is_set)

    return [Job("mirror", context.settings.mirror_seconds, run, exclusive=True, worker=UPKEEP)]
