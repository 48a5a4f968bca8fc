"""Replay runs and their differences, for a terminal."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tiebreak.cli.output import print_lines, print_table, say

if TYPE_CHECKING:
    from analytics.typeagent.replays.divergence import Step, UtteranceDiff
    from analytics.typeagent.replays.runs import ReplayDiff, Run
    from analytics.typeagent.replays.stored_runs import RunPage
    from analytics.typeagent.replays.utterances import SteppedUtterance
    from queries.steps_text import Line

_NO_ID = '""'  # which is also how to name it


def replay_diff(result: "ReplayDiff", in_depth: bool, with_files: bool) -> None:
    from analytics.typeagent.replays.utterances import SteppedUtterance

    for run in result.runs:
        say(f"{run.run_id or _NO_ID}: A is {run.a.label}, B is {run.b.label}", "bold")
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
        if in_depth or len(own) == 1:
            for trace in own:
                _pipeline(trace, run)
                if isinstance(trace, SteppedUtterance):
                    _steps(trace)
                    _other_runs(trace)
        elif run.differ:
            print_lines(line for trace in own if trace.cause for line in _utterance(trace, run))
            say()
            say("--utterance ID shows one stage by stage, and --steps its grammar match.", "dim")
        if with_files:
            print_lines(_file_diffs(run))


def _utterance(trace: "UtteranceDiff", run: "Run") -> Iterator[str]:
    yield ""
    yield f"{trace.utterance_id} {trace.change}: {trace.utterance}"
    if (trace.a.version.label, trace.b.version.label) != (run.a.label, run.b.label):
        yield f"  in this row, A is {trace.a.version.label} and B is {trace.b.version.label}"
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


def _pipeline(trace: "UtteranceDiff", run: "Run") -> None:
    print_lines([*_utterance(trace, run), ""])
    a, b = trace.a.steps, trace.b.steps
    rows = [
        (s, status, _step(a.get(s)), _step(b.get(s))) for s, status in trace.shown_stages.items()
    ]
    print_table(["Stage", "Status", "A", "B"], rows)


def _step(step: "Step | None") -> str | None:
    if step is None:
        return None
    return (step.outcome or step.execution) + (f", rule {step.rule}" if step.rule else "")


def _steps(trace: "SteppedUtterance") -> None:
    from queries import steps_text as text

    steps = trace.steps
    say()
    say(f"Grammar steps. {text.summary(steps)}", "bold")
    print_lines(steps.notes)
    rows: list[tuple[str, str, str]] = []
    for block in steps.blocks:
        if block.status == "failed":
            a, b = text.folded(steps, block)
            rows.append(("", f"({a})", f"({b})"))
        else:
            mark = ">" if block.mark else ""
            rows += [(mark, _line(a), _line(b)) for a, b in text.rows_of(steps, block)]
    if rows:
        print_table(["", f"A: {trace.a.version.label}", f"B: {trace.b.version.label}"], rows)
    print_lines(f"> {text.MARKS[block.mark]}." for block in steps.blocks if block.mark)


def _line(line: "Line | None") -> str:
    if line is None:
        return ""
    words = f" = {line.words}" if line.words else f" at {line.stuck_at}" * bool(line.stuck_at)
    where = ", ".join(filter(None, (line.rule, line.place)))
    return f"{'  ' * min(line.depth, 8)}{line.verb} {line.what}{words}" + f" ({where})" * bool(
        where
    )


def _other_runs(trace: "SteppedUtterance") -> None:
    from queries.steps_text import action_name, outcome

    say()
    if not trace.other_runs:
        say("No other stored run has this utterance. Import a fresh replay to see if this holds.")
        return
    say("In other stored runs", "bold")
    rows = [
        (
            *(each.run_id or _NO_ID, each.utterance_id, each.captured_at),
            outcome(each, trace.parity == "differ"),
            *(f"{side.version.label}: {action_name(side.action)}" for side in (each.a, each.b)),
        )
        for each in trace.other_runs
    ]
    print_table(["Run", "Utterance", "Captured", "Result", "A", "B"], rows)


def _file_diffs(run: "Run") -> Iterator[str]:
    for name, diff in {g.file_name: g.file_diff for g in run.groups if g.file_name}.items():
        yield ""
        if diff:
            yield from diff.expandtabs().rstrip("\n").split("\n")
        else:
            yield f"{name} is {'not in the repository' if diff is None else 'the same in both'}."


def run_page(page: "RunPage") -> None:
    rows = [
        (r.run_id or _NO_ID, r.captured_at, r.utterances, r.lost, r.gained, r.changed)
        for r in page.runs
    ]
    if rows:
        print_table(["Run", "Captured", ">Utterances", ">Lost", ">Gained", ">Changed"], rows)
    say(f"{len(rows):,} of {page.total:,} stored runs. `tiebreak diff RUN` explains one.", "dim")
