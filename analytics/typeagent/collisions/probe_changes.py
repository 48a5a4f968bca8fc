"""Two probe runs, compared phrase by phrase."""

from typing import Literal

from pydantic import Field

from analytics.figures.events import Action
from analytics.typeagent.collisions.names import as_action
from analytics.typeagent.collisions.probes import Counts, Rule, Verdict, count, phrase_key, top_of
from analytics.typeagent.collisions.stored import ProbeRun, ScanInfo
from formats.errors import BadInput
from formats.result import Result
from formats.typeagent.scans import ProbeRow

Effect = Literal["fixed", "broken"]

_RIGHT = ("CLEAN", "TIGHT")
_WORST_FIRST = ("MISROUTE", "ERROR", "TIGHT", "CLEAN")


class ComparedRun(Result):
    run: ScanInfo
    counts: Counts = Field(description="Of the phrases that both runs have")
    unshared: int = Field(description="Phrases that only this run has")


class Change(Result):
    phrase_text: str
    expected: Action
    before: Verdict
    after: Verdict
    effect: Effect | None
    top_before: Action | None
    top_after: Action | None


class ProbeComparison(Result):
    delta: float
    lenient: bool
    before: ComparedRun
    after: ComparedRun
    fixed: int = Field(description="Misrouted before, and CLEAN or TIGHT after")
    broken: int = Field(description="CLEAN or TIGHT before, and misrouted after")
    shared: int = Field(description="Phrases that both runs have")
    compared: int = Field(description="Those of them that neither run ended in an error")
    now_errors: int = Field(description="CLEAN or TIGHT before, and ERROR after")
    changes: list[Change] = Field(description="Phrases whose verdict changed, new misroutes first")


def compare_probes(before: ProbeRun, after: ProbeRun, rule: Rule) -> ProbeComparison:
    """Both are judged by the one rule, so that only the ranking differs."""
    if before.id == after.id:
        raise BadInput(f"probe run {after.id} would be compared with itself; name another")
    old, new = _by_phrase(before), _by_phrase(after)
    shared = [_change(old[key], new[key], rule) for key in new if key in old]
    changes = [each for each in shared if each.before != each.after]
    return ProbeComparison(
        delta=rule.delta,
        lenient=rule.lenient,
        before=ComparedRun(
            run=before.info(),
            counts=count(each.before for each in shared),
            unshared=len(old) - len(shared),
        ),
        after=ComparedRun(
            run=after.info(),
            counts=count(each.after for each in shared),
            unshared=len(new) - len(shared),
        ),
        fixed=sum(each.effect == "fixed" for each in changes),
        broken=sum(each.effect == "broken" for each in changes),
        shared=len(shared),
        compared=sum("ERROR" not in (each.before, each.after) for each in shared),
        now_errors=sum(each.before in _RIGHT and each.after == "ERROR" for each in changes),
        changes=sorted(changes, key=lambda each: _WORST_FIRST.index(each.after)),
    )


def _by_phrase(run: ProbeRun) -> dict[tuple[str, str, str], ProbeRow]:
    return {phrase_key(row): row for row in run.rows}


def _change(old: ProbeRow, new: ProbeRow, rule: Rule) -> Change:
    top_before, top_after = top_of(old), top_of(new)
    before, after = rule.verdict(old), rule.verdict(new)
    effect: Effect | None = None
    if before == "MISROUTE" and after in _RIGHT:
        effect = "fixed"
    elif before in _RIGHT and after == "MISROUTE":
        effect = "broken"
    return Change(
        phrase_text=new.phrase_text,
        expected=as_action((new.schema_name, new.action_name)),
        before=before,
        after=after,
        effect=effect,
        top_before=as_action(top_before) if top_before else None,
        top_after=as_action(top_after) if top_after else None,
    )
