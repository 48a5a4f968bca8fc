"""Fails while the plan is broken, so that logs, metrics and alerts all say so."""

from formats.errors import BadInput
from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    def check() -> None:
        if problem := context.plan.problem:
            raise BadInput(f"the last good plan stays in force. {problem}")

    return [Job("plan", context.settings.refresh_seconds, check)]
