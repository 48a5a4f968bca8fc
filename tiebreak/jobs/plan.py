"""Fails while the plan file is broken, so that logs, metrics and alerts all say so."""

from formats.errors import BadInput
from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    if (file := context.plan_file) is None:
        return []

    def check() -> None:
        if file.problem:
            raise BadInput(f"the last good plan stays in force. {file.problem}")

    return [Job("plan", context.settings.refresh_seconds, check)]
