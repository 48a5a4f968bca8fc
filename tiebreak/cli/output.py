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

    from formats.result import Result
    from queries.document.model import Block


def console(*, stderr: bool = False) -> "Console":
    """Never reads markup. A pipe gets whole lines, however long."""
    from rich.console import Console

    width = None if stream(stderr=stderr).isatty() else 10_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: object = "", style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def draw(blocks: Iterable["Block"]) -> None:
    from queries.document.terminal import print_blocks

    print_blocks(list(blocks), console())


def print_result(result: "Result", as_json: bool, blocks: Sequence["Block"]) -> None:
    if as_json:
        print_json(result)
    else:
        draw(blocks)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with `>` is of a column of numbers. None is an empty cell."""
    from queries.document.model import Table

    def cell(value: object) -> str | int | None:
        return value if value is None or type(value) is int else str(value)

    draw([Table(headings, [list(map(cell, row)) for row in rows])])
