"""Styled text and tables. Users' text goes through here, so that it stays text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tiebreak.terminal import complain as complain
from tiebreak.terminal import print_json as print_json
from tiebreak.terminal import print_lines as print_lines
from tiebreak.terminal import printable as printable
from tiebreak.terminal import stream

if TYPE_CHECKING:
    from rich.console import Console


def console(*, stderr: bool = False) -> "Console":
    """Never reads markup. A pipe gets whole lines, however long."""
    from rich.console import Console

    width = None if stream(stderr=stderr).isatty() else 10_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: object = "", style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with `>` is of a column of numbers. None is an empty cell."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        numeric = heading.startswith(">")
        name = printable(heading.removeprefix(">"))
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console().print(table)


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:,}" if type(value) is int else printable(value)
