"""How this process's scheduled jobs last went."""

from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import Field

from formats.result import Result

router = APIRouter(tags=["Operations"])


class JobRun(Result):
    name: str
    started_at: datetime
    seconds: float
    failure: str | None = Field(description="Null when it succeeded")


class JobRuns(Result):
    jobs: list[JobRun]


@router.get("/v1/jobs")
async def get_jobs(request: Request) -> JobRuns:
    """The last finished run of each job, in the process that answers."""
    runs = list(request.app.state.scheduler.last_runs.values())
    return JobRuns(jobs=sorted(runs, key=lambda run: run.name))
