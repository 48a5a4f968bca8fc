"""Writes each finished week's report, and revises it when late events change it."""

from analytics.facts.workspace import Workspace
from analytics.traces.inputs import load_policy
from formats.times import now_ms
from queries.report.archive import publish_due
from queries.report.building import Sources
from queries.report.inputs import History, read_history
from store.leases import lease
from tiebreak.jobs.job import UPKEEP, Job, JobContext
from tiebreak.settings import Settings

_EVERY_REFRESHES = 3


def report_sources(settings: Settings, workspace: Workspace) -> Sources:
    policy = load_policy(settings.retry_policy) if settings.retry_policy else None
    return Sources(workspace, policy, settings.retry_window_hours)


def jobs(context: JobContext) -> list[Job]:
    published: History | None = None

    def run() -> None:
        nonlocal published
        context.workspace.refresh()
        sources = report_sources(context.settings, context.workspace)
        # The lease costs two writes, so it is taken only when something has changed.
        if read_history(sources, now_ms()) != published:
            with lease(context.workspace.store, "reports") as won:
                if won:
                    published = publish_due(sources, now_ms(), context.stopping)

    every = _EVERY_REFRESHES * context.settings.refresh_seconds
    return [Job("reports", every, run, worker=UPKEEP)]
