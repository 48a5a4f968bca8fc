"""What a label can say about a phrase."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

# `nothing`: no action should be taken. `none`: not one of the options that were shown.
Kind = Literal["action", "nothing", "none", "unclear"]

# The words for the kinds that name no action. An action may be called the same.
WORDS: dict[str, Kind] = {"nothing": "nothing", "none": "none", "unclear": "unclear"}
# What R, pandas, SQL and spreadsheets write in place of an empty cell, case-folded.
NO_VALUE = frozenset(("na", "n/a", "#n/a", "nan", "null", "<na>"))
OPTION_SEPARATOR = " | "  # in a spreadsheet's cell


class LabelRow(NamedTuple):
    """A label as somebody gave it, before it is checked."""

    text: str
    action: str  # or one of the WORDS
    line: int = 1
    kind: str | None = None  # settles what one of the WORDS means
    options: Sequence[str] | None = None
    author: str | None = None
