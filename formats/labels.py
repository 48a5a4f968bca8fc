"""What a label can say about a phrase."""

from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

Kind = Literal["action", "nothing", "none", "unclear"]

ACTION: Final = "action"
NOTHING: Final = "nothing"  # no action should be taken
NONE: Final = "none"  # not one of the options that were shown
UNCLEAR: Final = "unclear"

# The words for the kinds that name no action. An action may be called the same.
WORDS: dict[str, Kind] = {NOTHING: NOTHING, NONE: NONE, UNCLEAR: UNCLEAR}
OPTION_SEPARATOR = " | "  # in a spreadsheet's cell


class LabelRow(NamedTuple):
    """A label as somebody gave it, before it is checked."""

    text: str
    action: str  # or one of the WORDS
    line: int = 1
    kind: str | None = None  # settles what one of the WORDS means
    options: Sequence[str] | None = None
    author: str | None = None
