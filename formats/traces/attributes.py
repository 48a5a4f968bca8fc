"""What a producer recorded about a span, as named texts for a person to read."""

import json
from typing import Any

from formats.cleaning import clean_text
from formats.traces.spans import Row
from formats.traces.values import as_object

_EMPTY: tuple[Any, ...] = (None, "", [], {})


def attributes(row: Row) -> dict[str, str]:
    """Masked, since a row that comes straight from a file is not."""
    fields = row.data
    if row.format == "otlp":
        resource = as_object(row.context.get("resource"))
        fields = {
            **fields["attributes"],
            **{name: fields.get(name) for name in ("events", "links")},
            **{f"resource.{name}": value for name, value in resource.items()},
        }
    return {clean_text(name): _text(value) for name, value in fields.items() if value not in _EMPTY}


def _text(value: Any) -> str:
    return clean_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
