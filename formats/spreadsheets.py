"""CSV as spreadsheets save it: any separator, a title, empty rows, any letter case."""

import csv
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from itertools import islice
from typing import NamedTuple

from formats.cleaning import NOT_UTF8
from formats.errors import BadInput
from formats.limits import RECORD_BYTES
from formats.records import Rejection

# Our CSV files put an apostrophe before what a spreadsheet would run as a formula.
FORMULA_GUARD = "^'(\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"

# csv.Sniffer is no help: it takes the commas in a request's text for the separator.
_SEPARATORS = ",;\t|"
_TITLE_LINES = 20

csv.field_size_limit(RECORD_BYTES)


class Row(NamedTuple):
    cells: list[str]
    line: int


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]  # case-folded


def lines_of(content: bytes) -> list[str]:
    if content.startswith(b"PK\x03\x04"):
        raise BadInput("is a workbook; save it as CSV UTF-8")
    try:
        return list(StringIO(content.decode(), newline=""))
    except UnicodeDecodeError:
        raise BadInput(NOT_UTF8) from None


def find_header(lines: Sequence[str], wanted: Collection[str]) -> Header:
    """The line near the top that names the most of the wanted columns, or else has most cells."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    headers = [
        Header(number, separator, _names_in(line, separator))
        for number, line in islice(filled, _TITLE_LINES)
        for separator in _SEPARATORS
    ]

    def fit(header: Header) -> tuple[int, bool]:
        names = set(header.names) - {""}
        return len(names.intersection(wanted)), len(names) > 1

    return max(headers, key=fit, default=Header(0, ",", []))


def _names_in(line: str, separator: str) -> list[str]:
    cells = csv.reader([line[:RECORD_BYTES]], delimiter=separator, skipinitialspace=True)
    return [column_name(cell) for cell in next(cells)]


def column_name(typed: str) -> str:
    return typed.strip().casefold()


def rows_below(header: Header, lines: Sequence[str], fewest: int) -> Iterator[Row | Rejection]:
    """Each with at least the `fewest` cells, and no more than the header has."""
    width = len(header.names)
    for row in _rows(lines, header):
        if isinstance(row, Rejection) or fewest <= len(row.cells) <= width:
            yield row
        elif len(row.cells) < fewest:
            yield Rejection("the row has fewer columns than the header", line=row.line)
        else:
            reason = "the row has more columns than the header; put its text in double quotes"
            yield Rejection(reason, line=row.line)


def _rows(lines: Sequence[str], header: Header) -> Iterator[Row | Rejection]:
    start = header.line
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=header.separator, strict=True, skipinitialspace=True)
        read = 0
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield Row(cells, start + read + 1)
                read = reader.line_num
            return
        except csv.Error as error:
            # Reading goes on from the next line, so that a stray quote spoils no others.
            start += read + 1
            yield Rejection(f"the row is not valid CSV ({error}); check its quotes", line=start)
