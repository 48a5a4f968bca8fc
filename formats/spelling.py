"""The name that a mistyped one stands for."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import takewhile

_MOST_NAMES, _LONGEST = 1000, 200  # difflib is quadratic, and names are free text
_SHORTEST_WITH_SLIPS = 5  # with a letter changed, a shorter name is often another word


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


def is_slip(typed: str, name: str) -> bool:
    """Whether one slip of the fingers makes the name into what was typed.

    Likeness will not do: `time` and `timer`, `alarm.get` and `alarm.set`, and `action1` and
    `action2` are all real names.
    """
    if letters_of(typed) == letters_of(name):
        return True
    typed, name = typed.casefold(), name.casefold()
    start = _shared_start(typed, name)
    rests = [word.removeprefix(start)[::-1] for word in (typed, name)]
    wrong, right = (rest.removeprefix(_shared_start(*rests)) for rest in rests)
    if any(map(str.isdigit, wrong + right)):
        return False
    if len(wrong) == len(right) == 2:
        return wrong == right[::-1]
    replaces_an_initial = bool(wrong and right) and not start[-1:].isalpha()
    is_one_letter = len(wrong) <= 1 and len(right) <= 1 and not replaces_an_initial
    return is_one_letter and len(name) >= _SHORTEST_WITH_SLIPS


def _shared_start(one: str, other: str) -> str:
    same = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return "".join(letter for letter, _ in same)
