from tiebreak.jobs.job import Job, JobContext


def jobs(context: JobContext) -> list[Job]:
    return []
