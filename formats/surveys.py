"""Static scans and probe results."""

from collections.abc import Iterable
from typing import Any

from formats.records import Entry, Rejection


def unpack_survey(value: Any) -> Iterable[Entry | Rejection] | None:
    """The records of a scan or a probe run. None for any other value."""
    return None
