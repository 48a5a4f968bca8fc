"""Indexes traces as they arrive, and scans them for repeated writes."""

from analytics.traces.inputs import load_policy
from analytics.traces.scanner import Scanner
from analytics.traces.stored_runs import list_runs
from analytics.traces.trace_list import list_traces
from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    settings = context.settings
    policy = load_policy(settings.retry_policy) if settings.retry_policy else None

    def run() -> None:
        """So that no reader has to wait for it."""
        list_runs(context.workspace)
        list_traces(context.workspace, scanner=Scanner(policy, settings.retry_window_hours))

    return [Job("traces", settings.refresh_seconds, run)]
