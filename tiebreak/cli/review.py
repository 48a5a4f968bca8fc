"""tiebreak label and labels."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formats.text_format import counted
from tiebreak.cli.common import (
    AsJson,
    login_name,
    opened_workspace,
)
from tiebreak.cli.output import complain, print_json, print_lines, print_table, say

if TYPE_CHECKING:
    from analytics.review.labelling import LabelsStored

app = typer.Typer()

Author = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who labels. Your login name by default.")
]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, which `label --file` reads back.")]
TextColumn = Annotated[
    str | None,
    typer.Option(
        "--text", metavar="COLUMN", help="The requests' text.", rich_help_panel="Columns of files"
    ),
]
LabelColumn = Annotated[
    str | None,
    typer.Option(
        "--label", metavar="COLUMN", help="The labels.", rich_help_panel="Columns of files"
    ),
]

_ERRORS_SHOWN = 50


@app.command()
def label(
    text: Annotated[str | None, typer.Argument(help="What the user said.")] = None,
    action: Annotated[
        str | None, typer.Argument(help="The action's full name, `nothing`, `none` or `unclear`.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(metavar="PATH", dir_okay=False, help="A table of texts and their labels."),
    ] = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take back your label of TEXT.")
    ] = False,
    author: Author = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A model gave these labels, so they count in no verdict."
        ),
    ] = None,
    as_json: AsJson = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
) -> None:
    """Store which action a phrase meant, or a spreadsheet of such labels."""
    from analytics.review import labelling
    from formats.labels import LabelRow
    from formats.pick_files import Columns
    from formats.tables import read_content

    given = (text is not None, action is not None, file is not None, withdraw)
    if given not in ((1, 1, 0, 0), (0, 0, 1, 0), (1, 0, 0, 1)):
        raise typer.BadParameter("give TEXT and ACTION, or --file, or TEXT and --withdraw")
    author, is_model = model or author or login_name(), model is not None
    with opened_workspace() as workspace:
        if withdraw:
            labelling.withdraw_label(workspace, text or "", author, model=is_model)
            result = labelling.LabelsStored(accepted=1)
        elif file:
            columns = Columns(text=text_column, label=label_column)
            rows = labelling.rows_of_file(read_content(file), str(file), columns)
            result = labelling.record_labels(workspace, rows, author, model=is_model)
        else:
            row = LabelRow(text or "", action or "")
            result = labelling.record_labels(workspace, [row], author, model=is_model)
    _report(result, file, as_json)


@app.command()
def labels(
    disputed: Annotated[
        bool, typer.Option("--disputed", help="Only those on which the authors are tied.")
    ] = False,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
) -> None:
    """The label that stands for each phrase, the disputed first."""
    from analytics.review.labels import list_labels
    from queries.review_csv import labels_csv

    with opened_workspace() as workspace:
        result = list_labels(workspace, disputed=disputed)
    if as_json:
        print_json(result)
    elif as_csv:
        print_csv(labels_csv(result))
    elif result.labels:
        rows = (
            (
                each.text,
                "disputed" if each.disputed else each.action + " (by a model)" * each.model,
                ", ".join(
                    by.author if by.action == each.action else f"{by.author} says {by.action}"
                    for by in each.opinions
                ),
            )
            for each in result.labels
        )
        print_table(["Text", "Label", "By"], rows)
    else:
        say(
            "No label is disputed."
            if disputed
            else "No labels yet. `tiebreak review` asks for them."
        )


def print_csv(text: str) -> None:
    if sys.stdout.isatty():
        print_lines(text.removeprefix("\ufeff").split("\r\n")[:-1])
    else:
        sys.stdout.buffer.write(text.encode())  # UTF-8 on Windows too


def _report(result: "LabelsStored", file: Path | None, as_json: bool) -> None:
    for error in result.errors[:_ERRORS_SHOWN]:
        complain(f"{file}:{error.line}: {error.reason}" if file else f"error: {error.reason}")
    if as_json:
        print_json(result)
    else:
        counts = (result.accepted, result.duplicates, result.rejected)
        say("{:,} accepted, {:,} duplicates, {:,} rejected".format(*counts))
    if result.unseen:
        phrases = counted(result.unseen, "labelled phrase")
        complain(f"warning: no stored request has had the text of {phrases} yet.")
    if result.rejected:
        raise typer.Exit(1)
