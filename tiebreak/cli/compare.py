"""tiebreak compare and review."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tiebreak.cli.common import GATE_TRIPPED, AsJson, Kind, Since, Until, login_name
from tiebreak.cli.output import complain, console, print_json, print_table, say
from tiebreak.cli.review import Author, LabelColumn, TextColumn, print_csv

if TYPE_CHECKING:
    from analytics.compare.queue import Queue
    from analytics.compare.results import Comparisons
    from tiebreak.cli.sides import Opened

app = typer.Typer()

_FILES = "Columns of files"
_ERRORS_SHOWN = 50
_SIDES_AND_RULES = (
    *("labels", "margin", "goal", "protect", "strategy", "priority", "kind", "since", "until"),
    *("text", "pick", "label", "id", "old", "new"),
)

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="SIDES", help="Files of picks, or stored experiments: the old first."),
]
LabelFiles = Annotated[
    list[Path] | None,
    typer.Option("--labels", metavar="FILE", dir_okay=False, help="A file of labels."),
]
Strategy = Annotated[
    Literal["score-rank", "priority", "preferences"] | None,
    typer.Option(help="Take the picks that this would make, not those that were made."),
]
Priority = Annotated[
    list[str] | None, typer.Option(metavar="A,B,C", help="Agents, the winner first.")
]
Margin = Annotated[
    float | None,
    typer.Option(
        min=0, max=100, metavar="POINTS", help="The loss that is still no worse. 1 by default."
    ),
]
Goal = Annotated[
    Literal["better", "no-worse"] | None, typer.Option(help="What a review is to prove.")
]
Sampled = Annotated[
    bool, typer.Option("--sampled", help="The new side was meant to see only some requests.")
]
Protect = Annotated[
    list[str] | None,
    typer.Option(metavar="ACTION", help="Have every differing request to or from it reviewed."),
]
PickColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The picks.", rich_help_panel=_FILES)
]
IdColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The requests' ids.", rich_help_panel=_FILES)
]
OldColumn = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The old picks, in a single file.", rich_help_panel=_FILES),
]
NewColumns = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="The new picks, in a single file.", rich_help_panel=_FILES),
]


@app.command()
def compare(
    ctx: typer.Context,
    names: Names = None,
    labels: LabelFiles = None,
    margin: Margin = None,
    goal: Goal = None,
    protect: Protect = None,
    sampled: Sampled = False,
    strategy: Strategy = None,
    priority: Priority = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    fail_on: Annotated[
        Literal["worse", "undecided"] | None,
        typer.Option(help="Exit 3 unless harm is ruled out; with `undecided`, unless also better."),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print each differing request, the broken first.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="With `--strategy preferences`: write TypeAgent's file of them."
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Rows to print of each table.")
    ] = None,
    author: Author = None,
    as_json: AsJson = False,
    text: TextColumn = None,
    pick: PickColumn = None,
    label: LabelColumn = None,
    id: IdColumn = None,
    old: OldColumn = None,
    new: NewColumns = None,
) -> None:
    """Whether the new picks are better than the old, by how much, and what they break."""
    from tiebreak.cli.sides import opened_sides

    if out and strategy != "preferences":
        raise typer.BadParameter("it needs --strategy preferences", param_hint="--out")
    with opened_sides(ctx.params) as opened:
        result = opened.sides.compared()
        if _is_terminal() and not (as_json or as_csv or markdown) and _wants_to_review(result):
            _ask(opened, author)
            result = opened.sides.compared()
        if as_json:
            print_json(result)
        elif as_csv:
            _print_picks(opened)
        else:
            _show(ctx, result, top, markdown=markdown)
    _exit(opened, result, fail_on)
    if out:
        _write_preferences(opened, result, out)


@app.command()
def review(
    ctx: typer.Context,
    names: Names = None,
    labels: LabelFiles = None,
    margin: Margin = None,
    goal: Goal = None,
    protect: Protect = None,
    sampled: Sampled = False,
    strategy: Strategy = None,
    priority: Priority = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=0, help="The most phrases.")] = None,
    author: Author = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV, which `label --file` reads back.")
    ] = False,
    as_json: AsJson = False,
    text: TextColumn = None,
    pick: PickColumn = None,
    label: LabelColumn = None,
    id: IdColumn = None,
    old: OldColumn = None,
    new: NewColumns = None,
) -> None:
    """Say which action each request meant, blind. In a terminal it asks; in a pipe it lists."""
    from itertools import islice

    from queries.review_csv import queue_csv
    from tiebreak.cli.sides import opened_sides

    with opened_sides(ctx.params) as opened:
        if _is_terminal() and not (as_csv or as_json):
            _ask(opened, author, limit)
            _show(ctx, opened.sides.compared())
        else:
            waiting = opened.sides.review()
            queue = waiting.queue(islice(waiting.phrases(), limit))
            if as_json:
                print_json(queue)
            elif as_csv:
                print_csv(queue_csv(queue))
            else:
                _print_queue(queue)
    _exit(opened)


def _is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _wants_to_review(result: "Comparisons") -> bool:
    from analytics.compare.wording import differing_text

    unsettled = [one for one in result.comparisons if not one.gain.can_stop]
    if not unsettled:
        return False
    for note in dict.fromkeys(note for one in unsettled for note in one.notes):
        say(note, "yellow")
    most = max((one.gain for one in unsettled), key=lambda gain: gain.requests.differing)
    return typer.confirm(f"The {differing_text(most)}. Review them now?", default=True)


def _ask(opened: "Opened", author: str | None, limit: int | None = None) -> None:
    from tiebreak.cli.asking import ask_for_labels

    ask_for_labels(opened, author or login_name(), limit)


def _write_preferences(opened: "Opened", result: "Comparisons", out: Path) -> None:
    from analytics.typeagent.preferences import write_preferences
    from formats.errors import BadInput
    from formats.text_format import counted

    selection = opened.sides.contenders[0].selection
    if not (selection and selection.preferences and selection.preferences.chosen):
        raise BadInput("no preference was fitted, so nothing was written")
    path, added, overruled = write_preferences(out, selection.preferences.chosen)
    complain(f"Added {counted(added, 'preference')} to {path}.")
    for key in overruled:
        complain(f"It already had another choice for {key}, which stays.")
    if (gain := result.comparisons[0].gain).verdict != "better" or gain.harmed:
        complain("They are not shown to be better and harmless: see above before you use them.")
    complain("Stop TypeAgent while you put the file in place, or it will overwrite it.")


def _print_picks(opened: "Opened") -> None:
    from analytics.compare.listing import Behind, list_picks
    from queries.review_csv import picks_csv

    comparisons = [contender.comparison for contender in opened.sides.contenders]
    if len(comparisons) > 1:
        raise typer.BadParameter("it lists the picks of one new side", param_hint="--csv")
    print_csv(picks_csv(list_picks(comparisons, opened.sides.labels(), Behind(), None)))


def _print_queue(queue: "Queue") -> None:
    from tiebreak.cli.asking import progress

    say(progress(queue), "bold")
    if queue.cases:
        rows = ((case.text, case.requests, " | ".join(case.options)) for case in queue.cases)
        print_table(["Text", ">Requests", "Options"], rows)
        say("`tiebreak label TEXT ACTION` answers one.")


def _show(
    ctx: typer.Context, result: "Comparisons", top: int | None = None, *, markdown: bool = False
) -> None:
    from queries.comparison_document import Layout, comparison_document
    from queries.document.markdown import as_markdown
    from queries.document.model import Link
    from queries.document.terminal import print_document

    review = Link("To review", command=_review_command(ctx))
    layout = Layout(top or (5 if markdown else 10), review, brief=markdown)
    document = comparison_document(result, layout)
    if markdown:
        sys.stdout.buffer.write(as_markdown(document, level=3).encode())
    else:
        print_document(document, console())


def _review_command(ctx: typer.Context) -> str:
    """With the same sides and rules."""
    words = ["tiebreak", "review", *(ctx.params["names"] or ())]
    for name in _SIDES_AND_RULES:
        value = ctx.params.get(name)
        source = ctx.get_parameter_source(name)
        if source and source.name == "COMMANDLINE":
            values = value if isinstance(value, list | tuple) else [value]
            words += [word for one in values for word in (f"--{name}", str(one))]
    return shlex.join([*words, "--sampled"] if ctx.params["sampled"] else words)


def _exit(
    opened: "Opened", result: "Comparisons | None" = None, fail_on: str | None = None
) -> None:
    from analytics.compare.wording import obstacle_text
    from formats.text_format import listed

    for message in opened.refused[:_ERRORS_SHOWN]:
        complain(message)
    code = 1 if opened.refused else 0
    for one in result.comparisons if result and fail_on else ():
        reasons = [obstacle_text(obstacle, one.gain) for obstacle in one.gain.obstacles]
        if fail_on == "undecided" and one.gain.verdict in ("undecided", "no-worse"):
            reasons.append("it is not proven better")
        if not one.gain.requests.compared:
            complain(f"error: the gate has nothing to compare for {one.new}.")
            raise typer.Exit(1)
        if reasons:
            complain(f"Gate tripped for {one.new}: {listed(reasons)}.")
            code = GATE_TRIPPED
    if code:
        raise typer.Exit(code)
