"""Indexes traces as they arrive, and scans them for repeated writes."""

from analytics.traces.inputs import load_policy
from analytics.traces.scan import keep_current
from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    settings = context.settings
    policy = load_policy(settings.retry_policy) if settings.retry_policy else None

    def run() -> None:
        keep_current(context.workspace, policy, settings.retry_window_hours)

    return [Job("traces", settings.refresh_seconds, run)]
