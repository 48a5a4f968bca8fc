"""What a comparison shows: the sentence, one picture of the interval, and then what to fix."""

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
)
from formats.text_format import counted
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
from queries.figures import milliseconds, percent, rate_text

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
    # The address of the requests behind a count, given the new side and the list's filters.
    requests: Callable[..., str | None] = lambda new, **filters: None
    brief: bool = False  # to fit on one screen


def comparison_document(result: Comparisons, layout: Layout) -> Document:
    comparisons = result.comparisons
    best = comparisons[0]
    if len(comparisons) == 1:
        blocks = [*gain_blocks(best.gain, best.new), *_next_step(comparisons, layout)]
        return Document(f"{best.new} against {best.old}", [*blocks, *_details(best, layout)])
    sentences = (
        Sentence(
            f"{one.new}: {one.gain.sentence}", "lead" if one is best else "body", tone(one.gain)
        )
        for one in comparisons
    )
    blocks = [*sentences, *_chart([(one.new, one.gain) for one in comparisons])]
    blocks += _next_step(comparisons, layout)
    for one in comparisons:
        if details := list(_notes(one) if layout.brief else _details(one, layout)):
            blocks.append(Section(one.new, details))
    return Document(f"{len(comparisons)} routers against {best.old}", blocks)


def gain_blocks(gain: Gain, new: str) -> list[Block]:
    """The sentence and its picture."""
    return [Sentence(gain.sentence, "lead", tone(gain)), *_chart([(new, gain)])]


def tone(gain: Gain) -> Tone:
    """Nothing is green while something stands in its way."""
    if gain.harmed:
        return "bad"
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
            _VERDICT_TONES[gain.verdict],
        )
        for name, gain in gains
        if (change := gain.change).low is not None and change.high is not None
        if gain.requests.differing and change.value is not None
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
    if result.moves:
        yield _moves(result, layout)
    if result.both_wrong and not layout.brief:
        yield _both_wrong(result, layout)
    if result.expenses:
        rows = list(map(_expense_row, result.expenses))
        yield Section("Time and cost", [Table(["For a request", ">Old", ">New"], rows)])


def _figures(result: Compared, layout: Layout) -> Iterator[Figure]:
    requests = result.gain.requests

    def listed(count: int, outcome: str) -> Span:
        return Span(
            f"{count:,}", href=layout.requests(result.new, count=outcome) if count else None
        )

    differing = listed(requests.differing, "differing")
    yield Figure("Picks that differ", differing, f"of {counted(requests.compared, 'request')}")
    if requests.unlabelled:
        yield Figure("Not labelled", listed(requests.unlabelled, "unlabelled"))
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
            code(shortened(action.action), layout.requests(result.new, action=action.action)),
            (
                state(action.state.capitalize(), _ACTION_TONES[action.state]),
                " protected" if action.protected else None,
            ),
            *(action.had, action.moved, action.reviewed, action.broken),
        )
        for action in actions[: layout.rows]
    ]
    headings = ["Action", "State", ">Had", ">Moved", ">Reviewed", ">Broken"]
    return Section("Actions at risk", [Table(headings, rows, _more(len(actions), rows))])


def _moves(result: Compared, layout: Layout) -> Section:
    def row(move: Move) -> Sequence[Text]:
        address = layout.requests(result.new, old=move.old, picked=move.new)
        picks = (code(shortened(move.old), address), _ARROW, code(shortened(move.new), address))
        return picks, move.requests, _outcome(move), _quoted(move.example)

    rows = list(map(row, result.moves[: layout.rows]))
    table = Table(["Move", ">Requests", "Result", "Example"], rows, _more(result.move_count, rows))
    title = "What moved, the most broken first" if result.gain.requests.broken else "What moved"
    return Section(title, [table], anchor="moves")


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
            code(shortened(mistake.new)),
            mistake.requests,
            _quoted(mistake.example),
        )
        for mistake in result.both_wrong[: layout.rows // 2]
    ]
    table = Table(["Label", "New pick", ">Requests", "Example"], rows)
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


def _more(total: int, rows: Sequence[object]) -> str | None:
    return f"And {total - len(rows):,} more." if total > len(rows) else None
