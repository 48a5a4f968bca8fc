"""A replay run as a whole: what changed, grouped so that many regressions read as one cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from analytics.typeagent.replays.divergence import (
    CauseKind,
    PinnedVersion,
    UtteranceDiff,
    compare,
    pinned,
)
from formats.errors import NotFound
from formats.result import Result
from formats.typeagent.resolutions import Descriptor, Part, Replay, Side, Version

_CHANGES = ("lost", "changed", "gained", "unchanged")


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


def diff_runs(parts: Iterable[Part], utterance_id: str | None = None) -> ReplayDiff:
    """Of every utterance, or of just one."""
    descriptors: dict[str, Descriptor] = {}
    replays = []
    for part in filter(None, map(Part.decode, parts)):
        if isinstance(part, Descriptor):
            descriptors[part.run_id] = part
        elif utterance_id in (None, part.utterance_id):
            replays.append(part)
    if not replays:
        raise NotFound(f"no utterance has the id {utterance_id!r}")
    by_run = defaultdict(list)
    for replay, occurrence in numbered(replays):
        by_run[replay.run_id].append((replay, occurrence))
    result = ReplayDiff(runs=[], traces=[])
    for run_id, rows in sorted(by_run.items()):
        descriptor = descriptors.get(run_id, Descriptor(run_id))
        diffs = sorted((compare(row, descriptor, n) for row, n in rows), key=_changed_first)
        result.runs.append(_run(descriptor, [row for row, _ in rows], diffs))
        result.traces += diffs
    result.traces.sort(key=lambda diff: _CHANGES.index(diff.change))
    return result


def identity_of(replay: Replay) -> bytes:
    return msgspec.json.encode(replay, order="sorted")


def numbered(replays: Iterable[Replay]) -> Iterator[tuple[Replay, int]]:
    """Each distinct row, with its number among those of its run that have its id."""
    distinct = {identity_of(each): each for each in replays}
    seen = Counter[tuple[str, str]]()
    for _, replay in sorted(distinct.items()):
        seen[replay.run_id, replay.utterance_id] += 1
        yield replay, seen[replay.run_id, replay.utterance_id]


def _changed_first(diff: UtteranceDiff) -> tuple[int, int, str]:
    # By length first, so that u2 comes before u10.
    return _CHANGES.index(diff.change), len(diff.utterance_id), diff.utterance_id


def _run(descriptor: Descriptor, rows: list[Replay], diffs: list[UtteranceDiff]) -> Run:
    counts = Counter(diff.change for diff in diffs)
    return Run(
        run_id=descriptor.run_id,
        agent=descriptor.agent,
        a=pinned(descriptor.a, _usual_version(row.a for row in rows)),
        b=pinned(descriptor.b, _usual_version(row.b for row in rows)),
        utterances=len(diffs),
        differ=len(diffs) - counts["unchanged"],
        lost=counts["lost"],
        gained=counts["gained"],
        changed=counts["changed"],
        unchanged=counts["unchanged"],
        groups=_groups(diffs),
    )


def _usual_version(sides: Iterable[Side]) -> Version | None:
    versions = Counter(msgspec.json.encode(side.version) for side in sides)
    usual: Version | None = msgspec.json.decode(versions.most_common(1)[0][0], type=Version | None)
    return usual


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
