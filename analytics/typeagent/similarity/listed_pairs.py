"""A spreadsheet in which somebody says which pairs of actions are confused."""

from pathlib import Path

from analytics.typeagent.similarity.confusions import Confusion, Evidence
from formats.compression import inflated
from formats.errors import BadInput
from formats.limits import BODY_BYTES
from formats.records import Rejection
from formats.spreadsheets import read_rows

_ANSWERS = dict.fromkeys(("true", "yes", "y", "1"), True)
_ANSWERS |= dict.fromkeys(("false", "no", "n", "0"), False)


def read_listed_pairs(path: Path) -> Evidence:
    """All of it or none, since a missing row would move the recommendation unseen."""
    try:
        with path.open("rb") as file, inflated(file) as content:
            rows = read_rows(content.read(BODY_BYTES + 1), ("a", "b", "confused"))
    except BadInput as error:
        raise BadInput(f"{path} {error}") from None
    answers: dict[tuple[str, str], bool] = {}
    for row in rows:
        place = f"{path}:{row.line}"
        if isinstance(row, Rejection):
            raise BadInput(f"{place}: {row.reason}")
        a, b, answer = map(str.strip, row.cells)
        if not a or not b:
            raise BadInput(f"{place}: `a` and `b` each need an action's full name")
        if not answer:
            continue  # not judged yet
        if (confused := _ANSWERS.get(answer.casefold())) is None:
            raise BadInput(f"{place}: confused is {answer!r:.40}; expected true or false")
        # Confused in one direction is confused, whatever a row for the other direction says.
        pair = (min(a, b), max(a, b))
        answers[pair] = confused or answers.get(pair, False)
    return Evidence(
        "the spreadsheet",
        [Confusion("review", *pair) for pair, confused in answers.items() if confused],
        cleared=tuple(pair for pair, confused in answers.items() if not confused),
    )
