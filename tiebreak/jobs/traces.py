"""Indexes traces as they arrive, and scans them for repeated writes."""

from analytics.traces.inputs import load_policy
from analytics.traces.scanner import Scanner
from analytics.traces.stored_runs import list_runs
from analytics.traces.trace_list import list_traces
from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    settings = context.settings
    if settings.retry_policy:
        load_policy(settings.retry_policy)  # a bad one stops the service from starting

    def run() -> None:
        """So that no reader has to wait for it."""
        list_runs(context.workspace)
        scanner = Scanner.from_file(settings.retry_policy, settings.retry_window_hours)
        list_traces(context.workspace, limit=0, scanner=scanner)

    return [Job("traces", settings.refresh_seconds, run)]
