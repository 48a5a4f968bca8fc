"""JSON values compared as JSON: key order is ignored, 1 is 1.0, and `true` is not 1."""

from collections.abc import Iterator
from typing import Any, Literal

from formats.result import Result

_ABSENT = object()


class FieldChange(Result):
    path: str  # such as parameters.tracks[0]; empty for the whole value
    change: Literal["added", "removed", "changed"]
    a: Any
    b: Any


def differences(a: Any, b: Any, path: str = "") -> Iterator[FieldChange]:
    """Recursive: the values have passed the limit on nesting."""
    if isinstance(a, dict) and isinstance(b, dict):
        for key in sorted(a | b):
            inner = f"{path}.{key}" if path else key
            yield from differences(a.get(key, _ABSENT), b.get(key, _ABSENT), inner)
    elif isinstance(a, list) and isinstance(b, list):
        for index in range(max(len(a), len(b))):
            items = (side[index] if index < len(side) else _ABSENT for side in (a, b))
            yield from differences(next(items), next(items), f"{path}[{index}]")
    elif a is _ABSENT:
        yield FieldChange(path=path, change="added", a=None, b=b)
    elif b is _ABSENT:
        yield FieldChange(path=path, change="removed", a=a, b=None)
    elif a != b or isinstance(a, bool) != isinstance(b, bool):
        yield FieldChange(path=path, change="changed", a=a, b=b)
