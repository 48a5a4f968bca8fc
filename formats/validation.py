"""msgspec's errors, as people read them."""

import re

import msgspec


def explain(error: msgspec.DecodeError, within: str = "") -> str:
    """Reworded to start with the field at fault. `within` is the field that was being decoded."""
    cause, _, place = str(error).partition(" - at `$")
    field = (within + place).strip(".`")
    if missing := re.fullmatch(r"Object missing required field `(.+)`", cause):
        return f"{field}.{missing[1]} is missing".lstrip(".")
    cause = cause.replace("`", "").replace(" | null", "").replace(" | ", " or ")
    return f"{field or 'the record'}: {cause[0].lower()}{cause[1:]}"
