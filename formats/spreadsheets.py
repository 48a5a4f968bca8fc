"""CSV as spreadsheets save it: any separator, a BOM, a title, empty rows, any letter case."""

import csv
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice
from typing import NamedTuple

from formats.cleaning import NOT_UTF8
from formats.errors import BadInput, TooLarge
from formats.limits import BODY_BYTES, MIB, RECORD_BYTES
from formats.records import Rejection
from formats.text_format import listed

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
# Our CSV files put an apostrophe before what a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile("^'(?=\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])")

csv.field_size_limit(RECORD_BYTES)


class Row(NamedTuple):
    cells: list[str]  # of the columns that were asked for, in that order
    line: int


class _Header(NamedTuple):
    line: int
    separator: str
    places: list[int]


def read_rows(content: bytes, columns: Sequence[str]) -> list[Row | Rejection]:
    """`columns` are in lower case. An error's message reads on from the file's name."""
    if len(content) > BODY_BYTES:
        raise TooLarge(f"is larger than {BODY_BYTES // MIB} MiB; split it")
    if content.startswith(b"PK\x03\x04"):
        raise BadInput("is a workbook; save it as CSV UTF-8")
    try:
        lines = list(StringIO(content.decode("utf-8-sig"), newline=""))
    except UnicodeDecodeError:
        raise BadInput(NOT_UTF8) from None
    return list(_rows(lines, _find_header(lines, columns)))


def _find_header(lines: list[str], columns: Sequence[str]) -> _Header:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in islice(filled, _TITLE_LINES):
        for separator in _SEPARATORS:
            names = [cell.strip().strip('"').strip().casefold() for cell in line.split(separator)]
            if set(columns) <= set(names):
                return _Header(number, separator, [names.index(each) for each in columns])
    wanted = listed([f"`{each}`" for each in columns])
    raise BadInput(f"has no header row that names the columns {wanted}")


def _rows(lines: list[str], header: _Header) -> Iterator[Row | Rejection]:
    start = header.line
    while start < len(lines):
        # A reader for each row, so that a stray quote spoils its own line and no others.
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=header.separator, strict=True, skipinitialspace=True)
        line = start + 1
        try:
            cells = next(reader)
        except csv.Error as error:
            yield Rejection(f"the row is not valid CSV ({error}); check its quotes", line=line)
            start += 1
            continue
        start += reader.line_num
        if not any(map(str.strip, cells)):
            continue
        if len(cells) > max(header.places):
            yield Row([_FORMULA_GUARD.sub("", cells[place]) for place in header.places], line)
        else:
            yield Rejection("the row has fewer columns than the header", line=line)
