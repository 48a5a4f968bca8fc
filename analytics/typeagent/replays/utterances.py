"""One utterance in depth: its grammar steps, and what other stored runs made of it."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from analytics.facts.workspace import Workspace
from analytics.typeagent.replays.action_diff import differences
from analytics.typeagent.replays.divergence import Change, Resolution, UtteranceDiff
from analytics.typeagent.replays.grammar_steps import Side, Steps, line_up
from analytics.typeagent.replays.runs import ReplayDiff, diff_runs, identity_of, numbered
from analytics.typeagent.replays.stored_runs import StoredReplays
from formats.result import Result
from formats.times import to_iso
from formats.typeagent.grammar_traces import Match, grammar_parts, matches_of
from formats.typeagent.resolutions import Part, Replay, grammar_keys


class OtherRun(Result):
    run_id: str
    utterance_id: str
    occurrence: int
    captured_at: str
    change: Change
    outcome: Literal["same-difference", "other-difference", "agree"] = Field(
        description="Of its two sides, set against the utterance that was asked for"
    )
    a: Resolution
    b: Resolution


class SteppedUtterance(UtteranceDiff):
    steps: Steps
    other_runs: list[OtherRun] = Field(description="Rows with the same words, the newest first")


class SteppedDiff(ReplayDiff):
    traces: list[SteppedUtterance]  # type: ignore[assignment]


def step_through(parts: list[Part], utterance_id: str, workspace: Workspace) -> SteppedDiff:
    """Grammars that `parts` lacks are looked for in the store."""
    decoded = [(part, part.decode()) for part in parts]
    result = diff_runs(parts, utterance_id)
    rows = [
        (p, it) for p, it in decoded if isinstance(it, Replay) and it.utterance_id == utterance_id
    ]
    matches: dict[bytes, tuple[Match, Match]] = {}
    for part, replay in rows:
        # One row may have been saved both whole and trimmed.
        own = matches_of(part)
        matches[identity_of(replay)] = max(own, matches.get(identity_of(replay), own), key=_length)
    by_place = {
        (replay.run_id, occurrence): matches[identity_of(replay)]
        for replay, occurrence in numbered(replay for _, replay in rows)
    }
    stored = StoredReplays(workspace)
    grammars = {key: p.data for p, it in decoded if it is None for key in grammar_keys(p.data)}

    def side(match: Match) -> Side:
        keys = [key for key in (match.debug_info_digest, match.grammar_hash) if key]
        found = (grammars.get(key) or stored.grammar(key) for key in keys)
        return Side(match.trace, grammar_parts(next(filter(None, found), {})), match.chosen_rule)

    traces = []
    for trace in result.traces:
        a, b = map(side, by_place[trace.run_id, trace.occurrence])
        steps = line_up(a, b, trace.utterance, trace.parity == "differ")
        others = sorted(_other_runs(trace, stored), key=lambda it: it.captured_at, reverse=True)
        traces.append(SteppedUtterance(**dict(trace), steps=steps, other_runs=others))
    return SteppedDiff(runs=result.runs, traces=traces)


def _length(matches: tuple[Match, Match]) -> int:
    return sum(len(each.trace.events) for each in matches if each.trace)


def _other_runs(asked: UtteranceDiff, stored: StoredReplays) -> Iterator[OtherRun]:
    """By its words, since an id means something only within its run."""
    for other, time in stored.saying(asked.utterance):
        if other.run_id == asked.run_id:
            continue
        alike = _equal(other.a.action, asked.a.action) and _equal(other.b.action, asked.b.action)
        yield OtherRun(
            run_id=other.run_id,
            utterance_id=other.utterance_id,
            occurrence=other.occurrence,
            captured_at=to_iso(time),
            change=other.change,
            outcome="agree"
            if other.parity == "match"
            else ("same-difference" if alike else "other-difference"),
            a=other.a,
            b=other.b,
        )


def _equal(a: Any, b: Any) -> bool:
    return not any(differences(a, b))
