"""Where versions A and B parted ways on one utterance, and why."""

from pathlib import PureWindowsPath
from typing import Any, Literal

from analytics.typeagent.replays.action_diff import FieldChange, differences
from formats.result import Result
from formats.typeagent.resolutions import Descriptor, Node, Pin, Replay, Side, Version

CACHE, GRAMMAR, WILDCARD, ACTION = "cache-consult", "grammar-match", "wildcard-validation", "action"
STAGES = (CACHE, GRAMMAR, WILDCARD, ACTION)

CauseKind = Literal[
    "cache-decided", "grammar-differs", "wildcard-validation", "action-payload", "unattributed"
]
Change = Literal["lost", "gained", "changed", "unchanged"]
StageStatus = Literal["diverge", "agree", "one-sided", "inapplicable"]

_STAGE_OF = {
    "cache-decided": CACHE,
    "grammar-differs": GRAMMAR,
    "wildcard-validation": WILDCARD,
    "action-payload": ACTION,
}
_NO_NODE = Node(kind="", execution="absent")


class Cause(Result):
    kind: CauseKind
    side: Literal["A", "B"] | None = None
    file_name: str | None = None
    file_path: str | None = None  # as the machine that ran the replay knew it


class Step(Result):
    execution: str
    outcome: str | None
    rule: str | None
    detail: str | None


class PinnedVersion(Result):
    label: str
    revision: str | None  # a commit, or the ref where the run did not pin one
    working_tree: bool


class Resolution(Result):
    """How one side resolved the utterance."""

    version: PinnedVersion  # this row's own, which need not be its run's
    realization: str | None
    action: Any  # null for no action
    steps: dict[str, Step]  # by stage


class UtteranceDiff(Result):
    run_id: str
    utterance_id: str
    occurrence: int  # from 1, among the run's rows with this id
    utterance: str
    parity: Literal["match", "differ"]
    change: Change
    both_no_action: bool
    confidence: Literal["high", "low"]
    cause: Cause | None
    diverging_layer: str | None
    stages: dict[str, StageStatus]  # in pipeline order; those that either side recorded
    a: Resolution
    b: Resolution
    action_diff: list[FieldChange]
    path_note: str | None
    confidence_note: str | None

    @property
    def shown_stages(self) -> dict[str, str]:
        """Studio's `agree` says only that both sides ran a stage, whatever came of it."""
        shown: dict[str, str] = dict(self.stages)
        for stage, status in self.stages.items():
            if status == "agree" and self.a.steps[stage].outcome != self.b.steps[stage].outcome:
                shown[stage] = "differs"
        if self.action_diff and shown.get(ACTION) not in (None, "diverge"):
            shown[ACTION] = "differs"
        return shown


def compare(replay: Replay, run: Descriptor | None = None, occurrence: int = 1) -> UtteranceDiff:
    pins = (run.a, run.b) if run else (None, None)
    a, b = _resolution(replay.a, *pins), _resolution(replay.b, *reversed(pins))
    changes = list(differences(a.action, b.action))
    trusted = all(node.ranking_parity != "diverged" for node in _nodes(replay, GRAMMAR))
    cause = _cause(replay, trusted) if changes else None
    kind = cause.kind if cause else ""
    doubtful = kind == "unattributed" or (kind == "action-payload" and not trusted)
    other_path = not changes and a.action is not None and a.realization != b.realization
    return UtteranceDiff(
        run_id=replay.run_id,
        utterance_id=replay.utterance_id,
        occurrence=occurrence,
        utterance=replay.utterance,
        parity="differ" if changes else "match",
        change=_change(a.action, b.action) if changes else "unchanged",
        both_no_action=a.action is None and b.action is None,
        confidence="low" if doubtful else "high",
        cause=cause,
        diverging_layer=_STAGE_OF.get(kind),
        stages=_stages(replay, _STAGE_OF.get(kind)),
        a=a,
        b=b,
        action_diff=changes,
        path_note=f"The same action by different paths: {a.realization} and {b.realization}."
        if other_path
        else None,
        confidence_note="The traced parse is not the one that the matcher ranked first."
        if doubtful and not trusted
        else None,
    )


