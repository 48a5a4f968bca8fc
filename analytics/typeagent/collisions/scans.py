"""A static scan's pairs by tier, and the gate on new scans."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from pydantic import Field

from analytics.plan.model import Plan
from analytics.typeagent.collisions.coverage import schemas_of
from analytics.typeagent.collisions.names import agent_of, file_name
from analytics.typeagent.collisions.stored import ScanInfo, StaticScan
from formats.errors import BadInput
from formats.result import Result
from formats.typeagent.scans import ScanRow

TEST_AGENT = "vampire"

T = TypeVar("T")
Tier = Literal[1, 2, 3]
SchemaPair = tuple[str, str]  # in alphabetical order


class ScanPair(Result):
    schema_a: str = Field(description="As the scan names it")
    schema_b: str
    tier: Tier = Field(description="3 is deliberate, 2 has placeholders, 1 is the rest")
    witness_text: str = Field(description="A request that both grammars accept")
    action_a: str | None
    action_b: str | None
    rule_index_a: int | None = Field(None, description="Of the rule that accepts the witness")
    rule_index_b: int | None = None
    rule_pattern_a: str | None = None
    rule_pattern_b: str | None = None

    @property
    def rules(self) -> tuple[str, str]:
        """Each side's, with the action that it builds."""
        return (
            _rule(self.rule_index_a, self.rule_pattern_a, self.action_a),
            _rule(self.rule_index_b, self.rule_pattern_b, self.action_b),
        )


class ScanSummary(ScanInfo):
    schemas: int
    skipped: list[str]
    tier1: int
    tier2: int
    tier3: int


class SharedSchemas(Result):
    """Those that both scans read."""

    schemas: int
    tier1: int = Field(description="The scan's pairs among them")
    baseline_tier1: int


class Gate(Result):
    tripped: bool = Field(
        description="More tier-1 pairs than the baseline, on the shared schemas or in all"
    )
    shared: SharedSchemas
    scan: ScanSummary
    baseline: ScanSummary
    added: list[ScanPair] = Field(description="In tier 1 now, and not in the baseline's")
    removed: list[ScanPair] = Field(description="Gone from tier 1, although still scanned")
    no_longer_scanned: list[str] = Field(description="Schemas whose pairs may only seem to be gone")


def ordered(a: str, b: str) -> SchemaPair:
    return (a, b) if a <= b else (b, a)


def is_deliberate(schemas: SchemaPair, plan: Plan) -> bool:
    """Whether the two are meant to collide."""
    agents = (agent_of(schema) for schema in schemas)
    return TEST_AGENT in agents or _comparable(schemas) in map(_comparable, plan.deliberate_pairs)


def tier_list(scan: StaticScan, plan: Plan) -> list[ScanPair]:
    """By tier, and within one the shortest witness first."""

    def tier(row: ScanRow) -> Tier:
        if is_deliberate((row.schema_a, row.schema_b), plan):
            return 3
        return 2 if row.has_placeholders else 1

    def rank(row: ScanRow) -> tuple[int, int, int, str, str]:
        words = row.witness or row.witness_text.split()
        return tier(row), len(words), len(row.witness_text), row.schema_a, row.schema_b

    return [
        ScanPair(
            schema_a=row.schema_a,
            schema_b=row.schema_b,
            tier=tier(row),
            witness_text=row.witness_text or " ".join(row.witness or ()),
            action_a=_action(row.match_a),
            action_b=_action(row.match_b),
            rule_index_a=_if(int, row.rule_index_a),
            rule_index_b=_if(int, row.rule_index_b),
            rule_pattern_a=_if(str, row.rule_pattern_a),
            rule_pattern_b=_if(str, row.rule_pattern_b),
        )
        for row in sorted(scan.rows, key=rank)
    ]


def summarize_scan(scan: StaticScan, pairs: Iterable[ScanPair]) -> ScanSummary:
    tiers = Counter(pair.tier for pair in pairs)
    return ScanSummary(
        **dict(scan.info()),
        schemas=len(scan.head.schemas),
        skipped=sorted(each.schema_name for each in scan.head.skipped),
        tier1=tiers[1],
        tier2=tiers[2],
        tier3=tiers[3],
    )


def check_gate(scan: StaticScan, baseline: StaticScan, plan: Plan) -> Gate:
    now, before = tier_list(scan, plan), tier_list(baseline, plan)
    new, old = summarize_scan(scan, now), summarize_scan(baseline, before)
    covered = _comparable(schemas_of(scan))
    both = covered & _comparable(schemas_of(baseline))

    def among_both(pairs: list[ScanPair]) -> list[ScanPair]:
        return [each for each in pairs if _comparable((each.schema_a, each.schema_b)) <= both]

    shared = SharedSchemas(
        schemas=len(both),
        tier1=sum(each.tier == 1 for each in among_both(now)),
        baseline_tier1=sum(each.tier == 1 for each in among_both(before)),
    )
    # The totals alone let lost schemas pay for new pairs. They still catch a new schema's.
    tripped = shared.tier1 > shared.baseline_tier1 or new.tier1 > old.tier1
    lost = sorted(each for each in schemas_of(baseline) if not _comparable([each]) <= covered)
    if lost and not both and not tripped:
        raise BadInput("the scan has none of the baseline's schemas: nothing to compare")
    return Gate(
        tripped=tripped,
        shared=shared,
        scan=new,
        baseline=old,
        added=_tier1_only_in(now, before),
        removed=_tier1_only_in(among_both(before), now),
        no_longer_scanned=lost,
    )


def _tier1_only_in(these: list[ScanPair], those: list[ScanPair]) -> list[ScanPair]:
    known = {_comparable((each.schema_a, each.schema_b)) for each in those if each.tier == 1}
    return [
        each
        for each in these
        if each.tier == 1 and _comparable((each.schema_a, each.schema_b)) not in known
    ]


def _comparable(schemas: Iterable[str]) -> frozenset[str]:
    """The same whichever scanner named them."""
    return frozenset(file_name(schema).casefold() for schema in schemas)


def _action(match: Any) -> str | None:
    """A match is whatever value the grammar rule builds, which is usually an action."""
    return _if(str, match.get("actionName")) if isinstance(match, dict) else None


def _if(kind: type[T], value: object) -> T | None:
    return value if isinstance(value, kind) else None


def _rule(index: int | None, pattern: str | None, action: str | None) -> str:
    parts = (None if index is None else f"rule {index}", pattern, action and f"\u2192 {action}")
    return " ".join(filter(None, parts))
