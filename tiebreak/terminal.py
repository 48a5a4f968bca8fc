"""Plain output, which the shipper's own distribution has too. Users' text stays text."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from formats.text_format import printable as printable

if TYPE_CHECKING:
    from pydantic import BaseModel

    from ingest.outcome import Outcome

_ERRORS_SHOWN = 20


def stream(*, stderr: bool = False) -> TextIO:
    chosen = sys.stderr if stderr else sys.stdout
    if hasattr(chosen, "reconfigure"):
        chosen.reconfigure(errors="backslashreplace")  # a Windows pipe is not UTF-8
    return chosen


def print_lines(lines: Iterable[str], *, stderr: bool = False) -> None:
    """Plain lines, of which there may be 100,000."""
    file = stream(stderr=stderr)
    file.writelines(f"{printable(line)}\n" for line in lines)
    file.flush()


def complain(text: object) -> None:
    """To standard error. Line breaks in the text are kept."""
    print_lines(str(text).split("\n"), stderr=True)


def print_json(result: "BaseModel") -> None:
    print(result.model_dump_json(indent=2, ensure_ascii=True))


def report_outcome(outcome: "Outcome", as_json: bool) -> None:
    """Exits 1 if anything was rejected."""
    for error in outcome.errors[:_ERRORS_SHOWN]:
        complain(f"{error.source}:{error.line}: {error.reason}")
    if as_json:
        print_json(outcome)
    else:
        print_lines([outcome.tally()])
    if outcome.rejected:
        complain("`tiebreak quarantine`, on the service's machine, lists what was rejected.")
        sys.exit(1)
