"""The name that a mistyped one stands for."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_MOST_NAMES, _LONGEST = 1000, 200  # difflib is quadratic, and names are free text


def nearest(typed: str, names: Iterable[str], likeness: float = 0.6) -> str | None:
    """In any letter case. With a `likeness` of 0, any name will do."""
    folded = {name[:_LONGEST].casefold(): name for name in reversed(list(names))}
    close = get_close_matches(typed.strip()[:_LONGEST].casefold(), folded, 1, likeness)
    return folded[close[0]] if close else None


def did_you_mean(typed: str, names: Sequence[str]) -> str:
    """A question with a space before it, or nothing where no name is close."""
    meant = nearest(typed, names[:_MOST_NAMES])
    return f" Did you mean {meant[:_LONGEST]}?" if meant else ""


def letters_of(name: str) -> str:
    """The same for `lost card` and `Lost_Card`. Between digits, a separator tells names apart."""
    return re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)", "", name.casefold()) or name
