"""Indexes traces and replays as they arrive, so that no reader has to wait for that."""

from analytics.facts.index import index_of
from analytics.traces.stored_spans import SPANS
from analytics.typeagent.replays.stored_runs import REPLAYS
from tiebreak.jobs.job import UPKEEP, Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    def run() -> None:
        for table in (REPLAYS, SPANS):
            index_of(context.workspace, table).catch_up(None)

    return [Job("traces", context.settings.refresh_seconds, run, worker=UPKEEP)]
