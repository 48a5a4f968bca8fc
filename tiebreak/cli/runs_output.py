"""Replay runs and their differences, for a terminal."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tiebreak.cli.output import print_lines, print_table, say

if TYPE_CHECKING:
    from analytics.traces.divergence import Step, UtteranceDiff
    from analytics.traces.runs import ReplayDiff, Run
    from analytics.traces.stored_runs import RunPage


def replay_diff(result: "ReplayDiff", with_files: bool) -> None:
    for run in result.runs:
        say(f"{run.run_id}: A is {run.a.label}, B is {run.b.label}", "bold")
        say(
            f"{run.differ:,} of {run.utterances:,} utterances differ: "
            f"{run.lost:,} lost, {run.gained:,} gained, {run.changed:,} changed"
        )
        own = [trace for trace in result.traces if trace.run_id == run.run_id]
        if run.groups:
            say()
            print_table(
                ["Cause", "File", ">Utterances", ">Lost", ">Gained", ">Changed"],
                [
                    (g.kind, g.file_name, g.utterances, g.lost, g.gained, g.changed)
                    for g in run.groups
                ],
            )
        if len(own) == 1:
            _pipeline(own[0])
        elif run.differ:
            print_lines(line for trace in own if trace.cause for line in _utterance(trace))
            say()
            say("--utterance ID shows one stage by stage.", "dim")
        if with_files:
            print_lines(_file_diffs(run))


def _utterance(trace: "UtteranceDiff") -> Iterator[str]:
    yield ""
    yield f"{trace.utterance_id} {trace.change}: {trace.utterance}"
    if cause := trace.cause:
        where = (f" on {cause.side}" if cause.side else "") + (
            f" in {cause.file_name}" if cause.file_name else ""
        )
        yield f"  {cause.kind}{where}, {trace.confidence} confidence"
    for each in trace.action_diff:
        a = "absent" if each.change == "added" else _value(each.a, each.path)
        b = "absent" if each.change == "removed" else _value(each.b, each.path)
        yield f"  {each.path or 'action'}: {a} -> {b}"
    yield from (f"  {note}" for note in (trace.path_note, trace.confidence_note) if note)


def _value(value: Any, path: str) -> str:
    return "none" if value is None and not path else json.dumps(value, ensure_ascii=False)


def _pipeline(trace: "UtteranceDiff") -> None:
    print_lines([*_utterance(trace), ""])
    a, b = trace.a.steps, trace.b.steps
    print_table(
        ["Stage", "Status", "A", "B"],
        [(s, status, _step(a.get(s)), _step(b.get(s))) for s, status in trace.stages.items()],
    )


def _step(step: "Step | None") -> str | None:
    if step is None:
        return None
    return (step.outcome or step.execution) + (f", rule {step.rule}" if step.rule else "")


def _file_diffs(run: "Run") -> Iterator[str]:
    for name, diff in {g.file_name: g.file_diff for g in run.groups if g.file_name}.items():
        yield ""
        if diff:
            yield from diff.expandtabs().rstrip("\n").split("\n")
        else:
            yield f"{name} is {'not in the repository' if diff is None else 'the same in both'}."


def run_page(page: "RunPage") -> None:
    rows = [(r.run_id, r.captured_at, r.utterances, r.lost, r.gained, r.changed) for r in page.runs]
    if rows:
        print_table(["Run", "Captured", ">Utterances", ">Lost", ">Gained", ">Changed"], rows)
    say(f"{len(rows):,} of {page.total:,} stored runs. `tiebreak diff RUN` explains one.", "dim")
