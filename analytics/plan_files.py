"""Plan files: the producers' own, a team's, and one that is edited while the service runs."""

from pathlib import Path

from analytics.plan.loading import parse_plan
from analytics.plan.model import Plan
from analytics.producers import BUILT_IN, PRODUCERS
from formats.errors import BadInput, TiebreakError, TooLarge
from formats.limits import MIB

PLAN_BYTES = MIB

_STARTUP_POINTS = [point for producer in PRODUCERS for point in producer.startup_points]


def built_in_plan(producer: str = BUILT_IN.name) -> str:
    (template,) = (one.plan for one in PRODUCERS if one.name == producer)
    return template.read_text("utf-8")


def load_plan(path: Path | None) -> Plan:
    """The built-in plan where there is no path."""
    if path is None:
        return parse_plan(built_in_plan(), "the built-in plan", _STARTUP_POINTS)
    try:
        with path.open("rb") as file:
            content = file.read(PLAN_BYTES + 1)
        if len(content) > PLAN_BYTES:
            raise TooLarge(f"{path}: a plan is at most 1 MiB")
        return parse_plan(content.decode("utf-8-sig"), str(path), _STARTUP_POINTS)
    except UnicodeDecodeError:
        raise BadInput(f"{path}: the plan is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise BadInput(f"{path}: cannot read the plan: {error.strerror}") from None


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
