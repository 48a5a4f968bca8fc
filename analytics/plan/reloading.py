"""A plan file that may be edited while the service runs."""

from pathlib import Path

from analytics.plan.loading import PLAN_BYTES, load_plan
from analytics.plan.model import Plan
from formats.errors import TiebreakError


class PlanFile:
    def __init__(self, path: Path, plan: Plan) -> None:
        self.problem: str | None = None  # why the file as it now is could not be applied
        self._path = path
        self._plan = plan
        self._content: bytes | None = None

    def current(self) -> Plan:
        """The file's plan or, while the file is broken, the last good one."""
        content = self._read()
        if content is None or content != self._content:
            try:
                self._plan, self.problem = load_plan(self._path), None
            except TiebreakError as error:
                self.problem = str(error)
            # Saved again meanwhile, it may have been loaded half written: look again next time.
            self._content = content if self._read() == content else None
        return self._plan

    def _read(self) -> bytes | None:
        """A time stamp would miss a quick second edit, and a file copied with its old time."""
        try:
            with self._path.open("rb") as file:
                return file.read(PLAN_BYTES + 1)
        except OSError:
            return None
