"""What a tester's machine holds, seen without sending anything or moving a checkpoint."""

from pathlib import Path

from pydantic import Field

from formats.result import Result
from ingest.shipper.shipper import Shipper


class Backlog(Result):
    folder: str
    files: int = Field(description="JSON Lines files found")
    waiting: list[str] = Field(description="The first line of each file that is still to be sent")
    failures: list[str] = Field(description="Files and folders that cannot be read")


def backlog_of(shipper: Shipper) -> Backlog:
    shipper.find_files()
    shipper.checkpoints.load()
    waiting = [
        f"{shipper.name_of(path)}:{line}"
        for path in shipper.files
        if (line := _first_waiting(shipper, path))
    ]
    return Backlog(
        folder=str(shipper.root),
        files=len(shipper.files),
        waiting=waiting,
        failures=shipper.failures(),
    )


def _first_waiting(shipper: Shipper, path: Path) -> int | None:
    for chunk in shipper.chunks(path):
        for number, line in enumerate(chunk.lines, chunk.start.lines + 1):
            if isinstance(shipper.outgoing(line, chunk.kind), bytes):
                return number
    return None
