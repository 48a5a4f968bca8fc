"""What a comparison shows: the sentence, one picture of the interval, and then what to fix."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from analytics.compare import wording
from analytics.compare.results import (
    ActionAtRisk,
    ActionState,
    Compared,
    Comparisons,
    Expense,
    Gain,
    GainVerdict,
    Move,
    Suggestion,
)
from formats.text_format import counted, listed
from queries.document.model import (
    Block,
    Chart,
    Document,
    Figure,
    Figures,
    Interval,
    Link,
    Mark,
    Section,
    Sentence,
    Span,
    Table,
    Text,
    Tone,
    code,
    shortened,
    state,
)
from queries.figures import milliseconds, moment, percent, rate_text

_VERDICT_TONES: dict[GainVerdict, Tone] = {
    "better": "good",
    "no-worse": "good",
    "worse": "bad",
    "undecided": "plain",
}
_ACTION_TONES: dict[ActionState, Tone] = {"harmed": "bad", "open": "warn", "clear": "good"}
_ARROW = " \N{RIGHTWARDS ARROW} "


@dataclass(frozen=True)
class Layout:
    rows: int  # of each table
    review: Link  # where more labels are given
    # Of a page about one comparison, from its path and any further parameters.
    address: Callable[..., str | None] = lambda path, result, **parameters: None
    more: str | None = None  # the address at which the tables are whole
    brief: bool = False  # to fit on one screen


def comparison_document(result: Comparisons, layout: Layout) -> Document:
    comparisons = result.comparisons
    best = comparisons[0]
    if len(comparisons) == 1:
        blocks = [*gain_blocks(best.gain), *_next_step(comparisons, layout)]
        return Document(_title(best), [*blocks, *_details(best, layout)])
    blocks = [
        Sentence((_name(one, layout), ": ", one.gain.sentence), "body", tone(one.gain))
        for one in comparisons
    ]
    blocks += _chart([(one.new, one.gain) for one in comparisons])
    blocks += _next_step(comparisons, layout)
    for one in comparisons:
        if details := list(_notes(one) if layout.brief else _details(one, layout)):
            blocks.append(Section(_title(one), details))
    olds = listed(list(dict.fromkeys(one.old for one in comparisons)))
    return Document(f"{len(comparisons)} routers against {olds}, the best first", blocks)


def _title(result: Compared) -> str:
    point = f", at {result.kind}" if result.kind else ""
    since = f", since {moment(result.since)}" if result.since else ""
    return f"{result.new} against {result.old}{point}{since}"


def _name(result: Compared, layout: Layout) -> Span:
    return Span(result.new, "strong", href=layout.address("/compare", result))


def gain_blocks(gain: Gain) -> list[Block]:
    """The sentence and its picture."""
    return [Sentence(gain.sentence, "lead", tone(gain)), *_chart([("The change", gain)])]


def tone(gain: Gain) -> Tone:
    return "bad" if gain.harmed else _size_tone(gain)


def _size_tone(gain: Gain) -> Tone:
    """Nothing is green while something stands in its way."""
    own = _VERDICT_TONES[gain.verdict]
    return "warn" if own == "good" and gain.obstacles else own


def _chart(gains: Sequence[tuple[str, Gain]]) -> Iterator[Chart]:
    intervals = [
        Interval(
            name,
            change.value,
            change.low,
            change.high,
            wording.change_text(change),
            _size_tone(gain),
        )
        for name, gain in gains
        if (change := wording.fair_change(gain)).low is not None and change.high is not None
        if gain.requests.differing and gain.change.value is not None
    ]
    marks = [Mark(0, "no change")]
    if margin := gains[0][1].margin:
        marks.append(Mark(-margin, f"{wording.margin_text(margin)} worse"))
    if intervals:
        yield Chart(intervals, marks)


def _next_step(comparisons: Sequence[Compared], layout: Layout) -> Iterator[Link]:
    if not all(one.gain.can_stop for one in comparisons):
        yield layout.review


def _details(result: Compared, layout: Layout) -> Iterator[Block]:
    if result.gain.requests.compared:
        yield Figures(list(_figures(result, layout)))
    yield from _notes(result)
    if unsafe := [action for action in result.actions if action.state != "clear"]:
        yield _actions(result, unsafe, layout)
    if result.suggestion:
        yield _better_order(result, result.suggestion, layout)
    if result.moves:
        yield _moves(result, layout)
    if result.both_wrong and not layout.brief:
        yield _both_wrong(result, layout)
    if result.expenses:
        rows = list(map(_expense_row, result.expenses))
        yield Section("Time and cost", [Table(["For a request", ">Old", ">New"], rows)])


def _figures(result: Compared, layout: Layout) -> Iterator[Figure]:
    requests = result.gain.requests

    def opening(count: int, outcome: str) -> Span:
        address = layout.address("/picks", result, count=outcome) if count else None
        return Span(f"{count:,}", href=address)

    differing = opening(requests.differing, "differing")
    yield Figure("Picks that differ", differing, f"of {counted(requests.compared, 'request')}")
    if requests.unlabelled < requests.differing and not layout.brief:
        yield Figure("Fixed", opening(requests.fixed, "fixed"))
        yield Figure("Broken", opening(requests.broken, "broken"))
    if 0 < requests.unlabelled < requests.differing:
        yield Figure("Not labelled", opening(requests.unlabelled, "unlabelled"))
    # Without candidates only the picks that differ collide, and 100% would say nothing.
    if (divergence := result.divergence) and divergence.hits < divergence.of and not layout.brief:
        yield Figure(
            "Divergence", percent(divergence.value), f"of {counted(divergence.of, 'collision')}"
        )
    if result.accuracy:
        old, new = percent(result.accuracy.old), percent(result.accuracy.new)
        yield Figure("Accuracy", f"{old}{_ARROW}{new}")


def _notes(result: Compared) -> Iterator[Sentence]:
    for note in result.notes:
        yield Sentence(note, "alert", "warn")
    for view in result.models:
        change = f"{wording.VERDICTS[view.verdict].lower()}, at {wording.change_text(view.change)}"
        agreement = (
            f"They agree with people's on {rate_text(view.agreement)}."
            if view.agreement.of
            else "No person has labelled the same phrases."
        )
        said = f"The labels of {view.model} count in no verdict. They would make it {change}."
        yield Sentence(f"{said} {agreement}", "note")


def _actions(result: Compared, actions: Sequence[ActionAtRisk], layout: Layout) -> Section:
    rows = [
        (
            code(shortened(action.action), layout.address("/picks", result, action=action.action)),
            (
                state(action.state.capitalize(), _ACTION_TONES[action.state]),
                " protected" if action.protected else None,
            ),
            *(action.had, action.moved, action.reviewed, action.broken),
        )
        for action in actions[: layout.rows]
    ]
    headings = ["Action", "State", ">Had", ">Moved", ">Reviewed", ">Broken"]
    note = (
        None
        if layout.brief
        else "The new side moved half or more of what each had. A user's repeats count once a day."
    )
    is_plain = not any(action.protected for action in actions)
    table = Table(headings, rows, _more(len(actions), rows, layout))
    return Section("Actions at risk", [table], note if is_plain else None)


def _better_order(result: Compared, found: Suggestion, layout: Layout) -> Section:
    order = ",".join(found.priority)
    name = code(shortened(order, 300)) if order else "Priority by the recorded order"
    gains = (
        f" gains {counted(found.held_out, 'request')} on phrases that it was not fitted to, "
        f"where these picks gain {found.on_screen:,}. That goes by labels, or else by ratings."
    )
    address = layout.address("/compare", result, strategy="priority", priority=order or None)
    flags = shlex.join(["--strategy", "priority", *(["--priority", order] if order else [])])
    return Section("A better order", [Sentence((name, gains)), Link("Try it", address, flags)])


def _moves(result: Compared, layout: Layout) -> Section:
    def row(move: Move) -> Sequence[Text]:
        address = layout.address("/picks", result, old=move.old, picked=move.new)
        return (
            _picks(move.old, move.new, address),
            move.requests,
            _outcome(move),
            _quoted(move.example),
        )

    rows = list(map(row, result.moves[: layout.rows]))
    table = Table(
        ["Move", ">Requests", "Result", "Example"], rows, _more(result.move_count, rows, layout)
    )
    title = "What moved, the most broken first" if result.gain.requests.broken else "What moved"
    return Section(title, [table], anchor="moves")


def _picks(old: str, new: str, address: str | None = None) -> Text:
    return code(shortened(old), address), _ARROW, code(shortened(new), address)


def _outcome(move: Move) -> Text:
    broken = [state(f"{move.broken:,} broken", "bad")] if move.broken else []
    parts = broken + ([state(f"{move.fixed:,} fixed", "good")] if move.fixed else [])
    if not parts:
        return Span("not labelled" if move.unlabelled else "neither", "muted")
    return (parts[0], *((" ", part) for part in parts[1:]))


def _both_wrong(result: Compared, layout: Layout) -> Section:
    rows = [
        (
            code(shortened(mistake.label)),
            _picks(mistake.old, mistake.new)
            if mistake.old != mistake.new
            else code(shortened(mistake.new)),
            mistake.requests,
            _quoted(mistake.example),
        )
        for mistake in result.both_wrong[: layout.rows // 2]
    ]
    table = Table(["Label", "Picked", ">Requests", "Example"], rows)
    return Section("What both get wrong most", [table])


def _expense_row(expense: Expense) -> Sequence[Text]:
    name, shown = {
        "p50-ms": ("Median time", milliseconds),
        "p99-ms": ("p99 time", milliseconds),
        "cost": ("Mean cost", lambda dollars: f"${dollars:,.4g}"),
        "tokens": ("Mean tokens", lambda tokens: f"{tokens:,.0f}"),
    }[expense.measure]
    return name, shown(expense.old), shown(expense.new)


def _quoted(text: str | None) -> Text:
    return text and Span(f"“{shortened(text, 80)}”", "muted")


def _more(total: int, rows: Sequence[object], layout: Layout) -> Text:
    return Span(f"And {total - len(rows):,} more.", href=layout.more) if total > len(rows) else None
