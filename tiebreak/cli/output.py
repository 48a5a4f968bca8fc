"""Writing to the terminal. Users' text goes through here, so that it stays text."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console

# Control characters start escape sequences, and the others reorder what is shown.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """On one line, with anything that a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def console(*, stderr: bool = False) -> "Console":
    """Never reads markup. A pipe gets whole lines, however long."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")  # a Windows pipe is not UTF-8
    width = None if stream.isatty() else 10_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: object = "", style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def complain(text: object) -> None:
    """To standard error. Line breaks in the text are kept."""
    for line in str(text).split("\n"):
        console(stderr=True).print(printable(line), soft_wrap=True)


def print_lines(lines: Iterable[str]) -> None:
    """Plain lines, of which there may be 100,000."""
    console().file.writelines(f"{printable(line)}\n" for line in lines)


def print_json(result: "BaseModel") -> None:
    print(result.model_dump_json(indent=2, ensure_ascii=True))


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
