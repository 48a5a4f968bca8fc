"""A spreadsheet in which somebody says which pairs of actions are confused."""

from analytics.typeagent.similarity.confusions import Confusion, Evidence
from formats.errors import BadInput
from formats.pick_files import refuse_rows
from formats.tables import LINE, read_table

_COLUMNS = ("a", "b", "confused")
_ANSWERS = dict.fromkeys(("true", "yes", "y", "1"), True)
_ANSWERS |= dict.fromkeys(("false", "no", "n", "0"), False)


def listed_pairs(content: bytes, source: str) -> Evidence:
    """All of it or none, since a missing row would move the recommendation unseen."""
    table = read_table(content, source, _COLUMNS, strict=False)
    if not set(_COLUMNS) <= set(table.names):
        raise BadInput(f"{source} has no header row that names the columns `a`, `b` and `confused`")
    refuse_rows(source, table.rejections)
    answers: dict[tuple[str, str], bool] = {}
    for line, *cells in table.rows.select(LINE, *_COLUMNS).rows():
        place = f"{source}:{line}"
        if None in cells:
            raise BadInput(f"{place}: the row has fewer columns than the header")
        a, b, answer = map(str.strip, cells)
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
