"""A replay run as a whole: what changed, grouped so that many regressions read as one cause."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from analytics.traces.divergence import CauseKind, UtteranceDiff, compare
from formats.errors import NotFound
from formats.result import Result
from formats.typeagent.resolutions import Descriptor, Pin, Replay, Side

_CHANGES = ("lost", "changed", "gained", "unchanged")


class PinnedVersion(Result):
    label: str
    revision: str | None  # a commit, or the ref where the run did not pin one
    working_tree: bool


class CauseGroup(Result):
    kind: CauseKind
    file_name: str | None
    file_paths: list[str]
    utterances: int
    lost: int
    gained: int
    changed: int
    utterance_ids: list[str]
    file_diff: str | None = None  # with `diff --repo`


class Run(Result):
    run_id: str
    agent: str | None
    a: PinnedVersion
    b: PinnedVersion
    utterances: int
    differ: int
    lost: int
    gained: int
    changed: int
    unchanged: int
    groups: list[CauseGroup]  # the largest first


class ReplayDiff(Result):
    runs: list[Run]
    traces: list[UtteranceDiff]  # lost, changed, gained, then unchanged


def diff_runs(parts: Iterable[Replay | Descriptor], utterance_id: str | None = None) -> ReplayDiff:
    """Of every utterance, or of just one."""
    descriptors: dict[str, Descriptor] = {}
    by_run: dict[str, dict[bytes, Replay]] = {}
    for part in parts:
        if isinstance(part, Descriptor):
            descriptors[part.run_id] = part
        elif utterance_id in (None, part.utterance_id):
            by_run.setdefault(part.run_id, {})[msgspec.json.encode(part, order="sorted")] = part
    if not by_run:
        raise NotFound(f"no utterance has the id {utterance_id!r}")
    result = ReplayDiff(runs=[], traces=[])
    for run_id, replays in sorted(by_run.items()):
        ordered = [replays[key] for key in sorted(replays)]
        diffs = sorted(map(compare, ordered), key=_changed_first)
        result.runs.append(_run(descriptors.get(run_id, Descriptor(run_id)), ordered[0], diffs))
        result.traces += diffs
    result.traces.sort(key=lambda diff: _CHANGES.index(diff.change))
    return result


def _changed_first(diff: UtteranceDiff) -> tuple[int, int, str]:
    # By length first, so that u2 comes before u10.
    return _CHANGES.index(diff.change), len(diff.utterance_id), diff.utterance_id


def _run(descriptor: Descriptor, example: Replay, diffs: list[UtteranceDiff]) -> Run:
    counts = Counter(diff.change for diff in diffs)
    return Run(
        run_id=descriptor.run_id,
        agent=descriptor.agent,
        a=_version(descriptor.a or Pin(), example.a),
        b=_version(descriptor.b or Pin(), example.b),
        utterances=len(diffs),
        differ=len(diffs) - counts["unchanged"],
        lost=counts["lost"],
        gained=counts["gained"],
        changed=counts["changed"],
        unchanged=counts["unchanged"],
        groups=_groups(diffs),
    )


def _version(pin: Pin, side: Side) -> PinnedVersion:
    ref = side.version.ref if side.version else None
    working_tree = pin.working_tree
    if working_tree is None:
        working_tree = side.version is not None and side.version.kind == "workingTree"
    label = pin.label or ("working tree" if working_tree else ref) or "unknown"
    revision = None if working_tree else pin.sha or ref
    return PinnedVersion(label=label, revision=revision, working_tree=working_tree)


def _groups(diffs: list[UtteranceDiff]) -> list[CauseGroup]:
    members: dict[tuple[CauseKind, str | None], list[UtteranceDiff]] = {}
    for diff in diffs:
        if diff.cause:
            members.setdefault((diff.cause.kind, diff.cause.file_name), []).append(diff)
    groups = [_group(kind, file_name, found) for (kind, file_name), found in members.items()]
    return sorted(groups, key=lambda group: (-group.utterances, group.kind, group.file_name or ""))


def _group(kind: CauseKind, file_name: str | None, diffs: list[UtteranceDiff]) -> CauseGroup:
    counts = Counter(diff.change for diff in diffs)
    return CauseGroup(
        kind=kind,
        file_name=file_name,
        file_paths=sorted({d.cause.file_path for d in diffs if d.cause and d.cause.file_path}),
        utterances=len(diffs),
        lost=counts["lost"],
        gained=counts["gained"],
        changed=counts["changed"],
        utterance_ids=[diff.utterance_id for diff in diffs],
    )
