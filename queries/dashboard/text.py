"""Addresses, times and values as the pages write them."""

import json
import re
from datetime import UTC, datetime

from markupsafe import Markup, escape

from formats.times import to_datetime
from queries.figures import UNKNOWN, milliseconds

Moment = datetime | str | int  # as results have them: also ISO 8601, and epoch milliseconds

_UNITS = ((86_400, "days"), (3_600, "hours"), (60, "minutes"), (1, "seconds"))
# Browsers read //host and /\host as another site, and skip tabs and line breaks on the way.
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")
_UUID = re.compile(r"[0-9a-f-]{32,36}")


def own_path(address: str) -> str:
    """Where to go after a form: the address if it is on this service, and else the overview."""
    return address if _OWN_PATH.fullmatch(address) else "/"


def as_datetime(moment: Moment) -> datetime:
    if isinstance(moment, int):
        return to_datetime(moment)
    return datetime.fromisoformat(moment) if isinstance(moment, str) else moment


def ago(moment: Moment) -> str:
    seconds = (datetime.now(UTC) - as_datetime(moment)).total_seconds()
    for length, unit in _UNITS:
        if abs(seconds) >= 2 * length:
            span = f"{abs(seconds) // length:,.0f} {unit}"
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


def is_date(text: str) -> bool:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text) is not None


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if value == int(value) else f"{value:,.4g}"


def duration(ms: float) -> str:
    return f"{ms / 1000:,.2f} s" if ms >= 1000 else milliseconds(ms)


def short_id(name: str) -> str:
    """A generated id by its start, and anything else whole."""
    return f"{name[:8]}\N{HORIZONTAL ELLIPSIS}" if _UUID.fullmatch(name) else name


def as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def with_code(text: str) -> Markup:
    """Tiebreak's own sentences put commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