def pinned(pin: Pin | None, version: Version | None) -> PinnedVersion:
    pin, ref = pin or Pin(), version.ref if version else None
    working_tree = pin.working_tree
    if working_tree is None:
        working_tree = version is not None and version.kind == "workingTree"
    label = pin.label or ("working tree" if working_tree else ref) or "unknown"
    revision = None if working_tree else pin.sha or ref
    return PinnedVersion(label=label, revision=revision, working_tree=working_tree)


def _names(pin: Pin, version: Version) -> bool | None:
    """Whether the run's pin is of this version. None where it says too little."""
    if isinstance(pin.spec, dict):
        return (pin.spec.get("kind"), pin.spec.get("ref")) == (version.kind, version.ref)
    return None if pin.working_tree in (None, version.kind == "workingTree") else False


def _resolution(side: Side, pin: Pin | None, other_pin: Pin | None) -> Resolution:
    steps = {
        stage: Step(
            execution=node.execution,
            outcome=node.outcome,
            rule=node.chosen_rule,
            detail=node.detail,
        )
        for stage in STAGES
        if (node := side.node(stage))
    }
    action = side.final_action if isinstance(side.final_action, dict | list) else None
    if side.version and pin and _names(pin, side.version) is False:
        pin = other_pin if other_pin and _names(other_pin, side.version) else None
    return Resolution(
        version=pinned(pin, side.version), realization=side.realization, action=action, steps=steps
    )


def _change(a: Any, b: Any) -> Change:
    return "lost" if b is None else "gained" if a is None else "changed"


def _nodes(replay: Replay, stage: str) -> tuple[Node, Node]:
    return replay.a.node(stage) or _NO_NODE, replay.b.node(stage) or _NO_NODE


def _stages(replay: Replay, diverging: str | None) -> dict[str, StageStatus]:
    by_sides_run: tuple[StageStatus, ...] = ("inapplicable", "one-sided", "agree")
    stages: dict[str, StageStatus] = {}
    for stage in STAGES:
        nodes = _nodes(replay, stage)
        if stage == diverging:
            stages[stage] = "diverge"
        elif nodes != (_NO_NODE, _NO_NODE):
            stages[stage] = by_sides_run[sum(node.execution == "ran" for node in nodes)]
    return stages


def _cause(replay: Replay, trusted: bool) -> Cause:
    """The first rule that fits."""
    grammars = _nodes(replay, GRAMMAR)
    cached = [
        _ended_in(cache, "hit") and grammar.execution == "not-reached"
        for cache, grammar in zip(_nodes(replay, CACHE), grammars, strict=True)
    ]
    if any(cached):
        return Cause(kind="cache-decided", side=_only_side(cached))
    if _grammars_differ(*grammars, trusted):
        paths = [node.rule_file for node in grammars]
        for node in grammars:
            paths += [node.source_file_path, node.source.display_path if node.source else None]
        return _in_file("grammar-differs", paths)
    rejected = _only_side([_ended_in(node, "rejected") for node in _nodes(replay, WILDCARD)])
    if trusted and rejected:
        return Cause(kind="wildcard-validation", side=rejected)
    if _same_action_name(replay.a.final_action, replay.b.final_action):
        schemas = (node.schema for node in _nodes(replay, ACTION))
        return _in_file("action-payload", [s.source_file_path for s in schemas if s])
    return Cause(kind="unattributed")


def _ended_in(node: Node, outcome: str) -> bool:
    return node.execution == "ran" and node.outcome == outcome


def _only_side(holds: list[bool]) -> Literal["A", "B"] | None:
    return None if holds[0] == holds[1] else "A" if holds[0] else "B"


def _grammars_differ(a: Node, b: Node, trusted: bool) -> bool:
    if not a.execution == b.execution == "ran":
        return False
    edited = bool(a.grammar_hash and b.grammar_hash) and a.grammar_hash != b.grammar_hash
    return edited or (trusted and a.chosen_rule != b.chosen_rule)


def _same_action_name(a: Any, b: Any) -> bool:
    match a, b:
        case {"actionName": str(name)}, {"actionName": str(other)}:
            return name == other
    return False


def _in_file(kind: CauseKind, paths: list[str | None]) -> Cause:
    path = next(filter(None, paths), None)
    # A Windows path takes either separator.
    return Cause(kind=kind, file_path=path, file_name=PureWindowsPath(path).name if path else None)
