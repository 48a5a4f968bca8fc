"""Sends alerts to TIEBREAK_NOTIFY."""

from tiebreak.jobs.job import ANNOUNCING, Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    if context.settings.notify is None:
        return []
    from tiebreak.alerts.watcher import JOB, Watcher  # Apprise takes a while to load

    return [Job(JOB, context.settings.refresh_seconds, Watcher(context).run, worker=ANNOUNCING)]
