"""Which plan is in force: TIEBREAK_PLAN's file, or else the stored one, or else the built-in."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from analytics.plan.loading import NewerPlan, parse_plan
from analytics.plan.model import Plan
from analytics.producers import BUILT_IN, PRODUCERS
from formats.errors import BadInput, TooLarge
from formats.limits import MIB
from store.plan import store_plan, stored_plan
from store.protocol import Store

PLAN_BYTES = MIB

_STARTUP_POINTS = [point for producer in PRODUCERS for point in producer.startup_points]
_STORED = "the stored plan, which `tiebreak plan show` prints"


class PlanText(NamedTuple):
    content: bytes
    source: str  # names it in messages
    version: str | None = None  # of the stored one
    is_built_in: bool = False

    @property
    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise BadInput(f"{self.source}: the plan is not UTF-8; save it as UTF-8") from None

    def parse(self) -> Plan:
        if len(self.content) > PLAN_BYTES:
            raise TooLarge(f"{self.source}: a plan is at most 1 MiB")
        plan = parse_plan(self.text, self.source, _STARTUP_POINTS)
        return replace(plan, built_in_for=BUILT_IN.name) if self.is_built_in else plan


def built_in_plan(producer: str = BUILT_IN.name) -> str:
    (template,) = (one.plan for one in PRODUCERS if one.name == producer)
    return template.read_text("utf-8")


def read_plan(path: Path) -> PlanText:
    try:
        with path.open("rb") as file:
            return PlanText(file.read(PLAN_BYTES + 1), str(path))
    except OSError as error:
        raise BadInput(f"{path}: cannot read the plan: {error.strerror}") from None


def text_in_force(store: Store, path: Path | None) -> PlanText:
    if path is not None:
        return read_plan(path)
    if stored := stored_plan(store):
        return PlanText(stored.value, _STORED, stored.version)
    return PlanText(built_in_plan().encode(), "the built-in plan", is_built_in=True)


def apply_plan(store: Store, new: PlanText, old: PlanText) -> list[str]:
    """Stores it, unless `old` has been replaced meanwhile. Gives the experiments that it drops."""
    plan, dropped = new.parse(), []
    with suppress(BadInput):  # applying another is how a broken plan is mended
        before = () if old.is_built_in else old.parse().experiments
        dropped = [planned.id for planned in before if not plan.find(planned.id)]
    if not store_plan(store, new.content, old.version):
        raise BadInput("another plan was applied meanwhile, and was left as it is")
    return dropped


class PlanInForce:
    """Follows it through edits."""

    def __init__(self, store: Store, path: Path | None) -> None:
        self.last_good: Plan | None = None
        self.problem: str | None = None  # why the plan as it now is could not be applied
        self._store, self._path = store, path
        self._good_text: PlanText | None = None

    def current(self) -> Plan:
        """While it is broken, the last good one. Where there is none it raises."""
        try:
            if (written := text_in_force(self._store, self._path)) != self._good_text:
                self.last_good, self._good_text = written.parse(), written
            self.problem = None
        except (BadInput, NewerPlan) as error:
            self.problem = str(error)
            if self.last_good is None:
                raise
        assert self.last_good is not None
        return self.last_good
